/* SPDX-License-Identifier: GPL-2.0-only */
/* The arguments and the result of a call: a window's own, or a watched one. */
#pragma once

#include "flow/tree.h"
#include "output/writer.h"
#include "trace/trace.h"

struct call {
	const u64 *args;
	size_t args_len;
	const u64 *retval; /* NULL if it was not seen to return */
	struct values values;
};

struct call call_of_window(const struct trace_window *window);
struct call call_of_watched(const struct trace_watched *watched);

/* "(int fd = 3) = 0", or the first registers if its types are not known. */
void put_call(struct writer *out, struct call call, bool with_types);
/* The JSON fields `args`, `retval` and `values`, after a comma. */
void put_call_json(struct writer *out, struct call call);
/* Gives the next typed value of @call, the result last. Its text is NULL if it is not known. */
bool call_next_value(struct call *call, struct value *value);

/*
 * The watched call in which @window's errno result arose, or NULL. If @window has no such result,
 * the last watched call that has one.
 */
const struct trace_watched *window_first_error(const struct trace_window *window);
