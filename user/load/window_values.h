/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads the values of windows, and their watched calls. Functions return 0 or -ENOMEM. */
#pragma once

#include "trace/trace.h"

typedef VEC(struct trace_watched) watched_vec;

/* The most that a struct note_value grows to, as one of values.h. */
#define OLD_VALUE_SIZE_MAX (sizeof(struct note_value) + 2)

/* Copies @old, an array of struct note_value of @old_size bytes each, and then @values, to @to. */
struct values window_copy_values(struct reader old, size_t old_size, struct reader values,
				 char *to);
/* Takes in a NOTE_WATCHED, whose structure has @stored_size bytes. */
int window_add_watched(struct trace *trace, watched_vec *watched, size_t stored_size,
		       struct reader body);
/* Gives @window the @watched calls, and makes them fit into it and into each other. */
int window_take_watched(struct trace *trace, watched_vec *watched, struct trace_window *window);
