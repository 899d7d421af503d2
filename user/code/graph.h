/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The blocks of one generation of an address space, built as the trace reaches them and shared by
 * all threads. Readers take no lock. A block starts as a stub, with only its address, function,
 * graph, variant and is_entry; block_fill() adds the rest and publishes it through `kind`.
 */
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
	bool is_entry; /* vaddr is the function's first instruction */
	bool is_probe_page;
	u64 vaddr;
	u64 next; /* the address after its last instruction */
	const struct function *function;
	struct block_graph *graph;
	const s32 *offsets; /* of each instruction, from vaddr */
} __attribute__((aligned(64)));

/* Open addressing. A full index is replaced, and stays readable until the graph is freed. */
struct block_index {
	u64 mask;
	const struct block *slots[];
};

/* The part of a graph that its readers see. */
struct block_graph {
	struct block_index *indexes[VARIANTS];
};

/* Copies @space. A graph costs a few hundred bytes until it is used. */
int block_graph_new(const struct code_space *space, struct block_graph **out);
void block_graph_free(struct block_graph *graph);
DEFINE_AUTO(block_graph_free)

/* Returns the block, perhaps a stub, that starts at @vaddr; NULL when out of memory. */
const struct block *block_graph_get(struct block_graph *graph, u64 vaddr, u8 variant);
bool block_graph_is_probe_site(struct block_graph *graph, u64 vaddr);
/* Copies up to @size bytes of code, and returns how many there were. */
size_t block_graph_read(struct block_graph *graph, u64 vaddr, u8 *bytes, size_t size);

/* Makes sure that @block, and all that it leads to directly, is no stub. Returns 0 or -ENOMEM. */
int block_fill(const struct block *block);
/* Writes the instruction at @vaddr, of @block's graph and mode, as text. Returns its size or 0. */
size_t block_disassemble(const struct block *block, u64 vaddr, char *text, size_t text_size);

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

/* Code that lies together gets slots that do, which spares most of the cache misses. */
static inline u64 block_hash(u64 vaddr)
{
	return ((vaddr >> 7) * 0x9e3779b97f4a7c15 >> 32) + (vaddr >> 2);
}

/* An old index stays valid, but lacks the newer blocks. */
static inline const struct block_index *block_graph_index(const struct block_graph *graph,
							  u8 variant)
{
	return __atomic_load_n(&graph->indexes[variant], __ATOMIC_ACQUIRE);
}

/* Like block_graph_get(), but NULL where there is no block yet. */
static inline const struct block *block_index_find(const struct block_index *index, u64 vaddr)
{
	for (u64 slot = block_hash(vaddr);; slot++) {
		const struct block *block =
			__atomic_load_n(&index->slots[slot & index->mask], __ATOMIC_ACQUIRE);

		if (unlikely(!block) || likely(block->vaddr == vaddr))
			return block;
	}
}

static inline const struct block *block_graph_find(const struct block_graph *graph, u64 vaddr,
						   u8 variant)
{
	return block_index_find(block_graph_index(graph, variant), vaddr);
}
