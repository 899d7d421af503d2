// SPDX-License-Identifier: GPL-2.0-only
/* Runs one plan after another into the same files, as the probed programs are deployed anew. */
#include "record/recorder.h"

#include "base/clock.h"
#include "base/diag.h"
#include "record/loop.h"

#define PAUSE_US 20000
/* A plan may fail only because a process of the old build has exited meanwhile. */
#define TRIES_MAX 3

struct recorder {
	const struct record_options *options;
	struct target *target;
	struct record_result *result;
	struct tracefs tracefs;
	struct journal journal;
	struct deploys deploys;
};

/* Sets *@has_run unless it fails before any probe can fire. */
static int run_plan(struct recorder *recorder, bool *has_run)
{
	struct recording *recording = NULL;
	int err = deploys_watch(&recorder->deploys, recorder->options->plan);

	if (err == -ESTALE)
		diag("%s changed while its probes were being planned", recorder->deploys.changed);
	err = err   ?:
		      recording_new(&recorder->journal, recorder->target, &recorder->tracefs,
				    &recording);
	*has_run = !err;
	err = err ?: loop_run(recording, &recorder->deploys, recorder->result);
	recording_free(recording);
	deploys_release(&recorder->deploys);
	return err;
}

/* Waits until @is_ready(), and says so; or until the recording has a reason to stop. */
static bool await(struct recorder *recorder, bool (*is_ready)(struct deploys *deploys))
{
	struct record_result *result = recorder->result;

	for (;; usleep(PAUSE_US)) {
		result->reason = loop_outer_reason(recorder->options, recorder->target, result);
		if (result->reason != GO_ON)
			break;
		if (is_ready(&recorder->deploys))
			return true;
	}
	result_add_unwatched(result, clock_ns(CLOCK_MONOTONIC));
	return false;
}

/* A build that cannot be probed is no reason to stop: the next may be. */
static int run_plans(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct record_result *result = recorder->result;
	bool has_run;
	int tries = 0, err = run_plan(recorder, &has_run);

	while (has_run ? !err && result->reason == STOP_REDEPLOYED : result->started) {
		tries = has_run ? 0 : tries + 1;
		if (!has_run && (err == -EINVAL || tries == TRIES_MAX)) {
			diag("no call is watched until a probed file changes again");
			tries = 0;
			if (!await(recorder, deploys_review))
				return 0;
		}
		if (!tries)
			diag("%s has changed, so the probes are set anew",
			     recorder->deploys.changed);
		tracefs_remove_uprobes(&recorder->tracefs);
		if (!await(recorder, deploys_settle))
			return 0;
		has_run = false;
		err = options->replan(options->context) ?: run_plan(recorder, &has_run);
	}
	return err;
}

/* After an error, the windows that did not reach the file are lost. */
static void complete_result(const struct journal *journal, struct record_result *result)
{
	result->counts = journal_counts(journal, result->counts);
	result->counts.lost += result->counts.kept - journal->flushed_windows;
	result->counts.kept = journal->flushed_windows;
	result->kept = journal->kept;
	result->output = journal->output.state;
	result->files = journal->files;
	result->deleted_files = journal->series.deleted;
	result->file_size = journal->finished_size + notes_file_size(journal->notes);
}

int record(const struct record_options *options, struct target *target,
	   struct record_result *result)
{
	AUTO(free) struct recorder *recorder = calloc(1, sizeof(*recorder));

	*result = (struct record_result){ .reason = STOP_ERROR };
	if (!recorder)
		return -ENOMEM;
	recorder->options = options;
	recorder->target = target;
	recorder->result = result;
	recorder->deploys.follows_paths = target->scope != SCOPE_PROCESSES;

	struct journal *journal = &recorder->journal;
	int err = tracefs_init(&recorder->tracefs, options->tracefs_fd);

	if (err)
		return err;
	err = journal_init(journal, options) ?: run_plans(recorder);
	err = err ?: journal_finish(journal, journal_counts(journal, result->counts));
	if (err)
		result->reason = STOP_ERROR;
	if (result->started)
		complete_result(journal, result);
	deploys_fini(&recorder->deploys);
	tracefs_fini(&recorder->tracefs);
	journal_fini(journal);
	return err;
}
