// SPDX-License-Identifier: GPL-2.0-only
/* Says what the times of a trace are worth. */
#include "report/clock.h"

enum trace_clock clock_of(const struct trace *trace, u64 resolution_ns)
{
	if (!resolution_ns)
		return CLOCK_INSTRUCTIONS;
	return trace_info(trace)->emulated ? CLOCK_EMULATED : CLOCK_HARDWARE;
}

const char *clock_name(enum trace_clock clock)
{
	static const char *const names[] = {
		[CLOCK_HARDWARE] = "hardware",
		[CLOCK_EMULATED] = "emulated",
		[CLOCK_INSTRUCTIONS] = "instructions",
	};

	return names[clock];
}

const char *clock_note(enum trace_clock clock)
{
	static const char *const notes[] = {
		[CLOCK_EMULATED] =
			"control flow is exact, but times are those of an emulated machine",
		[CLOCK_INSTRUCTIONS] = "this trace has no clock: times are counts of instructions",
	};

	return notes[clock];
}

void put_clock_note(struct writer *out, enum trace_clock clock)
{
	if (!clock_note(clock))
		return;
	put_style(out, STYLE_DIM);
	put_format(out, "note: %s", clock_note(clock));
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

void put_clock_json(struct writer *out, enum trace_clock clock, u64 resolution_ns)
{
	put_str(out, ", \"clock\": \"");
	put_str(out, clock_name(clock));
	put_str(out, "\", \"resolution_ns\": ");
	put_decimal(out, resolution_ns);
}

void put_resolution_note(struct writer *out, u64 resolution_ns)
{
	put_style(out, STYLE_DIM);
	put_str(out, "note: ~ marks estimates, below the trace's time resolution of ");
	put_duration(out, resolution_ns);
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}
