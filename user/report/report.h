/* SPDX-License-Identifier: GPL-2.0-only */
/* What every report is given: the trace, the part of it that is wanted, and where to write. */
#pragma once

#include "flow/flow.h"
#include "output/writer.h"
#include "trace/trace.h"

struct report {
	struct trace *trace;
	struct selection selection;
	struct writer *out;
	const char *const *more_paths; /* of captures after `trace`; see report_each() */
	size_t more_len;
};

/*
 * Calls @visit with a report of each trace in turn, which lasts only for that call. Reports its own
 * errors.
 */
int report_each(const struct report *report, int (*visit)(void *context, const struct report *one),
		void *context);
/* Reports an error unless the trace has what the selection asks about. */
int report_check_selection(const struct report *report);
/* Reports an error unless the trace is a capture. */
int report_check_capture(const struct report *report);
/* The same, unless it has a window @number. */
int report_check_window(const struct report *report, u64 number);

/* 0 if there is none. */
static inline u64 last_window_number(const struct trace *trace)
{
	return trace->counts.kept;
}

/* Selects window @number alone. */
static inline struct selection window_selection(const struct report *report, u64 number)
{
	return (struct selection){ .first_window = number,
				   .last_window = number,
				   .shape = report->selection.shape,
				   .jobs = report->selection.jobs };
}

/* Which nodes of a tree are shown. A gap is shown whenever its parent is. */
struct node_filter {
	u32 max_depth; /* a root is at 0 */
	u64 min_duration_ns;
};

#define ALL_NODES ((struct node_filter){ .max_depth = UINT32_MAX })

static inline bool node_filter_passes(const struct node_filter *filter, enum node_kind kind,
				      u32 depth, u64 ns)
{
	return kind == NODE_GAP || (depth <= filter->max_depth && ns >= filter->min_duration_ns);
}

static inline bool node_is_shown(const struct node_filter *filter, const struct node *node)
{
	return node_filter_passes(filter, node->kind, node->depth, node->end_ns - node->start_ns);
}
