/* SPDX-License-Identifier: GPL-2.0-only */
/* Says in words who ended a wait, and what they were doing. Functions return 0 or -ENOMEM. */
#pragma once

#include "analysis/outline.h"
#include "report/clock.h"

struct waker_printer {
	struct writer *out;
	struct labels *labels;
	enum trace_clock clock;
	const struct shape *shape;
};

/* The indent of a tree's row, which follows its time. */
void put_indent(struct writer *out, u32 depth);
/* Ends the row of entry @at of @outline, at @depth, and adds rows for its wakers' work. */
int put_waker_rows(const struct waker_printer *printer, const struct outline *outline, u32 at,
		   u32 depth);

/* The waits under one of `diff`'s causes. */
struct waker_chain {
	const struct outline *outline;
	u32 at;
	bool descend; /* and not only those of the entry itself */
	u64 least_ns; /* nothing is written unless they took longer */
	size_t indent;
};

/*
 * Writes who was waited for, and whom they waited for in turn, a line each. Writes nothing unless
 * @has_work matches whether the first waker's work is known.
 */
int put_waker_chain(const struct waker_printer *printer, struct waker_chain chain, bool has_work);
