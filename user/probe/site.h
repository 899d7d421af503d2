/* SPDX-License-Identifier: GPL-2.0-only */
/* Where in a function's machine code a uprobe may go. */
#pragma once

#include <Zydis/Zydis.h>

#include "probe/binary.h"

struct place {
	struct binary *binary;
	u64 vaddr;
};

typedef VEC(struct place) place_vec;

static inline void place_vec_fini(place_vec *places)
{
	vec_fini(places);
}

bool places_hold(const place_vec *places, struct place place);
/* Adds @place unless it is there. */
int places_add(place_vec *places, struct place place);

struct instruction {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	u64 vaddr, next_vaddr;
	bool may_have_shadow_stack;
};

/* Fails outside executable segments too. */
bool instruction_decode(struct place place, struct instruction *out);
/* The address in a relative or RIP-relative operand. */
bool instruction_address(const struct instruction *instruction, int operand, u64 *vaddr);
/* Whether the kernel takes a uprobe on it, and runs it correctly. */
bool instruction_takes_probe(const struct instruction *instruction);

/* Whether decoding the function that holds @place, from its start, comes to @place. */
bool site_starts_instruction(struct place place);
/*
 * Moves @place past instructions that take no probe. Fails if that would pass a branch, or a change
 * to the stack pointer or to one of @live, which has a bit for each enum reg.
 */
bool site_settle(struct place *place, u32 live);

/* Whether @place is in code that keeps to Go's register convention. */
bool site_is_go(struct place place);
/* A Go function starts again after its stack has grown, so its site is after the stack check. */
struct place site_after_stack_check(struct place entry);

/* Adds the functions that the IFUNC resolver at @resolver chooses from. */
int site_add_variants(struct place resolver, place_vec *variants);
