/* SPDX-License-Identifier: GPL-2.0-only */
/* What the target's threads and goroutines are seen to do while a window waits. */
#pragma once

#include "stack_record.h"

#define WAKE_FRAMES_MAX 48
#define SYMBOL_SIZE 64

enum sighting_kind {
	SIGHTING_SWITCH = STACK_KINDS, /* the CPU passes from this thread to the other */
	SIGHTING_WAKE, /* this thread, or an interrupt of it, wakes the other */
	SIGHTING_PARK, /* this thread leaves the other goroutine */
	SIGHTING_RESUME, /* this thread resumes the other goroutine */
	SIGHTING_READY, /* this goroutine, or with none the scheduler, wakes the other */
};

#define SIGHTING_PREEMPTED 1
#define SIGHTING_OF_THIS 2 /* a switch belongs to the history of this thread */
#define SIGHTING_OF_OTHER 4
#define SIGHTING_OF_CPU 8 /* and of its CPU, where a thread of the target was preempted */
#define SIGHTING_AFTER_STACK 16 /* its STACK_WAKING came just before */
#define SIGHTING_IN_INTERRUPT 32 /* a wake ran on a stack for interrupts */

/* It shares a ring with stacks, and so starts as struct stack_record does. */
struct sighting {
	__u64 time_ns; /* CLOCK_MONOTONIC */
	__u32 pid, tid;
	__u32 other_tid;
	__u8 kind, flags;
	__u8 kernel_len; /* the frames that follow a wake which may not be this thread's doing */
	__u8 unused;
	union {
		struct {
			__u32 other_pid;
			__s16 syscall, other_syscall;
		};
		struct {
			__u64 goroutine_id, other_goroutine_id;
		};
	};
	char comm[16]; /* of this thread; at a switch, of the other */
};
