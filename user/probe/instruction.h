/* SPDX-License-Identifier: GPL-2.0-only */
/* The places in a binary's code, and the instructions there. */
#pragma once

#include <Zydis/Zydis.h>

#include "probe/binary.h"

#define NO_REG (-1)

struct place {
	struct binary *binary;
	u64 vaddr;
};

typedef VEC(struct place) place_vec;

static inline void place_vec_fini(place_vec *places)
{
	vec_fini(places);
}

static inline bool place_is(struct place a, struct place b)
{
	return a.binary == b.binary && a.vaddr == b.vaddr;
}

bool places_hold(const place_vec *places, struct place place);
/* Adds @place unless it is there. */
int places_add(place_vec *places, struct place place);
bool site_is_code(struct place place);

struct instruction {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	u64 vaddr, next_vaddr;
	bool may_have_shadow_stack;
};

/* Fails outside executable segments too. */
bool instruction_decode(struct place place, struct instruction *out);
/* Quicker, and gives only the mnemonic and the size, but for a branch, LEA and MOVSXD. */
bool instruction_skim(struct place place, struct instruction *out);
/* The enum reg of the general register that holds @name, or NO_REG. */
int instruction_register(ZydisRegister name);
/* The address in a relative or RIP-relative operand. */
bool instruction_address(const struct instruction *instruction, int operand, u64 *vaddr);
/* Whether the kernel takes a uprobe on it, and runs it correctly. */
bool instruction_takes_probe(const struct instruction *instruction);
/* Whether, besides, every kernel emulates it, which is far cheaper than a single step. */
bool instruction_is_emulated(const struct instruction *instruction);
/* The opcode of the short form of a conditional jump; else 0. Its lowest bit negates it. */
u8 instruction_condition(const struct instruction *instruction);
/* Whether it is a jump or a call that names its target, and if so which. */
bool instruction_target(const struct instruction *instruction, u64 *vaddr);
/* Whether the instruction after it is not reached from it. */
bool instruction_ends_run(const struct instruction *instruction);
/* Skims the function that holds @place from its start, up to the instruction that covers it. */
bool instruction_around(struct place place, struct instruction *out);
