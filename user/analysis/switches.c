// SPDX-License-Identifier: GPL-2.0-only
/* Finds context switches in the sideband of perf's files, and in the stretches of captures. */
#include "analysis/switches.h"

static bool peek_mark(struct switches *switches, struct thread_event *out)
{
	for (; switches->thread && switches->at < switches->thread->events.len; switches->at++) {
		*out = switches->thread->events.at[switches->at];
		if (out->kind == THREAD_SWITCH_IN || out->kind == THREAD_SWITCH_OUT)
			return true;
	}
	return false;
}

/* Position 2N is the end of stretch N, and 2N + 1 the start of the next. */
static bool peek_stretch(struct switches *switches, struct thread_event *out)
{
	const struct trace_window *window = switches->window;

	for (; (switches->at + 1) / 2 < window->stretches_len; switches->at++) {
		const struct note_stretch *left = &window->stretches[switches->at / 2].note;
		const struct note_stretch *own = &window->stretches[(switches->at + 1) / 2].note;

		if (!(left->flags & STRETCH_LEFT_CPU))
			continue;
		*out = (struct thread_event){
			.time_ns = own == left ? own->end_ns : own->start_ns,
			.thread = window->thread,
			.cpu = own->cpu,
			.kind = own == left ? THREAD_SWITCH_OUT : THREAD_SWITCH_IN,
			.preempted = own == left && (left->flags & STRETCH_PREEMPTED),
		};
		return true;
	}
	return false;
}

bool switches_peek(struct switches *switches, struct thread_event *out)
{
	return switches->window ? peek_stretch(switches, out) : peek_mark(switches, out);
}
