/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Decides which windows of one name a file holds, where that depends on the others: under
 * `slowest`, `typical` and `above`. It sets the bar by which BPF discards most of the rest.
 */
#pragma once

#include "base/histogram.h"
#include "marks.h"
#include "save/compact.h"

/* What the summary says of a kept window, or of any of its calls. */
struct flaws {
	bool damaged, has_gaps, unverified, cut_short, ambiguous;
};

/* A window in the file. */
struct held_window {
	u64 duration_ns;
	u64 number; /* 0 stands for no window */
	u64 file_size, trace_size; /* that it added */
	struct flaws flaws;
};

enum rank { RANK_NONE, RANK_WANTED, RANK_TYPICAL };

/* A zeroed one is at the start of a recording. It lasts through all files and plans. */
struct ranking {
	struct window_rule rule; /* the owner sets it */
	u64 wanted; /* the windows so far that count towards `count` */
	u64 matched; /* BPF's count for `skip` and `every`, under earlier plans */
	struct histogram all; /* as of ranking_review() */
	struct histogram earlier; /* the part of those that came under earlier plans */
	struct histogram filed; /* and the part that is counted in finished files */

	u64 percentile_ns;
	struct span_ns {
		u64 from, to;
	} typical_span, tolerated_span;
	VEC(struct held_window) slowest; /* a heap, with the shortest first */
	VEC(struct held_window) typical;
	size_t typical_fits; /* those come first that are within tolerated_span */
};

/* Takes in the durations that BPF has counted, in its @shards; or NULL, if it counts none now. */
void ranking_review(struct ranking *ranking, const volatile struct histogram *shards);
void ranking_set_bar(const struct ranking *ranking, volatile struct bar *bar);
/* The durations that belong to the present file. */
void ranking_file_durations(const struct ranking *ranking, struct histogram *out);

/* What the window that @closing ends is to be kept as, and which one it would replace. */
enum rank ranking_judge(const struct ranking *ranking, const struct long_mark *closing,
			struct held_window *replaced);
/* Follows that judgement, now that @window has been written. Returns 0 or -ENOMEM. */
int ranking_add(struct ranking *ranking, enum rank rank, const struct held_window *window);

/* The windows with the sorted numbers @dropped have left the file, and the others move up. */
void ranking_renumber(struct ranking *ranking, const number_vec *dropped);
/* A new file begins. */
void ranking_restart(struct ranking *ranking);
void ranking_fini(struct ranking *ranking);
