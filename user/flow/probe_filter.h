/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Removes ptsnap's own work from the steps of a window: the rest of the probe that opened it and,
 * where the kernel is traced, every probe that fires inside it.
 */
#pragma once

#include "code/step.h"
#include "trace/trace.h"

enum probe_filter_state {
	FILTER_OFF,
	FILTER_UNTIL_USER, /* inside the trap of a uprobe */
	FILTER_UNTIL_FUNCTION, /* inside a kprobe, which will go back to `function` */
	FILTER_UNTIL_PROGRAM, /* at an unknown depth in something that a BPF program called */
	FILTER_UNTIL_RETURN, /* inside the kernel's dispatch to that program */
};

struct probe_filter_level {
	enum probe_filter_state state;
	u64 depth, traps; /* the calls and the interrupts that are open inside the probe */
	bool is_breakpoint; /* the first of those interrupts is the probe itself */
	bool owes_return; /* the probe took the place of a return */
};

struct probe_filter {
	const struct note_window *window;
	bool is_opening; /* the event that opened the window has not yet been left */
	bool kernel; /* is traced */
	const struct function *function;
	struct probe_filter_level now;
	/* A probe that was preempted goes on after the one that reports the context switch. */
	struct probe_filter_level preempted;
};

/* @function is the one that holds the window's opening probe, if any. */
void probe_filter_init(struct probe_filter *filter, const struct trace_window *window, bool kernel,
		       const struct function *function);
/* Says that another stretch begins. */
void probe_filter_break(struct probe_filter *filter);
/*
 * Gathers what is to be seen of *@steps in place, points at it, and returns how many steps it is.
 */
size_t probe_filter_apply(struct probe_filter *filter, struct step **steps, size_t len);
