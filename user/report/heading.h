/* SPDX-License-Identifier: GPL-2.0-only */
/* The line that introduces a window, or a slice of a thread. */
#pragma once

#include "flow/tree.h"
#include "output/writer.h"
#include "trace/trace.h"

/* As many callers as a window can have. */
#define CALLERS_MAX UINT8_MAX

void put_heading(struct writer *out, struct trace *trace, const struct tree *tree);
/* The lines under it: a window's callers and notes. */
void put_window_context(struct writer *out, const struct trace *trace,
			const struct trace_window *window);
/* "NAME = TEXT" for each note. Returns whether there are any. */
bool put_notes(struct writer *out, const struct trace_window *window, const char *before,
	       const char *between);
/* How many calls of watched functions came after the first WATCHED_MAX. */
u64 window_unwatched(const struct trace_window *window);
