/* SPDX-License-Identifier: GPL-2.0-only */
/* The branch stream: what a trace decoder produces, whatever the trace format. */
#pragma once

#include "base/vec.h"

struct block;

enum step_kind {
	STEP_CALL,
	STEP_RETURN,
	STEP_JUMP, /* indirect, or into another function; in detailed mode every taken one */
	STEP_RUN, /* detailed mode: the first `insns` instructions of `to` ran */
	STEP_FAR_CALL, /* syscall, sysenter, far call */
	STEP_FAR_RETURN, /* sysret, iret, far return or jump */
	STEP_ASYNC, /* an interrupt, fault or abort before the instruction at `next` */
	STEP_BEGIN, /* tracing starts, or starts again, at `to` */
	STEP_END, /* tracing stops; untraced, the thread would go on at `next` */
	STEP_SYNC, /* the decoder starts mid-stream at `to` */
	STEP_GAP, /* trace is missing or cannot be followed */
	STEP_EVENT, /* anything that is not control flow */
};

struct step {
	u8 kind;
	u8 size; /* of the branch instruction, which is at next - size; 0 if there is none */
	u8 detail; /* the type of an event, or the cause of a gap */
	u8 flags;
	u32 insns; /* run since the last step, this branch included */
	u64 time_ns;
	u64 next;
	union {
		const struct block *to;
		u64 value;
	};
};

typedef VEC(struct step) step_vec;
