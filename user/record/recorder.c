// SPDX-License-Identifier: GPL-2.0-only
/* Runs one plan after another into the same files, as the probed programs are deployed anew. */
#include "record/recorder.h"

#include "base/clock.h"
#include "base/diag.h"
#include "record/loop.h"

#define PAUSE_US 20000

struct recorder {
	const struct record_options *options;
	struct target *target;
	struct record_result *result;
	struct tracefs tracefs;
	struct journal journal;
	struct deploys deploys;
};

static int run_plan(struct recorder *recorder)
{
	struct recording *recording = NULL;
	int err = deploys_watch(&recorder->deploys, recorder->options->plan);

	if (err == -ESTALE)
		diag("%s changed while its probes were being planned", recorder->deploys.changed);
	err = err   ?:
		      recording_new(&recorder->journal, recorder->target, &recorder->tracefs,
				    &recording);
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
		if (result->reason != GO_ON || is_ready(&recorder->deploys))
			return result->reason == GO_ON;
	}
}

/* A build that lacks a function is no reason to stop: the next may have it again. */
static bool replan(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;

	diag("%s has changed, so the probes are set anew", recorder->deploys.changed);
	tracefs_remove_uprobes(&recorder->tracefs);
	while (await(recorder, deploys_settle)) {
		if (!options->replan(options->context))
			return true;
		diag("no call is watched until %s changes again", recorder->deploys.changed);
		if (!await(recorder, deploys_review))
			break;
	}
	return false;
}

static int run_plans(struct recorder *recorder)
{
	struct record_result *result = recorder->result;

	for (;;) {
		int err = run_plan(recorder);

		if (err == -ESTALE && result->started)
			recorder->deploys.changed = recorder->deploys.changed ?: "a probed file";
		else if (err || result->reason != STOP_REDEPLOYED)
			return err;
		if (!replan(recorder))
			break;
	}
	result_add_unwatched(result, clock_ns(CLOCK_MONOTONIC));
	return 0;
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
