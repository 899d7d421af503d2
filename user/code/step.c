// SPDX-License-Identifier: GPL-2.0-only
/* The names of what steps hold. */
#include "code/step.h"

#include "code/block.h"

#define DIRECT_JUMP_SIZE 5

bool step_is_branch(const struct step *step)
{
	if (step->kind == STEP_JUMP)
		return step->detail != BRANCH_NONE;
	return step->kind <= STEP_END && step->kind != STEP_RUN;
}

const char *step_branch_name(const struct step *step)
{
	static const char *const names[][2] = {
		[BRANCH_NONE] = { "", "tr end" },
		[BRANCH_JUMP] = { "jmp", "tr end  jmp" },
		[BRANCH_CONDITIONAL] = { "jcc", "tr end  jcc" },
		[BRANCH_CALL] = { "call", "tr end  call" },
		[BRANCH_RETURN] = { "return", "tr end  return" },
		[BRANCH_SYSCALL] = { "syscall", "tr end  syscall" },
		[BRANCH_SYSRET] = { "sysret", "tr end  sysret" },
		[BRANCH_INT] = { "int", "tr end  int" },
		[BRANCH_IRET] = { "iret", "tr end  iret" },
		[BRANCH_VM_ENTRY] = { "vmentry", "tr end  vmentry" },
		[BRANCH_ASYNC] = { "hw int", "tr end  async" },
		[BRANCH_TX_ABORT] = { "tx abrt", "tr end  tx abrt" },
		[BRANCH_VM_EXIT] = { "vmexit", "tr end  vmexit" },
	};

	return step->kind == STEP_BEGIN ? "tr strt" : names[step->detail][step->kind == STEP_END];
}

const char *gap_cause_name(enum gap_cause cause)
{
	static const char *const names[] = {
		[GAP_LOST] = "trace lost",	     [GAP_OVERFLOW] = "overflow",
		[GAP_NO_CODE] = "no code",	     [GAP_BAD_INSTRUCTION] = "bad instruction",
		[GAP_BAD_PACKET] = "bad packet",     [GAP_MISMATCH] = "trace does not match code",
		[GAP_ENDLESS_LOOP] = "endless loop", [GAP_INCOMPLETE_STACK] = "incomplete stack",
		[GAP_TIMEOUT] = "past the timeout",
	};

	return names[cause];
}

const char *event_type_name(enum event_type type)
{
	static const char *const names[] = {
		[EVENT_CFE] = "evt",
		[EVENT_DATA] = "evd",
		[EVENT_PTWRITE] = "ptwrite",
		[EVENT_FREQUENCY] = "cbr",
		[EVENT_MWAIT] = "mwait",
		[EVENT_POWER_ENTRY] = "pwre",
		[EVENT_POWER_EXIT] = "pwrx",
		[EVENT_EXEC_STOP] = "exstop",
		[EVENT_TX_BEGIN] = "tx-begin",
		[EVENT_TX_COMMIT] = "tx-commit",
		[EVENT_TX_ABORT] = "tx-abort",
		[EVENT_PAGING] = "paging",
		[EVENT_VMCS] = "vmcs",
		[EVENT_MODE] = "mode",
		[EVENT_INTERRUPT_FLAG] = "iflag",
		[EVENT_PEBS_BEGIN] = "pebs-begin",
		[EVENT_PEBS_ITEM] = "pebs-item",
		[EVENT_PEBS_END] = "pebs-end",
		[EVENT_MAINTENANCE] = "mnt",
		[EVENT_TRACE_STOP] = "trace-stop",
		[EVENT_TRIGGER] = "trigger",
	};

	return names[type];
}

const char *event_cfe_name(u8 type)
{
	static const char *const names[] = {
		[1] = "INTR",	     [2] = "IRET",	[3] = "SMI",	 [4] = "RSM",
		[5] = "SIPI",	     [6] = "INIT",	[7] = "VMENTRY", [8] = "VMEXIT",
		[9] = "VMEXIT_INTR", [10] = "SHUTDOWN", [12] = "UINTR",	 [13] = "UIRET",
		[14] = "SWINTR",     [15] = "SYSCALL",
	};

	return type < ARRAY_SIZE(names) ? names[type] : NULL;
}

/*
 * An unwinder jumps through a register, or returns. In stripped code that says too little: a switch
 * may lead into a cold part that a recursion has open further down.
 */
bool step_may_unwind(const struct step *step)
{
	return step->kind == STEP_RETURN ||
	       (step->detail == BRANCH_JUMP && step->size < DIRECT_JUMP_SIZE &&
		!step->to->function->is_nameless);
}
