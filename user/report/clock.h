/* SPDX-License-Identifier: GPL-2.0-only */
/* How exact the times of a trace are, and how each output says so. */
#pragma once

#include "output/number.h"
#include "trace/trace.h"

/* The columns that put_cost_cell() fills. */
#define COST_WIDTH 9
#define CLOCK_NOTE_SIZE 192

enum trace_clock {
	CLOCK_HARDWARE,
	CLOCK_EMULATED,
	CLOCK_INSTRUCTIONS, /* the trace has no time, and an instruction counts as a nanosecond */
};

/* How exact a report is. One over several captures is as exact as the least of them. */
struct fidelity {
	enum trace_format format;
	enum trace_clock clock;
	bool capture;
	u32 period_ns;
	u64 resolution_ns;
};

struct fidelity fidelity_of(const struct trace *trace);
/* Makes @fidelity no more exact than that of @trace. */
void fidelity_lower(struct fidelity *fidelity, const struct trace *trace);
/* The value of the JSON field `clock`. */
const char *clock_name(enum trace_clock clock);
/* The value of the JSON field `tracer`. */
const char *tracer_name(enum trace_format format);
/* Names a capture's tracer, and says what is not exact. Returns false if there is no need to. */
bool clock_note(char text[CLOCK_NOTE_SIZE], struct fidelity fidelity);
/* The same as a line. */
void put_clock_note(struct writer *out, struct fidelity fidelity);
/* The same on standard error, for an output that has no place for it. */
void diag_clock_note(struct fidelity fidelity);
/* Writes the JSON fields `tracer`, `clock` and `resolution_ns`, after a comma. */
void put_clock_json(struct writer *out, struct fidelity fidelity);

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
