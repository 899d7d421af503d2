/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The blocks of one generation of an address space, built as the trace reaches them and shared by
 * all threads. Readers take no lock. A block starts as a stub, with only its address, function,
 * graph, variant and flags; block_fill() adds the rest and publishes it through `kind`.
 */
#pragma once

#include "code/block.h"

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

#define INSN_TEXT_SIZE 256

/* Writes the instruction at @vaddr, of @block's graph and mode, as text. Returns its size or 0. */
size_t block_disassemble(const struct block *block, u64 vaddr, char *text, size_t text_size);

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
