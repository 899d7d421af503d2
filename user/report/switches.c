// SPDX-License-Identifier: GPL-2.0-only
/* Finds context switches in the sideband of perf's files, and in the stretches of captures. */
#include "report/switches.h"

static bool peek_mark(struct switches *switches, struct trace_mark *out)
{
	for (; switches->thread && switches->at < switches->thread->marks.len; switches->at++) {
		*out = switches->thread->marks.at[switches->at];
		if (out->kind == MARK_SWITCH_IN || out->kind == MARK_SWITCH_OUT)
			return true;
	}
	return false;
}

/* Position 2N is the end of stretch N, and 2N + 1 the start of the next. */
static bool peek_stretch(struct switches *switches, struct trace_mark *out)
{
	const struct trace_window *window = switches->window;

	for (; (switches->at + 1) / 2 < window->stretches_len; switches->at++) {
		const struct note_stretch *left = &window->stretches[switches->at / 2].note;
		const struct note_stretch *own = &window->stretches[(switches->at + 1) / 2].note;

		if (!(left->flags & STRETCH_LEFT_CPU))
			continue;
		*out = (struct trace_mark){
			.time_ns = own == left ? own->end_ns : own->start_ns,
			.thread = window->thread,
			.cpu = own->cpu,
			.kind = own == left ? MARK_SWITCH_OUT : MARK_SWITCH_IN,
			.preempted = own == left && (left->flags & STRETCH_PREEMPTED),
		};
		return true;
	}
	return false;
}

bool switches_peek(struct switches *switches, struct trace_mark *out)
{
	return switches->window ? peek_stretch(switches, out) : peek_mark(switches, out);
}
