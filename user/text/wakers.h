/* SPDX-License-Identifier: GPL-2.0-only */
/* Says in words who ended a wait, and what they were doing. Functions return 0 or -ENOMEM. */
#pragma once

#include "analysis/outline.h"
#include "report/clock.h"

struct waker_printer {
	struct writer *out;
	struct labels *labels;
	enum trace_clock clock;
};

/* The indent of a tree's row, which follows its time. */
void put_indent(struct writer *out, u32 depth);
/* Ends the row of entry @at of @outline, at @depth, and adds rows for its wakers' work. */
int put_waker_rows(const struct waker_printer *printer, const struct outline *outline, u32 at,
		   u32 depth);
/*
 * For `diff`: if the waits of @at, with @descend those under it too, took more than @least_ns,
 * writes a line after @indent spaces for each link of the chain that they waited for.
 */
int put_waker_chain(const struct waker_printer *printer, const struct outline *outline, u32 at,
		    bool descend, u64 least_ns, size_t indent);
