/* SPDX-License-Identifier: GPL-2.0-only */
/* A basic block: the unit in which decoders walk the traced code. */
#pragma once

#include "code/insn.h"
#include "code/source.h"

/* A variant is a mode, with this bit for detailed mode, where no jump is folded into a block. */
#define VARIANT_DETAILED 4
#define VARIANTS 8
#define BLOCK_MAX_INSNS 255

/* How a block ends. succ[0] is at `next`, and succ[1] is the target of a direct branch. */
enum block_kind {
	BLOCK_CONDITIONAL, /* both ways stay in the function */
	BLOCK_CONDITIONAL_EXIT, /* if taken, it leads into another function */
	BLOCK_CALL,
	BLOCK_RETURN,
	BLOCK_INDIRECT_CALL,
	BLOCK_INDIRECT_JUMP,
	BLOCK_JUMP, /* to succ[1], with a step */
	BLOCK_CONDITIONAL_AWAY, /* it runs on into another function */
	BLOCK_CONTINUE, /* to succ[1], without a step */
	BLOCK_PTWRITE, /* the same, after a ptwrite */
	BLOCK_SET_CR3, /* the same, after a move to CR3 */
	BLOCK_FAR_CALL,
	BLOCK_FAR_RETURN,
	BLOCK_NO_CODE, /* this and the next have no instructions */
	BLOCK_BAD_INSTRUCTION,
	BLOCK_ENDLESS, /* part of a loop that only an interrupt leaves; see `ending` */
	BLOCK_STUB,
};

/* Instructions of one function that always run together. One cache line. */
struct block {
	const struct block *succ[2];
	u8 kind;
	u8 size; /* of the branch that ends it, or 0 */
	u8 branch; /* its enum branch_type */
	u8 variant;
	u8 insns;
	u8 ending; /* `kind` again, but never BLOCK_ENDLESS */
	bool is_entry : 1; /* vaddr is the function's first instruction */
	bool is_plain_entry : 1; /* and that is a whole function, with no role that matters */
	bool is_probe_page : 1;
	u64 vaddr;
	u64 next; /* the address after its last instruction */
	const struct function *function;
	struct block_graph *graph;
	const s32 *offsets; /* of each instruction, from vaddr */
} __attribute__((aligned(64)));

static inline enum block_kind block_kind(const struct block *block)
{
	/* Acquire: pairs with the store that ends block_fill(). */
	return __atomic_load_n(&block->kind, __ATOMIC_ACQUIRE);
}

static inline enum code_mode block_mode(const struct block *block)
{
	return block->variant & ~VARIANT_DETAILED;
}

/* Whether a filled block goes on to succ[1] with nothing in the trace to say so. */
static inline bool block_is_direct(const struct block *block)
{
	return block->ending == BLOCK_CALL || block->ending == BLOCK_JUMP ||
	       block->ending == BLOCK_CONTINUE || block->ending == BLOCK_PTWRITE ||
	       block->ending == BLOCK_SET_CR3;
}

/* The address of instruction @index of a filled block, such as that of a STEP_RUN. */
static inline u64 block_insn_vaddr(const struct block *block, u32 index)
{
	return block->vaddr + (u64)(s64)block->offsets[index];
}
