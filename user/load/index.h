/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Uses the index at the end of a capture to read its runs of windows on all jobs, or to pass over
 * those that are not wanted. It is only a hint: a run that is not as it says is read as any record.
 */
#pragma once

#include "load/options.h"
#include "load/window_notes.h"

struct indexed_run {
	struct note_run note;
	bool is_read; /* its windows are in their places, past the end of the trace's */
	u64 trace_bytes;
	inner_vec inner;
};

/* A zeroed one is empty. */
struct capture_index {
	VEC(struct indexed_run) runs;
	size_t next;
	const struct trace_options *options;
	u64 longest_sure_ns;
	bool is_prepared;
};

/* These return 0 or -ENOMEM. @options must last until the file has been read. */
int capture_index_init(struct capture_index *index, const struct perf_input *file,
		       const struct trace_options *options);
/* Moves the file past the runs that start at its next record, if they are read or not wanted. */
int capture_index_advance(struct capture_index *index, struct window_notes *notes);
void capture_index_fini(struct capture_index *index);
