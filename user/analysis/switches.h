/* SPDX-License-Identifier: GPL-2.0-only */
/* The context switches of a thread or a window, in the order of time. */
#pragma once

#include "trace/trace.h"

/* Set `thread`, or `window` for a capture, and zero the rest. */
struct switches {
	const struct trace_thread *thread;
	const struct trace_window *window;
	size_t at;
};

/* Fills @out with the next switch, and stays there. Returns false if there is none. */
bool switches_peek(struct switches *switches, struct thread_event *out);

static inline void switches_advance(struct switches *switches)
{
	switches->at++;
}
