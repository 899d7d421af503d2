/* SPDX-License-Identifier: GPL-2.0-only */
/* The values of a window by their names, and the choice of windows by those. */
#pragma once

#include "trace/trace.h"

#define FIELD_TEXT_SIZE 24

/*
 * A note; else a parameter, or `retval`; else `name`, `comm`, `host`, `pid`, `tid` or an `argN`.
 * NULL if @window has no such value, or it is not known.
 */
const char *window_field(const struct trace *trace, const struct trace_window *window,
			 const char *name, char text[FIELD_TEXT_SIZE]);
/* Reports an error, as of @option, if @trace has windows and none of them has that field. */
int trace_check_field(const struct trace *trace, const char *option, const char *name);

/* In its query, a comparison with a value that is not there is false. */
bool selection_has_window(const struct selection *selection, const struct trace *trace,
			  const struct trace_window *window);
/* trace_check_field() for each name in @query, which is from script_parse_query(). */
int query_check(const struct script *query, const struct trace *trace);
