/* SPDX-License-Identifier: GPL-2.0-only */
/* A copy of a thread's registers and stack, on its way to the recorder, which unwinds it. */
#pragma once

#include "rules.h"

/* A block never spans two pages, so a page that is not in memory costs only its own blocks. */
#define STACK_BLOCK 512
#define STACK_PARTS 2
#define KERNEL_FRAMES_MAX 127
#define CODE_BEFORE_IP 4

enum stack_kind {
	STACK_TICK, /* the sampler's timer interrupted the thread */
	STACK_OFF_CPU, /* the thread is leaving the CPU */
	STACK_WATCHED, /* it enters a watched function */
	STACK_PARKED, /* it is leaving a goroutine or a fiber */
	STACK_CALLERS, /* for the callers of one window */
	/* The rest go to the ring of sightings, and are of any thread of the target. */
	STACK_WITNESS, /* a tick while some window waits */
	STACK_RESUMED, /* the thread is back from a long sleep, and has not yet moved */
	STACK_UNPARKED, /* the same for a goroutine */
	STACK_WAKING, /* it is about to end another's long wait */
	STACK_KINDS,
};

/* The blocks of each part follow; after them, with `--kernel`, KERNEL_FRAMES_MAX addresses. */
struct stack_record {
	__u64 time_ns; /* CLOCK_MONOTONIC */
	__u32 pid, tid;
	__u32 serial; /* of the window of a STACK_CALLERS */
	__u8 kind, window;
	__u8 kernel_len;
	__u8 unused;
	/* For each window of a user function's call, where its return address is; else 0. */
	__u64 roots[MAX_WINDOWS];
	__u64 goroutine_id; /* of a STACK_UNPARKED */
	/* Of the goroutine that has the windows, or zeros. `saved` is where it left its stack. */
	struct stack_goroutine {
		struct {
			__u64 low, high;
		} stack;
		struct {
			__u64 sp, ip;
		} saved;
	} goroutine;
	/* The stack that is in use; and the window's if that is another, as in a signal handler. */
	struct stack_part {
		__u64 vaddr;
		__u64 blocks;
	} parts[STACK_PARTS];
	__u64 regs[PT_REGS]; /* as the thread entered the kernel; zeros for a kernel thread */
	__u8 code[8]; /* from CODE_BEFORE_IP bytes before its next instruction */
};
