// SPDX-License-Identifier: GPL-2.0-only
/* Says how exact the times of a trace are. */
#include "report/clock.h"

#include <stdio.h>

#include "base/diag.h"

struct fidelity fidelity_of(const struct trace *trace)
{
	enum trace_clock clock = trace->emulated ? CLOCK_EMULATED : CLOCK_HARDWARE;

	return (struct fidelity){ trace->format, trace->resolution_ns ? clock : CLOCK_INSTRUCTIONS,
				  trace->capture, trace->period_ns, trace->resolution_ns };
}

void fidelity_lower(struct fidelity *fidelity, const struct trace *trace)
{
	if (trace_is_sampled(trace))
		fidelity->format = TRACE_SAMPLES;
	fidelity->clock = MAX(fidelity->clock, fidelity_of(trace).clock);
	fidelity->period_ns = MAX(fidelity->period_ns, trace->period_ns);
	fidelity->resolution_ns = MAX(fidelity->resolution_ns, trace->resolution_ns);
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

const char *tracer_name(enum trace_format format)
{
	static const char *const names[] = {
		[TRACE_INTEL_PT] = "pt",
		[TRACE_CORESIGHT] = "coresight",
		[TRACE_SAMPLES] = "samples",
	};

	return names[format];
}

bool clock_note(char text[CLOCK_NOTE_SIZE], struct fidelity fidelity)
{
	enum trace_clock clock = fidelity.clock;
	const char *doubt =
		clock == CLOCK_EMULATED ? ", but times are those of an emulated machine" : "";

	if (fidelity.format == TRACE_SAMPLES)
		snprintf(
			text, CLOCK_NOTE_SIZE,
			"windows and waits are exact%s; the rest (~) is estimated at %u Hz (tracer: samples)",
			doubt, 1000000000 / fidelity.period_ns);
	else if (clock == CLOCK_INSTRUCTIONS)
		snprintf(text, CLOCK_NOTE_SIZE,
			 "this trace has no clock: times are counts of instructions");
	else
		snprintf(text, CLOCK_NOTE_SIZE, "control flow is exact%s%s", doubt,
			 fidelity.capture ? " (tracer: pt)" : "");
	return fidelity.capture || clock != CLOCK_HARDWARE;
}

void put_clock_note(struct writer *out, struct fidelity fidelity)
{
	char text[CLOCK_NOTE_SIZE];

	if (!clock_note(text, fidelity))
		return;
	put_style(out, STYLE_DIM);
	put_format(out, "note: %s", text);
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

void diag_clock_note(struct fidelity fidelity)
{
	char text[CLOCK_NOTE_SIZE];

	if (clock_note(text, fidelity))
		diag("%s", text);
}

void put_clock_json(struct writer *out, struct fidelity fidelity)
{
	put_str(out, ", \"tracer\": \"");
	put_str(out, tracer_name(fidelity.format));
	put_char(out, '"');
	put_str(out, ", \"clock\": \"");
	put_str(out, clock_name(fidelity.clock));
	put_str(out, "\", \"resolution_ns\": ");
	put_decimal(out, fidelity.resolution_ns);
}

void put_resolution_note(struct writer *out, u64 resolution_ns)
{
	put_style(out, STYLE_DIM);
	put_str(out, "note: ~ marks estimates, below the trace's time resolution of ");
	put_duration(out, resolution_ns);
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}
