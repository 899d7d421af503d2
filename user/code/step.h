/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The branch stream: what a trace decoder produces, whatever the trace format.
 *
 * The sum of `insns` over all steps is the number of instructions that ran. In detailed mode only
 * STEP_RUN has any, and it comes before the step of the branch that ends it.
 */
#pragma once

#include "base/vec.h"

struct block;
struct call_sums;

/* The kinds that name `to` always have one, with its function; the others use `value`. */
enum step_kind {
	STEP_CALL, /* `to`; `next` is the return address */
	STEP_RETURN, /* `to` */
	STEP_JUMP, /* `to`: indirect, or into another function; in detailed mode every taken one */
	STEP_RUN, /* detailed mode: the first `insns` instructions of `to` ran */
	STEP_FAR_CALL, /* `to`: syscall, sysenter, int, far call */
	STEP_FAR_RETURN, /* `to`: sysret, iret, VM entry, far return or jump */
	STEP_ASYNC, /* `to`: an interrupt, fault or abort before the instruction at `next` */
	STEP_BEGIN, /* tracing starts, or starts again, at `to` */
	/*
	 * Tracing stops; untraced, the thread would go on at `next`. `detail` is the branch that
	 * left (a syscall, BRANCH_ASYNC, a call out of an address filter), `value` its target or 0.
	 */
	STEP_END,
	STEP_SYNC, /* the decoder starts mid-stream, or again after a gap, at `to` */
	STEP_GAP, /* trace is missing or cannot be followed; `next`: the last known address, or 0 */
	STEP_EVENT, /* anything that is not control flow; `next` is its address, or 0 */
	STEP_COUNT, /* only instructions and time: execution has reached `next` */
	/* These two stand for calls that a folder has taken out; see fold.h. */
	STEP_CALLEES, /* of the top frame: they took `next` nanoseconds, and `value` instructions */
	STEP_SUMS, /* `sums`, of `next` functions */
};

/* The `detail` of the kinds up to STEP_END, except STEP_RUN and STEP_BEGIN. */
enum branch_type {
	BRANCH_NONE, /* a STEP_JUMP that only ran on into the next function */
	BRANCH_JUMP,
	BRANCH_CONDITIONAL,
	BRANCH_CALL, /* on a STEP_JUMP: a call of the next instruction, which never returns */
	BRANCH_RETURN,
	BRANCH_SYSCALL,
	BRANCH_SYSRET,
	BRANCH_INT,
	BRANCH_IRET,
	BRANCH_VM_ENTRY,
	BRANCH_ASYNC,
	BRANCH_TX_ABORT,
	BRANCH_VM_EXIT,
};

/* The `detail` of STEP_GAP. */
enum gap_cause {
	GAP_LOST, /* the recorder lost trace */
	GAP_OVERFLOW, /* the CPU did */
	GAP_NO_CODE,
	GAP_BAD_INSTRUCTION,
	GAP_BAD_PACKET,
	GAP_MISMATCH, /* the trace does not fit the code */
	GAP_ENDLESS_LOOP, /* the code spins where the trace says that it went on */
	GAP_INCOMPLETE_STACK, /* a sample's frames that could not be unwound */
	GAP_TIMEOUT, /* the window went on after its trace had stopped */
};

/* The `detail` of STEP_EVENT, and what `value` and `size` then hold. */
enum event_type {
	/* value: type | vector << 8 | IP bit << 16; size: how many EVENT_DATA came just before */
	EVENT_CFE,
	EVENT_DATA, /* an EVD. value: its payload; size: its type */
	EVENT_PTWRITE, /* value: the operand; size: 4 or 8 */
	EVENT_FREQUENCY, /* value: the core to bus ratio, when it changes */
	EVENT_MWAIT, /* value: hints | extensions << 32 */
	EVENT_POWER_ENTRY, /* value: the payload of PWRE */
	EVENT_POWER_EXIT, /* value: the payload of PWRX */
	EVENT_EXEC_STOP,
	EVENT_TX_BEGIN,
	EVENT_TX_COMMIT,
	EVENT_TX_ABORT,
	EVENT_PAGING, /* value: CR3; size: 1 in a guest */
	EVENT_VMCS, /* value: its address */
	EVENT_MODE, /* value: 16, 32 or 64, when it changes */
	EVENT_INTERRUPT_FLAG, /* value: RFLAGS.IF, when it changes */
	EVENT_PEBS_BEGIN, /* value: the type of the items that follow */
	EVENT_PEBS_ITEM, /* value: the item; size: its id */
	EVENT_PEBS_END,
	EVENT_MAINTENANCE, /* value: the payload of MNT */
	EVENT_TRACE_STOP,
	EVENT_TRIGGER, /* value: the payload of TRIG */
	EVENT_TYPES,
};

/*
 * The step enters (STEP_ASYNC, STEP_END) or leaves (STEP_FAR_RETURN, STEP_BEGIN) a trap of a
 * uprobe. Whatever lies between the two is the probe's work. The probed instruction itself appears
 * in place, after the step that leaves; when the kernel single-steps it, a second trap follows it.
 */
#define STEP_PROBE 1
#define STEP_IN_TX 2 /* inside a TSX transaction */
#define STEP_ALONE 4 /* a STEP_SYNC that only places the events after it: no branch will follow */
#define STEP_AFTER_PROBE 8 /* the steps of one of our probes, before it, have been left out */

struct step {
	u8 kind;
	u8 size; /* of the branch instruction, which is at next - size; 0 if there is none */
	u8 detail; /* the type of a branch or an event, or the cause of a gap */
	u8 flags;
	u32 insns; /* run since the last step, this branch included */
	u64 time_ns; /* 0 until the trace gives one; never falls between two resets of a decoder */
	u64 next;
	union {
		const struct block *to;
		u64 value;
		const struct call_sums *sums;
	};
};

typedef VEC(struct step) step_vec;

/* Whether perf lists the step as a branch. */
bool step_is_branch(const struct step *step);
/* Whether a branch into the middle of a function may be the end of a throw, whoever makes it. */
bool step_may_unwind(const struct step *step);
/* A branch's type as `perf script -F flags` spells it: "call", "jcc", "tr end  syscall"... */
const char *step_branch_name(const struct step *step);
/* "overflow", "no code"... */
const char *gap_cause_name(enum gap_cause cause);
/* "evt", "ptwrite", "cbr"... */
const char *event_type_name(enum event_type type);
/* "INTR", "IRET"... for the low byte of an EVENT_CFE's value; NULL for a reserved type. */
const char *event_cfe_name(u8 type);

/* The first of @len steps whose time is @time_ns or later, or @len. */
static inline size_t steps_before(const struct step *steps, size_t len, u64 time_ns)
{
	size_t low = 0, high = len;

	if (!len || steps[len - 1].time_ns < time_ns)
		return len;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (steps[middle].time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
