// SPDX-License-Identifier: GPL-2.0-only
/* Says what the times of a trace are worth. */
#include "report/clock.h"

#include <stdio.h>

#include "base/diag.h"

#define NOTE_SIZE 192

enum trace_clock clock_of(const struct trace *trace, u64 resolution_ns)
{
	if (!resolution_ns)
		return CLOCK_INSTRUCTIONS;
	return trace->emulated ? CLOCK_EMULATED : CLOCK_HARDWARE;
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

const char *tracer_name(const struct trace *trace)
{
	static const char *const names[] = {
		[TRACE_INTEL_PT] = "pt",
		[TRACE_CORESIGHT] = "coresight",
		[TRACE_SAMPLES] = "samples",
	};

	return names[trace->format];
}

/* Returns false if the reader needs no sentence. */
static bool write_note(char text[NOTE_SIZE], const struct trace *trace, enum trace_clock clock)
{
	const char *doubt =
		clock == CLOCK_EMULATED ? ", but times are those of an emulated machine" : "";

	if (trace->format == TRACE_SAMPLES)
		snprintf(
			text, NOTE_SIZE,
			"windows and waits are exact%s; the rest (~) is estimated at %u Hz (tracer: samples)",
			doubt, 1000000000 / trace->period_ns);
	else if (clock == CLOCK_INSTRUCTIONS)
		snprintf(text, NOTE_SIZE,
			 "this trace has no clock: times are counts of instructions");
	else
		snprintf(text, NOTE_SIZE, "control flow is exact%s%s", doubt,
			 trace->capture ? " (tracer: pt)" : "");
	return trace->capture || clock != CLOCK_HARDWARE;
}

void put_clock_note(struct writer *out, const struct trace *trace, enum trace_clock clock)
{
	char text[NOTE_SIZE];

	if (!write_note(text, trace, clock))
		return;
	put_style(out, STYLE_DIM);
	put_format(out, "note: %s", text);
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

void diag_clock_note(const struct trace *trace, enum trace_clock clock)
{
	char text[NOTE_SIZE];

	if (write_note(text, trace, clock))
		diag("%s", text);
}

void put_clock_json(struct writer *out, const struct trace *trace, u64 resolution_ns)
{
	enum trace_clock clock = clock_of(trace, resolution_ns);

	put_str(out, ", \"tracer\": \"");
	put_str(out, tracer_name(trace));
	put_char(out, '"');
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
