/* SPDX-License-Identifier: GPL-2.0-only */
/* The rows of call trees, as `show` and `browse` print them. Functions return 0 or -ENOMEM. */
#pragma once

#include "analysis/outline.h"
#include "report/clock.h"
#include "report/report.h"

/* A tree with more rows is shortened. */
#define SHORT_ROWS 30

struct row_printer {
	const struct report *report;
	bool source; /* the owner may set this */
	const char *mark; /* and this, which comes before the name */

	struct labels labels;
	struct outline outline;
	enum trace_clock clock;
	const struct tree *tree;
	size_t watched_len; /* in that tree */
	bool has_estimate, has_source; /* in any row so far */
};

void row_printer_init(struct row_printer *printer, const struct report *report);
void row_printer_fini(struct row_printer *printer);
/* Says that rows of @tree follow. */
void row_printer_start(struct row_printer *printer, const struct tree *tree);
/* Outlines the tree: with @keeps_order only loops are added up, else all calls of each path. */
int row_printer_fold(struct row_printer *printer, bool keeps_order);

/* Leaves the line open. */
void put_tree_row(struct row_printer *printer, const struct tree *tree,
		  const struct outline_entry *row);
/* @at is the row's entry in the outline, or 0. A wait may add more lines, of its waker's work. */
int end_tree_row(struct row_printer *printer, u32 at, u32 depth);
