/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts a capture's windows together from their parts, which come before them. */
#pragma once

#include "load/window_values.h"

typedef VEC(struct trace_window *) inner_vec;

/* Set `trace` and, from the first note, `start`. Functions return 0 or -ENOMEM. */
struct window_notes {
	struct trace *trace;
	struct note_start start;

	/* The parts of the next waker, call or window. */
	VEC(struct trace_span) spans;
	VEC(struct trace_sample) samples;
	u64 bytes; /* of those samples' records, or of the spans once they are given */
	VEC(struct note_stretch) stretches;
	watched_vec watched;
	VEC(struct trace_waker *) wakers; /* by number; NULL once a stretch has it */
	VEC(struct trace_window) calls;

	/* What has no thread yet. */
	inner_vec inner;
	size_t windows_applied;

	size_t windows_skipped; /* in the file so far, which the trace does not get */
};

/* The windows in the file so far. */
static inline u64 window_notes_count(const struct window_notes *notes)
{
	return notes->windows_skipped + notes->trace->windows.len;
}

int window_notes_add_span(struct window_notes *notes, const struct perf_record *record);
int window_notes_add_sample(struct window_notes *notes, const struct perf_record *record,
			    const struct perf_sample *sample);
/* Passes over a @type that is no part of a window. */
int window_notes_add(struct window_notes *notes, const struct perf_record *record, u16 type,
		     struct reader body);
/* Gives the windows added so far their threads, and drops those that later ones replace. */
int window_notes_apply(struct window_notes *notes);
void window_notes_fini(struct window_notes *notes);
