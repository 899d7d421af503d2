// SPDX-License-Identifier: GPL-2.0-only
/* Batches depend only on the windows, so it does not matter which job takes one. */
#include "flow/batches.h"

#include "base/arena.h"
#include "base/parallel.h"

#define BATCH_BYTES (128 << 10)
/* What a window costs beyond its bytes. */
#define WINDOW_OVERHEAD 128
/* A batch of over 1/LARGE_SHARE of a job's share is left for last, and decoded by all jobs. */
#define LARGE_SHARE 4

struct batch {
	size_t first, len;
	u64 bytes;
};

struct supply {
	struct trace *trace;
	const struct selection *options;
	const window_vec *windows;
	struct window_profile *results; /* one for each; without a window if it is not selected */
	VEC(struct batch) batches;
	u64 bytes, large_bytes;
	bool takes_large;
	size_t next; /* atomic, as is bytes_done */
	u64 bytes_done;
	struct job *jobs;
};

struct job {
	struct supply *supply;
	struct selection options;
	struct profile profile;
	struct run run;
	const struct batch *batch;
} __attribute__((aligned(CACHE_LINE)));

static int divide(struct supply *supply)
{
	struct batch batch = { 0 };

	for (size_t i = 0; i < supply->windows->len; i++) {
		u64 bytes = supply->windows->at[i]->bytes + WINDOW_OVERHEAD;

		if (batch.len && batch.bytes + bytes > BATCH_BYTES) {
			if (vec_push(&supply->batches, batch))
				return -ENOMEM;
			batch = (struct batch){ i };
		}
		batch.len++;
		batch.bytes += bytes;
		supply->bytes += bytes;
	}
	return vec_push(&supply->batches, batch);
}

static void hand_in(struct job *job)
{
	struct supply *supply = job->supply;
	const struct selection *options = supply->options;
	struct window_profile *results = supply->results + job->batch->first;
	u64 done = __atomic_add_fetch(&supply->bytes_done, job->batch->bytes, __ATOMIC_RELAXED);

	for (size_t i = 0; i < job->batch->len; i++)
		results[i] = i < job->profile.windows.len ? job->profile.windows.at[i] :
							    (struct window_profile){ 0 };
	job->profile.windows.len = 0;
	if (options->progress && job == supply->jobs)
		options->progress(options->progress_context, done, supply->bytes);
}

static bool next_windows(void *context, window_vec *out)
{
	struct job *job = context;
	struct supply *supply = job->supply;

	if (job->batch)
		hand_in(job);
	for (size_t i; (i = parallel_take(&supply->next)) < supply->batches.len;) {
		job->batch = &supply->batches.at[i];
		*out = (window_vec){ supply->windows->at + job->batch->first, job->batch->len };
		if ((job->batch->bytes > supply->large_bytes) == supply->takes_large)
			return true;
	}
	job->batch = NULL;
	return false;
}

static int work(void *context, size_t number)
{
	struct supply *supply = context;
	struct job *job = &supply->jobs[number];

	job->supply = supply;
	job->options = *supply->options;
	if (!supply->takes_large) {
		job->options.jobs = 1;
		job->options.progress = NULL;
	}
	job->run.trace = supply->trace;
	job->run.options = &job->options;
	job->run.next_windows = next_windows;
	job->run.supply = job;
	return run_profile(&job->run, &job->profile);
}

static int run_jobs(struct supply *supply, size_t jobs)
{
	supply->large_bytes =
		jobs > 1 ? MAX(supply->bytes / jobs / LARGE_SHARE, BATCH_BYTES) : UINT64_MAX;

	int err = parallel_run(MIN(jobs, supply->batches.len), work, supply);

	supply->takes_large = true;
	supply->next = 0;
	return err ?: work(supply, 0);
}

static int add_up(struct supply *supply, size_t jobs, struct profile *out)
{
	struct tallies *tallies = &supply->jobs->run.tallies;

	for (const struct job *job = supply->jobs; job < supply->jobs + jobs; job++) {
		if (job > supply->jobs && tallies_merge(tallies, &job->run.tallies))
			return -ENOMEM;
		out->insns += job->profile.insns;
		out->gaps += job->profile.gaps;
		out->trace_bytes += job->run.trace_bytes;
	}
	out->windows.len = supply->options->shape.focus ? 0 : supply->windows->len;
	for (size_t i = out->windows.len; i < supply->windows->len; i++)
		if (supply->results[i].window)
			supply->results[out->windows.len++] = supply->results[i];
	return tallies_export(tallies, out);
}

int profile_in_batches(struct trace *trace, const struct selection *options,
		       const window_vec *windows, struct profile *out)
{
	struct job jobs[JOBS_MAX] = { 0 };
	struct supply supply = { trace, options, windows, .jobs = jobs };
	size_t jobs_len = jobs_or_cpus(options->jobs);

	if (!windows->len)
		return 0;
	supply.results = out->windows.at = allocate_large(windows->len * sizeof(*supply.results));
	if (!supply.results)
		return -ENOMEM;
	out->windows.cap = windows->len;

	int err = divide(&supply) ?: run_jobs(&supply, jobs_len) ?: add_up(&supply, jobs_len, out);

	for (size_t i = 0; i < jobs_len; i++) {
		vec_fini(&jobs[i].profile.windows);
		tallies_fini(&jobs[i].run.tallies);
	}
	vec_fini(&supply.batches);
	return err;
}
