/* SPDX-License-Identifier: GPL-2.0-only */
/* The files of a recording, and what they hold so far. It outlasts each plan's probes. */
#pragma once

#include "record/options.h"
#include "record/ranking.h"
#include "save/code.h"
#include "save/output.h"
#include "save/series.h"

/* Over the kept windows, of all files. */
struct kept_totals {
	u64 windows, trace_bytes;
	u64 damaged; /* they lack some of their trace */
	u64 cut_short; /* their trace stops at the timeout */
	u64 with_gaps, unverified, ambiguous;
};

struct journal {
	const struct record_options *options;
	struct output output;
	int fd; /* of the first file, until the notes begin */
	struct notes *notes;
	struct series series;
	u64 files, finished_size; /* how many have been begun, and the bytes of those finished */
	u64 file_start_ns; /* on the monotonic clock */

	u32 names_len;
	char *names[MAX_SCRIPT_WINDOWS];
	struct ranking rankings[MAX_SCRIPT_WINDOWS];
	struct kept_totals kept;
	u64 replaced; /* windows that were written, and then made way */
	bool has_news; /* windows have come since the last flush */
	u64 flushed_windows; /* the kept ones, at that time */

	struct note_counts filed; /* the part of the counts that is in finished files */
	number_vec dropped; /* windows that were replaced, and are still in the file */
	u64 stale_size; /* of those, and of counts that later ones have outdated */
};

/* All of these report their errors, but for -ENOMEM. @counts are those of the whole recording. */

/* Opens the first file. Call journal_fini() whether or not it succeeds. */
int journal_init(struct journal *journal, const struct record_options *options);
void journal_fini(struct journal *journal);
/* Starts the notes, unless an earlier plan has. */
int journal_begin(struct journal *journal, struct capture_origin *origin, u64 time_ns);

/* As ranking_judge(), but gives a window only if the file can let go of one. */
enum rank journal_judge(const struct journal *journal, const struct long_mark *closing,
			struct held_window *replaced);
/* Counts @window, of the script's window @index, once written as journal_judge() said. */
int journal_add(struct journal *journal, u32 index, enum rank rank,
		const struct held_window *window, const struct held_window *replaced);

/* Completes the keepers' @counts with the windows that have been added. */
struct note_counts journal_counts(const struct journal *journal, struct note_counts counts);

/*
 * Puts the windows and counts in the file, and the rankings' durations if @with_durations. If it
 * compacts the file, it keeps the code that @code, which may be NULL, takes as saved.
 */
int journal_flush(struct journal *journal, struct note_counts counts, bool with_durations,
		  struct traced_code *code);
/* Whether the file has reached the time or the size of --rotate. */
bool journal_is_due(const struct journal *journal);
/* Completes the file, and begins the next. Windows that are open will count in that. */
int journal_rotate(struct journal *journal, struct note_counts counts, struct traced_code *code);
int journal_finish(struct journal *journal, struct note_counts counts);
