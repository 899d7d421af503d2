/* SPDX-License-Identifier: GPL-2.0-only */
/* What the times of a trace are worth, and how each output says so. */
#pragma once

#include "output/number.h"
#include "trace/trace.h"

/* The columns that put_cost_cell() fills. */
#define COST_WIDTH 9

enum trace_clock {
	CLOCK_HARDWARE,
	CLOCK_EMULATED,
	CLOCK_INSTRUCTIONS, /* the trace has no time, and an instruction counts as a nanosecond */
};

/* @resolution_ns is that of a tree or a profile. */
enum trace_clock clock_of(const struct trace *trace, u64 resolution_ns);
/* The value of the JSON field `clock`. */
const char *clock_name(enum trace_clock clock);
/* The value of the JSON field `tracer`. */
const char *tracer_name(const struct trace *trace);
/* Writes a line that names a capture's tracer, and says what is not exact. Other files may need
 * none. */
void put_clock_note(struct writer *out, const struct trace *trace, enum trace_clock clock);
/* The same on standard error, for an output that has no place for it. */
void diag_clock_note(const struct trace *trace, enum trace_clock clock);
/* Writes the JSON fields `tracer`, `clock` and `resolution_ns`, after a comma. */
void put_clock_json(struct writer *out, const struct trace *trace, u64 resolution_ns);

/* Writes the JSON field `instructions` and, where that is null, `samples`. */
static inline void put_work_json(struct writer *out, bool sampled, u64 count)
{
	put_str(out, "\"instructions\": ");
	if (sampled)
		put_str(out, "null, \"samples\": ");
	put_decimal(out, count);
}

/* A duration, or a count of instructions. */
static inline char *print_cost(char *to, enum trace_clock clock, u64 ns)
{
	return clock == CLOCK_INSTRUCTIONS ? print_grouped(to, ns) : print_duration(to, ns);
}

static inline void put_cost(struct writer *out, enum trace_clock clock, u64 ns)
{
	out->at = print_cost(writer_reserve(out, NUMBER_SIZE), clock, ns);
}

/* The same, at the right of its cell, and after a tilde if it is an @estimate. */
static inline void put_cost_cell(struct writer *out, enum trace_clock clock, u64 ns, bool estimate)
{
	char text[1 + NUMBER_SIZE] = "~";

	put_right(out, text + !estimate, print_cost(text + 1, clock, ns), COST_WIDTH);
}

/* Explains the tilde, on a line. */
void put_resolution_note(struct writer *out, u64 resolution_ns);
