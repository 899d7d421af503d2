/* SPDX-License-Identifier: GPL-2.0-only */
/* The reports. Each decodes the selected part of a trace, writes it, and returns 0 or -errno. */
#pragma once

#include "flow/flow.h"
#include "input/trace.h"
#include "report/writer.h"

struct report {
	struct trace *trace;
	struct flow_options selection;
	struct writer *out;
};

/* 0 if there is none. */
static inline u64 last_window_number(const struct trace *trace)
{
	const struct trace_info *info = trace_info(trace);

	return info->windows.len ? info->windows.at[info->windows.len - 1].note.number : 0;
}

/* Selects window @number alone. */
static inline struct flow_options window_selection(const struct report *report, u64 number)
{
	return (struct flow_options){ .first_window = number,
				      .last_window = number,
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

struct show_options {
	struct node_filter filter;
	bool source;
	bool no_fold;
	bool follows_others; /* earlier windows, and so the notes, have been printed */
};

int report_tree(const struct report *report, const struct show_options *options);
int report_tree_json(const struct report *report, const struct show_options *options);

enum stats_order { ORDER_SELF, ORDER_TOTAL, ORDER_CALLS };

struct stats_options {
	enum stats_order order;
	u64 top; /* functions to list; 0 for all */
};

int report_stats(const struct report *report, const struct stats_options *options);
int report_stats_json(const struct report *report, const struct stats_options *options);

/* Explains how window number @slow differs from window number @typical. */
int report_diff(const struct report *report, u64 typical, u64 slow);

int report_perfetto(const struct report *report, const struct node_filter *filter);
int report_folded(const struct report *report, const struct node_filter *filter);

int report_packets(const struct report *report);
/* Its part for a CoreSight trace. */
int report_etm_packets(const struct report *report);
int report_ips(const struct report *report);
int report_insns(const struct report *report);
/* Lists the events whose bits, from event.h, are in @kinds. */
int report_events(const struct report *report, u64 kinds, bool json);
