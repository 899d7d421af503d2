// SPDX-License-Identifier: GPL-2.0-only
/* Builds the block graph. Writers hold the mutex, and publish with release stores. */
#include "code/graph.h"

#include <pthread.h>

#include "base/arena.h"
#include "code/fetch.h"
#include "code/step.h"

#define FIRST_INDEX_SLOTS 64
#define LARGE_INDEX_SLOTS (1 << 17)

struct builder {
	struct block_graph graph; /* first, so that the two convert */
	pthread_mutex_t mutex;
	struct code_fetcher fetcher;
	size_t counts[VARIANTS];
	struct arena blocks, offsets, indexes; /* apart, so that each is dense and aligned */
	VEC(struct block *) chain; /* of the fill under way */
};

static const struct {
	u64 mask;
	const struct block *slot;
} empty_index;

static struct builder *builder_of(struct block_graph *graph)
{
	return (struct builder *)graph;
}

int block_graph_new(const struct code_space *space, struct block_graph **out)
{
	struct builder *builder = calloc(1, sizeof(*builder));

	if (!builder)
		return -ENOMEM;
	builder->mutex = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	builder->fetcher.space = *space;
	for (int i = 0; i < VARIANTS; i++)
		builder->graph.indexes[i] = (struct block_index *)&empty_index;
	*out = &builder->graph;
	return 0;
}

void block_graph_free(struct block_graph *graph)
{
	struct builder *builder = builder_of(graph);

	if (!builder)
		return;
	arena_fini(&builder->blocks);
	arena_fini(&builder->offsets);
	arena_fini(&builder->indexes);
	vec_fini(&builder->chain);
	pthread_mutex_destroy(&builder->mutex);
	free(builder);
}

static void index_insert(struct block_index *index, const struct block *block)
{
	u64 slot = block_hash(block->vaddr);

	while (index->slots[slot & index->mask])
		slot++;
	__atomic_store_n(&index->slots[slot & index->mask], block, __ATOMIC_RELEASE);
}

/* Keeps a small index sparse, as a collision is a mispredicted branch, and a large one denser. */
static int index_reserve(struct builder *builder, u8 variant)
{
	const struct block_index *old = builder->graph.indexes[variant];

	if (builder->counts[variant] * (old->mask < LARGE_INDEX_SLOTS ? 4 : 2) < old->mask)
		return 0;

	size_t slots =
		MAX((old->mask + 1) * (old->mask < LARGE_INDEX_SLOTS ? 4 : 2), FIRST_INDEX_SLOTS);
	size_t size = sizeof(*old) + slots * sizeof(old->slots[0]);
	struct block_index *index = arena_take(&builder->indexes, size);

	if (!index)
		return -ENOMEM;
	memset(index, 0, size);
	index->mask = slots - 1;
	for (size_t i = 0; i <= old->mask; i++)
		if (old->slots[i])
			index_insert(index, old->slots[i]);
	__atomic_store_n(&builder->graph.indexes[variant], index, __ATOMIC_RELEASE);
	return 0;
}

static const struct block *get_block(struct builder *builder, u64 vaddr, u8 variant)
{
	const struct block *found = block_index_find(builder->graph.indexes[variant], vaddr);
	struct code_place place;

	if (found)
		return found;
	if (code_locate(&builder->fetcher, vaddr, &place) || index_reserve(builder, variant))
		return NULL;

	struct block *block = arena_take(&builder->blocks, sizeof(*block));

	if (!block)
		return NULL;
	*block = (struct block){
		.kind = BLOCK_STUB,
		.ending = BLOCK_STUB,
		.variant = variant,
		.is_entry = place.is_entry && place.start_vaddr == vaddr,
		.is_probe_page = place.is_probe_page,
		.vaddr = vaddr,
		.function = place.function,
		.graph = &builder->graph,
	};
	block->is_plain_entry = block->is_entry && function_is_plain(place.function);
	index_insert(builder->graph.indexes[variant], block);
	builder->counts[variant]++;
	return block;
}

static enum block_kind ending_of(const struct block *block, const struct insn *last)
{
	static const u8 plain[] = {
		[INSN_RETURN] = BLOCK_RETURN,
		[INSN_INDIRECT_JUMP] = BLOCK_INDIRECT_JUMP,
		[INSN_INDIRECT_CALL] = BLOCK_INDIRECT_CALL,
		[INSN_FAR_CALL] = BLOCK_FAR_CALL,
		[INSN_FAR_RETURN] = BLOCK_FAR_RETURN,
		[INSN_PTWRITE] = BLOCK_PTWRITE,
		[INSN_SET_CR3] = BLOCK_SET_CR3,
	};
	bool leaves = block->succ[1] && block->succ[1]->function != block->function;

	switch (last->kind) {
	case INSN_PLAIN:
		return leaves ? BLOCK_JUMP : BLOCK_CONTINUE;
	case INSN_JUMP:
		return leaves || block->variant & VARIANT_DETAILED ? BLOCK_JUMP : BLOCK_CONTINUE;
	case INSN_CONDITIONAL:
		if (block->succ[0]->function != block->function)
			return BLOCK_CONDITIONAL_AWAY;
		return leaves ? BLOCK_CONDITIONAL_EXIT : BLOCK_CONDITIONAL;
	case INSN_CALL:
		/* Code that only wants its own address. The CPU does not expect a return either. */
		return last->target == block->next ? BLOCK_JUMP : BLOCK_CALL;
	default:
		return plain[last->kind];
	}
}

static int link_block(struct builder *builder, struct block *block, const struct insn *last)
{
	u8 kind = last->kind;
	bool has_target = kind == INSN_CONDITIONAL || kind == INSN_JUMP || kind == INSN_CALL;

	if (kind == INSN_CONDITIONAL || kind == INSN_CALL || kind == INSN_INDIRECT_CALL) {
		block->succ[0] = get_block(builder, block->next, block->variant);
		if (!block->succ[0])
			return -ENOMEM;
	}
	if (has_target || last->branch == BRANCH_NONE) {
		block->succ[1] =
			get_block(builder, has_target ? last->target : block->next, block->variant);
		if (!block->succ[1])
			return -ENOMEM;
	}
	return 0;
}

/* Sets everything but `kind`. */
static int build_block(struct builder *builder, struct block *block)
{
	struct draft draft;

	code_read_draft(&builder->fetcher, block, &draft);
	block->next = draft.next;
	if (!draft.len) {
		block->ending = draft.failure;
		return 0;
	}

	s32 *offsets = arena_take(&builder->offsets, draft.len * sizeof(*offsets));

	if (!offsets || link_block(builder, block, &draft.last))
		return -ENOMEM;
	block->offsets = memcpy(offsets, draft.offsets, draft.len * sizeof(*offsets));
	block->insns = draft.len;
	block->branch = draft.last.branch;
	block->size = draft.last.branch == BRANCH_NONE ? 0 : draft.last.size;
	block->ending = ending_of(block, &draft.last);
	return 0;
}

/*
 * Builds @block and the stubs that follow it directly. A loop of direct branches is thus always
 * found within one call, and marked before anyone can enter it: walkers need not count their hops.
 */
static int fill_chain(struct builder *builder, struct block *block)
{
	builder->chain.len = 0;
	while (block && block->ending == BLOCK_STUB) {
		if (vec_push(&builder->chain, block) || build_block(builder, block)) {
			vec_for_each(built, &builder->chain)
				(*built)->ending = BLOCK_STUB;
			return -ENOMEM;
		}
		block = block_is_direct(block) ? (struct block *)block->succ[1] : NULL;
	}

	bool endless = block && block_kind(block) == BLOCK_STUB;

	for (size_t i = builder->chain.len; i--;) {
		struct block *built = builder->chain.at[i];

		__atomic_store_n(&built->kind, endless ? BLOCK_ENDLESS : built->ending,
				 __ATOMIC_RELEASE);
		endless &= built != block;
	}
	return 0;
}

int block_fill(const struct block *block)
{
	struct builder *builder = builder_of(block->graph);

	if (block_kind(block) != BLOCK_STUB)
		return 0;
	pthread_mutex_lock(&builder->mutex);

	int err = fill_chain(builder, (struct block *)block);

	pthread_mutex_unlock(&builder->mutex);
	return err;
}

const struct block *block_graph_get(struct block_graph *graph, u64 vaddr, u8 variant)
{
	const struct block *block = block_graph_find(graph, vaddr, variant);
	struct builder *builder = builder_of(graph);

	if (block)
		return block;
	pthread_mutex_lock(&builder->mutex);
	block = get_block(builder, vaddr, variant);
	pthread_mutex_unlock(&builder->mutex);
	return block;
}

bool block_graph_is_probe_site(struct block_graph *graph, u64 vaddr)
{
	const struct code_space *space = &builder_of(graph)->fetcher.space;

	return space->is_probe_site && space->is_probe_site(space->context, vaddr);
}

size_t block_graph_read(struct block_graph *graph, u64 vaddr, u8 *bytes, size_t size)
{
	struct builder *builder = builder_of(graph);

	pthread_mutex_lock(&builder->mutex);
	size = code_read(&builder->fetcher, vaddr, bytes, size);
	pthread_mutex_unlock(&builder->mutex);
	return size;
}

size_t block_disassemble(const struct block *block, u64 vaddr, char *text, size_t text_size)
{
	u8 bytes[INSN_MAX_SIZE];
	size_t size = block_graph_read(block->graph, vaddr, bytes, sizeof(bytes));

	return insn_format(block_mode(block), bytes, size, vaddr, text, text_size);
}
