// SPDX-License-Identifier: GPL-2.0-only
/* Finds an instruction that every call runs once, at its start, with its arguments in place. */
#include "probe/effects.h"
#include "probe/spots.h"

/* No jump leads between the ENDBR64 and the PUSH with which a prologue starts. */
static bool follows_landing(const struct instruction *before, struct place at)
{
	struct instruction instruction;

	return before->info.mnemonic == ZYDIS_MNEMONIC_ENDBR64 &&
	       instruction_decode(at, &instruction) &&
	       instruction.info.mnemonic == ZYDIS_MNEMONIC_PUSH;
}

bool spot_after_entry(const struct exits *exits, u32 kept, bool past_stores, struct spot *spot)
{
	struct place start = spot->place, at = start;
	struct site site = { SITE_AFTER_ENTRY };
	struct instruction instruction;
	struct effects effects;
	struct symbol function;

	if (!image_find_symbol(at.binary->image, at.vaddr, &function))
		return false;
	effects_init(&effects, at, past_stores);
	for (;;) {
		if (at.vaddr - function.vaddr >= function.size ||
		    !instruction_decode(at, &instruction))
			return false;
		if (instruction_is_emulated(&instruction) &&
		    instruction.info.mnemonic != ZYDIS_MNEMONIC_NOP)
			break;
		if (!effects_add(&effects, &instruction))
			return false;
		at.vaddr = instruction.next_vaddr;
		if (exits_jump_to(exits, at) ||
		    (exits_may_enter(exits, at) && !follows_landing(&instruction, at)))
			return false;
	}
	if (!effects_keep(&effects, kept) || !effects_origin(&effects, PT_SP, &site.sp) ||
	    references_lead_into(start, at.vaddr))
		return false;
	site.distance = -(s32)(at.vaddr - start.vaddr);
	*spot = (struct spot){ at, site };
	return true;
}

bool spot_at_stack_check(struct spot *spot)
{
	struct instruction jump;

	if (!site_stack_check(spot->place, &jump))
		return false;
	spot->place.vaddr = jump.vaddr;
	spot->site =
		(struct site){ SITE_BEFORE_ENTRY, .condition = instruction_condition(&jump) ^ 1,
			       .distance = jump.info.length, .sp = { ARG_REG, PT_SP } };
	return true;
}
