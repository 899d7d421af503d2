/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Removes ptsnap's own work from the steps of a window: the rest of the probe that opened it and,
 * where the kernel is traced, every probe that fires inside it.
 */
#pragma once

#include "code/step.h"
#include "input/trace.h"

enum veil_state {
	VEIL_LIFTED,
	VEIL_UNTIL_USER, /* inside the trap of a uprobe */
	VEIL_UNTIL_FUNCTION, /* inside a kprobe, which will go back to `function` */
	VEIL_UNTIL_PROGRAM, /* at an unknown depth in something that a BPF program called */
	VEIL_UNTIL_RETURN, /* inside the kernel's dispatch to that program */
};

struct veil_level {
	enum veil_state state;
	u64 depth, traps; /* the calls and the interrupts that are open under the veil */
	bool owes_return; /* the probe took the place of a return */
};

struct veil {
	const struct note_window *window;
	bool kernel; /* is traced */
	const struct function *function;
	struct veil_level now;
	/* A probe that was preempted goes on after the one that reports the context switch. */
	struct veil_level preempted;
};

/* @function is the one that holds the window's opening probe, if any. */
void veil_init(struct veil *veil, const struct trace_window *window, bool kernel,
	       const struct function *function);
/* Says that another stretch begins. */
void veil_break(struct veil *veil);
/*
 * Gathers what is to be seen of *@steps in place, points at it, and returns how many steps it is.
 */
size_t veil_filter(struct veil *veil, struct step **steps, size_t len);
