/* SPDX-License-Identifier: GPL-2.0-only */
/* Source lines, with the functions inlined there. */
#pragma once

#include "flow/tree.h"
#include "output/writer.h"
#include "trace/trace.h"

#define LOCATION_FRAMES_MAX (SCOPE_DEPTH_MAX + 1)

/* As image_source() fills it: innermost first. Empty where there is no debug information. */
struct location {
	struct source_frame frames[LOCATION_FRAMES_MAX];
	size_t len;
	const char *name; /* if `len` is 0: a function or a file, or NULL if neither is known */
	u64 offset; /* from the start of `name` */
};

void location_at(const struct trace_thread *thread, u64 time_ns, u64 vaddr, struct location *out);
/* Where @node was called from. For the root of a window, where the window opened. */
void location_of_node(const struct tree *tree, const struct node *node, struct location *out);

/* "list.h:12 in list_next, inlined at main.c:40", or else "main+0x1f" */
void put_location(struct writer *out, const struct location *location);
/* An array of objects. */
void put_location_json(struct writer *out, const struct location *location);
