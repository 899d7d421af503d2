/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a copy of an x86 thread's registers and stack into the addresses of its frames. */
#pragma once

#include "maps/files.h"
#include "stack_record.h"

/* A deeper stack is incomplete. */
#define UNWIND_FRAMES_MAX 2048

struct unwound_frame {
	/* An address within the instruction that it is at; or FRAME_MISSING or FRAME_SIGNAL. */
	u64 vaddr;
	u64 sp; /* its stack pointer */
	u64 return_at; /* where on the stack its return address is; 0 if that is not known */
};

/* Return addresses, innermost first. */
struct callers {
	u32 serial; /* of their window */
	u32 len;
	u64 at[MAX_CALLERS];
};

/* Set the first two, and zero the rest. */
struct unwinder {
	struct processes *processes;
	struct code_files *files;

	/* The result of unwind(), innermost first. Every address lies in a mapping of code. */
	VEC(struct unwound_frame) frames;
	bool complete; /* the last frame is the thread's first */
	/*
	 * How many of `frames` are surely not another goroutine's. The scheduler's frame pointer
	 * leads to the goroutine that ran before, and a whole stack may be that of the next.
	 */
	size_t sure_len;

	struct known_rule *rules;
};

/* Unwinds as far as @record allows, with the code as it was at @time_ns. Returns 0 or -ENOMEM. */
int unwind(struct unwinder *unwinder, const struct stack_record *record, u64 time_ns);
/* How many of `frames` there are up to the one whose return address is at @root; or 0. */
size_t unwinder_depth_of(const struct unwinder *unwinder, u64 root);
/* Adds `frames` from @first on, as far as none is missing. */
void unwinder_add_callers(const struct unwinder *unwinder, size_t first, struct callers *callers);
void unwinder_fini(struct unwinder *unwinder);
