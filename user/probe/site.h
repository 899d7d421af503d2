/* SPDX-License-Identifier: GPL-2.0-only */
/* Where in a function's machine code a uprobe may go. */
#pragma once

#include <Zydis/Zydis.h>

#include "probe/binary.h"
#include "rules.h"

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

/* A place for a uprobe, and what it stands for. */
struct spot {
	struct place place;
	struct site site;
};

typedef VEC(struct spot) spot_vec;

static inline void spot_vec_fini(spot_vec *spots)
{
	vec_fini(spots);
}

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

bool site_is_code(struct place place);
bool site_is_emulated(struct place place);
/* Whether a HOOK_FINISH can do the instruction's work. Gives its `distance`. */
bool site_can_be_finished(struct place place, s32 *distance);
/* Whether decoding the function that holds @place, from its start, comes to @place. */
bool site_starts_instruction(struct place place);
/*
 * Moves @place past instructions that take no probe. Fails if that would pass a branch, or a change
 * to the stack pointer or to one of @live, which has a bit for each enum reg.
 */
bool site_settle(struct place *place, u32 live);

/* Whether @place is in code that keeps to Go's register convention. */
bool site_is_go(struct place place);
/*
 * A Go function starts again after its stack has grown, so a call begins after the stack check.
 * Gives that check's last jump, if there is one.
 */
bool site_stack_check(struct place entry, struct instruction *jump);
/* Where a call of the function at @entry begins. */
struct place site_start(struct place entry);

/* Adds the functions that the IFUNC resolver at @resolver chooses from. */
int site_add_variants(struct place resolver, place_vec *variants);
