/* SPDX-License-Identifier: GPL-2.0-only */
/* Trees in the formats of other tools. Each decodes what is selected, and returns 0 or -errno. */
#pragma once

#include "base/diag.h"
#include "report/report.h"

/* The default depth in formats that repeat each call's callers: recursion takes quadratic space. */
#define STACK_DEPTH_MAX 512

static inline void diag_depth_cut(void)
{
	diag("stacks end at depth %d, where deeper calls count as self time; --depth changes that",
	     STACK_DEPTH_MAX);
}

int report_perfetto(const struct report *report, const struct node_filter *filter);
int report_folded(const struct report *report, const struct node_filter *filter);
int report_pprof(const struct report *report, const struct node_filter *filter);
/* JSON Lines, for SQL engines. */
int report_windows_table(const struct report *report, const struct node_filter *filter);
int report_calls_table(const struct report *report, const struct node_filter *filter);
