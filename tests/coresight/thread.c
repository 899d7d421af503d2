// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows AArch64 control flow, and prints "TID ADDRESS" for each instruction. Conditions come from
 * a seeded generator, returns from a shadow stack, and other indirect targets from the last ADR.
 */
#include <stdio.h>

#include "maker.h"

#define INSN_RET 0xd65f03c0
#define INSN_BR_X9 0xd61f0120
#define INSN_BLR_X9 0xd63f0120
#define INSN_ISB 0xd5033fdf
#define INSN_SVC 0xd4000001

/* The signed word offset in @bits bits of @insn, from bit @low, in bytes. */
static s64 offset_in(u32 insn, int low, int bits)
{
	return ((s64)((u64)insn << (64 - low - bits)) >> (64 - bits)) * 4;
}

static bool toss(struct thread *thread)
{
	thread->random = thread->random * 6364136223846793005 + 1442695040888963407;
	return thread->random >> 63;
}

static void branch(struct thread *thread, struct unit *unit, bool taken, u64 target, bool indirect)
{
	put_atom(unit, taken);
	if (taken)
		thread->pc = target;
	if (indirect)
		put_address(unit, target);
	put_sync_if_due(unit, thread->pc);
}

static void execute(struct thread *thread, u32 insn, struct unit *unit)
{
	u64 pc = thread->pc;

	thread->pc += 4;
	if (insn >> 26 == 0x25 || insn == INSN_BLR_X9) /* BL */
		thread->stack[thread->depth++] = thread->pc;

	if ((insn >> 26 & 0x1f) == 0x05) /* B, BL */
		branch(thread, unit, true, pc + offset_in(insn, 0, 26), false);
	else if (insn >> 24 == 0x54 || (insn >> 25 & 0x3f) == 0x1a) /* B.cond, CBZ, CBNZ */
		branch(thread, unit, toss(thread), pc + offset_in(insn, 5, 19), false);
	else if ((insn >> 25 & 0x3f) == 0x1b) /* TBZ, TBNZ */
		branch(thread, unit, toss(thread), pc + offset_in(insn, 5, 14), false);
	else if (insn == INSN_BR_X9 || insn == INSN_BLR_X9)
		branch(thread, unit, true, thread->x9, true);
	else if (insn == INSN_RET)
		branch(thread, unit, true, thread->stack[--thread->depth], true);
	else if (insn == INSN_ISB)
		put_atom(unit, true);
	else if (insn >> 24 == 0x10) /* ADR */
		thread->x9 = pc + offset_in(insn, 5, 19);
}

void thread_run(struct thread *thread, const u8 *image, int insns, struct unit *unit)
{
	u32 insn = 0;

	while (insns-- && insn != INSN_SVC) {
		memcpy(&insn, image + (thread->pc - LOAD_VADDR), sizeof(insn));
		printf("%u %016" PRIx64 "\n", thread->tid, thread->pc);
		execute(thread, insn, unit);
	}
	put_exception(unit, insn == INSN_SVC, thread->pc);
}
