/* SPDX-License-Identifier: GPL-2.0-only */
/* Carries out the BPF programs' verdicts: writes each kept window, and drops the others. */
#pragma once

#include "drain/look_back.h"
#include "record/journal.h"
#include "record/returns.h"
#include "record/values.h"
#include "waits/waits.h"

/* The windows, kept or not, whose end needs a word of explanation. */
struct odd_ends {
	u64 unsure; /* they may have returned before they were seen to end */
	u64 closed_by_probe;
};

struct keeper {
	/* The owner sets these, before keeper_init(). */
	const struct plan *plan;
	struct tracer *tracer;
	struct traced_code *code;
	struct unwinder *unwinder;
	struct look_back *look_back; /* NULL unless the windows look back */
	struct return_probes *returns;
	struct waits *waits; /* NULL unless wakers are seen */
	u64 max_file_size; /* or 0 */
	/* And these, before the first round. */
	volatile struct shared *shared;
	struct journal *journal;

	struct drain_sink sink;
	struct windows windows;
	struct value_writer values;
	bool is_frozen; /* a look-back has been copied, and the trace may wait to be armed again */
	u64 to_unix_ns; /* from the tracer's clock to the wall clock */
	u64 horizon_ns; /* no window that is still to be written began earlier */
	u64 lost; /* kept by BPF, but their opening never arrived */
	u64 over_size; /* windows that were kept by their rule, but came after max_file_size */
	u64 outranked; /* they cleared the bar, but their ranking had no use for them */
	u64 timed_out, lost_records;
	struct odd_ends ends;
};

void keeper_init(struct keeper *keeper);
void keeper_fini(struct keeper *keeper);

/* Of this plan, and without the windows that the journal counts. */
struct note_counts keeper_counts(const struct keeper *keeper);
bool keeper_is_over_size(const struct keeper *keeper);
/* Before a round: reads the wall clock, and the durations that verdicts need; or @all of them. */
void keeper_review(struct keeper *keeper, bool all);
/* Moves the bars to where the rankings are, or with @lowest to where a new file will have them. */
void keeper_set_bars(struct keeper *keeper, bool lowest);
/* Every mark from before @drained_ns has been taken. Returns 0 or -errno. */
int keeper_end_round(struct keeper *keeper, u64 drained_ns);
/* Frees the state that only earlier windows could have needed. */
void keeper_forget(struct keeper *keeper);
