/* SPDX-License-Identifier: GPL-2.0-only */
/* The reports that are text or JSON. Each decodes what is selected, and returns 0 or -errno. */
#pragma once

#include "report/report.h"

struct show_options {
	struct node_filter filter;
	bool source;
	bool no_fold;
	enum { SHORT_ON_TERMINAL, SHORT_ALWAYS, SHORT_NEVER } brevity;
	bool follows_others; /* earlier windows were printed, and the "note:" lines with them */
};

int report_tree(const struct report *report, const struct show_options *options);
int report_tree_json(const struct report *report, const struct show_options *options);
/* A line for each window, slowest first. */
int report_window_list(const struct report *report, const struct node_filter *filter);

enum stats_order { ORDER_SELF, ORDER_TOTAL, ORDER_CALLS, ORDER_INSTRUCTIONS };

struct stats_options {
	enum stats_order order;
	u64 top; /* functions to list; 0 for all */
	const char *by; /* a field of the windows, or NULL */
};

int report_stats(const struct report *report, const struct stats_options *options);
int report_stats_json(const struct report *report, const struct stats_options *options);

/* Explains how window number @slow differs from window number @typical. */
int report_diff(const struct report *report, u64 typical, u64 slow);

struct compare_options {
	const char *by; /* a field of the windows, or NULL */
	bool by_durations, json, has_limit;
	double limit_percent;
};

/* Says what changed from @old to @new, on @old's writer. Sets whether that is past the limit. */
int report_change(const struct report *old, const struct report *new,
		  const struct compare_options *options, bool *is_past_limit);

struct annotate_options {
	const char *pattern; /* or NULL, and then `function` is set */
	const struct function *function;
	u64 beside; /* a second window, or 0 */
	const char *source_folder; /* or NULL */
	bool instructions, json;
};

/* Prints the lines or the instructions of a function, with what they cost. */
int report_annotation(const struct report *report, const struct annotate_options *options);

int report_packets(const struct report *report);
/* Its part for a CoreSight trace. */
int report_etm_packets(const struct report *report);
int report_ips(const struct report *report);
int report_insns(const struct report *report);
/* Lists the events whose bits, from event.h, are in @kinds. */
int report_events(const struct report *report, u64 kinds, bool json);
