// SPDX-License-Identifier: GPL-2.0-only
/* Moves a decoder's position through the block graph, and writes the steps. */
#include "pt/state.h"

static u64 position(const struct pt_decoder *decoder)
{
	return decoder->block ? decoder->block->vaddr : 0;
}

void walk_count(struct pt_decoder *decoder)
{
	if (decoder->insns)
		walk_emit(decoder, (struct step){ .kind = STEP_COUNT, .next = position(decoder) });
}

void walk_clear_returns(struct pt_decoder *decoder)
{
	if (decoder->returns.used)
		memset(&decoder->returns, 0, sizeof(decoder->returns));
}

void walk_gap(struct pt_decoder *decoder, enum gap_cause cause)
{
	walk_emit(decoder,
		  (struct step){ .kind = STEP_GAP, .detail = cause, .next = position(decoder) });
	walk_clear_returns(decoder);
	decoder->block = NULL;
	decoder->now.tnt = TNT_EMPTY;
	decoder->now.gap_cause = cause;
	decoder->trap.phase = TRAP_NONE;
}

/* Returns @block, filled; or NULL when out of memory, which also drops the position. */
static const struct block *filled(struct pt_decoder *decoder, const struct block *block)
{
	if (block && (block_kind(block) != BLOCK_STUB || !block_fill(block)))
		return block;
	decoder->err = -ENOMEM;
	decoder->block = NULL;
	return NULL;
}

/*
 * The CPU remembers the last 64 calls, and writes a return to one of them as a single TNT bit. It
 * knows nothing of processes or of dlclose(), so when the code changes we keep only the addresses.
 */
static void unbind_returns(struct pt_decoder *decoder)
{
	for (size_t i = 0; decoder->returns.used && i < RETURN_SLOTS; i++)
		if (decoder->returns.blocks[i])
			decoder->returns.vaddrs[i] = TAKE(decoder->returns.blocks[i])->vaddr;
}

const struct block *walk_block_at(struct pt_decoder *decoder, u64 ip)
{
	struct graph_lease *lease = &decoder->leases[is_kernel_vaddr(ip)];
	u64 time_ns = decoder_time_ns(decoder);

	if (time_ns >= lease->until_ns) {
		const struct block_graph *old = lease->graph;

		lease->until_ns = UINT64_MAX;
		lease->graph = decoder->source.graph_at(
			decoder->source.context, is_kernel_vaddr(ip), time_ns, &lease->until_ns);
		if (old && old != lease->graph)
			unbind_returns(decoder);
	}
	if (!lease->graph)
		return filled(decoder, NULL);
	return filled(decoder,
		      block_graph_get(lease->graph, ip, decoder->now.mode | decoder->detail));
}

static void push_return(struct pt_decoder *decoder, const struct block *to)
{
	decoder->returns.blocks[++decoder->returns.top % RETURN_SLOTS] = to;
	decoder->returns.used = true;
}

/* Every near return pops, whether or not it is compressed. Returns NULL if the stack is empty. */
static const struct block *pop_return(struct pt_decoder *decoder, bool wanted)
{
	unsigned int slot = decoder->returns.top-- % RETURN_SLOTS;
	const struct block *to = TAKE(decoder->returns.blocks[slot]);
	u64 vaddr = decoder->returns.vaddrs[slot];

	decoder->returns.vaddrs[slot] = 0;
	return !to && vaddr && wanted ? walk_block_at(decoder, vaddr) : to;
}

void walk_run(struct pt_decoder *decoder, const struct block *block, u32 insns)
{
	if (!decoder->detail) {
		if (decoder->insns >= MAX_UNCOUNTED)
			walk_count(decoder);
		decoder->insns += insns;
	} else if (insns) {
		u64 next = insns < block->insns ? block_insn_vaddr(block, insns) : block->next;

		walk_emit(decoder,
			  (struct step){
				  .kind = STEP_RUN, .insns = insns, .next = next, .to = block });
	}
}

static struct step branch_step(const struct block *block, enum step_kind kind)
{
	return (struct step){
		.kind = kind, .size = block->size, .detail = block->branch, .next = block->next
	};
}

void walk_branch(struct pt_decoder *decoder, const struct block *to, bool taken)
{
	const struct block *block = decoder->block;
	struct step step = branch_step(block, STEP_JUMP);

	walk_run(decoder, block, block->insns);
	decoder->block = step.to = to;
	switch (block->ending) {
	case BLOCK_CALL:
	case BLOCK_INDIRECT_CALL:
		step.kind = STEP_CALL;
		break;
	case BLOCK_RETURN:
		step.kind = STEP_RETURN;
		break;
	case BLOCK_JUMP:
	case BLOCK_INDIRECT_JUMP:
		break;
	default:
		taken &= block->branch == BRANCH_CONDITIONAL;
		if (to->function == block->function && !(taken && decoder->detail))
			return;
		if (!taken)
			step.detail = step.size = 0;
	}
	walk_emit(decoder, step);
}

/* Leaves the direct block at the position. What follows such a block is always filled. */
static void pass(struct pt_decoder *decoder)
{
	if (decoder->block->ending == BLOCK_CALL)
		push_return(decoder, decoder->block->succ[0]);
	decoder->passing = true;
	walk_branch(decoder, decoder->block->succ[1], true);
	decoder->passing = false;
}

/* Runs to the next block whose end the trace must explain. Returns NULL after a gap. */
static const struct block *run_to_branch(struct pt_decoder *decoder)
{
	if (!filled(decoder, decoder->block))
		return NULL;
	while (block_kind(decoder->block) != BLOCK_ENDLESS && block_is_direct(decoder->block))
		pass(decoder);

	switch (block_kind(decoder->block)) {
	case BLOCK_ENDLESS:
		walk_gap(decoder, GAP_ENDLESS_LOOP);
		break;
	case BLOCK_NO_CODE:
		walk_gap(decoder, GAP_NO_CODE);
		break;
	case BLOCK_BAD_INSTRUCTION:
		walk_gap(decoder, GAP_BAD_INSTRUCTION);
		break;
	default:
		break;
	}
	return decoder->block;
}

static bool is_conditional(const struct block *block)
{
	return block->branch == BRANCH_CONDITIONAL;
}

static bool is_far(const struct block *block)
{
	return block->ending == BLOCK_FAR_CALL || block->ending == BLOCK_FAR_RETURN;
}

void walk_tnt(struct pt_decoder *decoder)
{
	while (decoder->block && decoder->now.tnt != TNT_EMPTY) {
		const struct block *block = run_to_branch(decoder);
		bool taken = decoder->now.tnt >> 63;

		/* Some CPUs write a TIP after the TNT bits of later branches; those wait for it. */
		if (!block || (!is_conditional(block) && block->ending != BLOCK_RETURN))
			return;
		decoder->now.tnt <<= 1;
		decoder->floor_ns = decoder_time_ns(decoder);
		if (is_conditional(block)) {
			walk_branch(decoder, block->succ[taken], taken);
			continue;
		}

		const struct block *to = taken ? pop_return(decoder, true) : NULL;

		if (to)
			walk_branch(decoder, to, true);
		else
			walk_gap(decoder, taken ? decoder->now.gap_cause : GAP_MISMATCH);
	}
}

void walk_tip(struct pt_decoder *decoder, u64 ip)
{
	const struct block *block = run_to_branch(decoder);

	if (!block)
		return;
	if (is_conditional(block))
		return walk_gap(decoder, GAP_MISMATCH);
	decoder->now.mode = decoder->now.next_mode;
	if (is_far(block)) {
		enum step_kind kind =
			block->ending == BLOCK_FAR_CALL ? STEP_FAR_CALL : STEP_FAR_RETURN;

		walk_run(decoder, block, block->insns);
		return probe_arrive(decoder, branch_step(block, kind), ip);
	}

	const struct block *to = walk_block_at(decoder, ip);

	if (!to)
		return;
	if (block->ending == BLOCK_RETURN)
		pop_return(decoder, false);
	else if (block->ending == BLOCK_INDIRECT_CALL)
		push_return(decoder, block->succ[0]);
	walk_branch(decoder, to, true);
}

/* Visits, without moving, the blocks that are sure to run from the position on. */
struct scout {
	const struct block *block;
	const struct block *loop; /* the first one of an endless loop */
};

static bool scout_start(struct pt_decoder *decoder, struct scout *scout)
{
	*scout = (struct scout){ .block = filled(decoder, decoder->block) };
	return scout->block;
}

static bool scout_next(struct scout *scout)
{
	const struct block *block = scout->block;

	if (!scout->loop && block_kind(block) == BLOCK_ENDLESS)
		scout->loop = block;
	if (!block_is_direct(block) || block->succ[1] == scout->loop)
		return false;
	scout->block = block->succ[1];
	return true;
}

static void run_to_block(struct pt_decoder *decoder, const struct block *block)
{
	while (decoder->block != block)
		pass(decoder);
}

/* The index of the instruction at @ip, or -1. Code that is missing may yet be jumped to. */
static int index_of(const struct block *block, u64 ip)
{
	if (block->vaddr == ip)
		return 0;
	for (int i = 1; i < block->insns; i++)
		if (block_insn_vaddr(block, i) == ip)
			return i;
	return -1;
}

bool walk_to(struct pt_decoder *decoder, u64 ip)
{
	struct scout scout;
	int index;

	if (!scout_start(decoder, &scout))
		return true;
	while ((index = index_of(scout.block, ip)) < 0) {
		if (scout_next(&scout))
			continue;
		if (scout.block->insns)
			return false;
		run_to_branch(decoder); /* to the gap where the code ends */
		return true;
	}
	run_to_block(decoder, scout.block);
	if (index) {
		walk_run(decoder, scout.block, index);
		decoder->block = filled(
			decoder, block_graph_get(scout.block->graph, ip, scout.block->variant));
	}
	return true;
}

u64 walk_through(struct pt_decoder *decoder, enum block_kind ending)
{
	struct scout scout;

	if (!scout_start(decoder, &scout))
		return 0;
	while (scout.block->ending != ending)
		if (!scout_next(&scout))
			return 0;
	run_to_block(decoder, scout.block);
	pass(decoder);
	return block_insn_vaddr(scout.block, scout.block->insns - 1);
}

/* Whether tracing stopped on reaching @ip, given the @target of the TIP.PGD. */
static bool is_outside(const struct pt_decoder *decoder, u64 ip, u64 target)
{
	const struct pt_config *config = &decoder->config;

	if (target || !(decoder->errata & ERRATUM_SKL014) || !config->filters_len)
		return target && ip == target;
	for (size_t i = 0; i < MIN(config->filters_len, PT_MAX_FILTERS); i++)
		if (ip >= config->filters[i].first && ip <= config->filters[i].last)
			return false;
	return true;
}

/* Runs @insns of the block at the position, the last of which stops tracing. */
static void leave(struct pt_decoder *decoder, u32 insns, u64 target)
{
	const struct block *block = decoder->block, *last = block;
	struct step step = { .kind = STEP_END, .next = target };

	/* A plain block hides the direct jumps inside it, so ask the detailed one. */
	if (insns < block->insns || !block->size)
		last = filled(decoder,
			      block_graph_get(block->graph, block_insn_vaddr(block, insns - 1),
					      block->variant | VARIANT_DETAILED));
	if (last && (last == block ? insns == block->insns : last->insns == 1))
		step = branch_step(last, STEP_END);
	step.value = target;
	walk_run(decoder, block, insns);
	walk_emit(decoder, step);
	decoder->block = NULL;
}

/* Tracing can stop at a direct branch only if that leaves an address filter. Finds and takes it. */
static bool leave_directly(struct pt_decoder *decoder, u64 target)
{
	struct scout scout;

	if (!scout_start(decoder, &scout))
		return true;
	do {
		const struct block *block = scout.block;

		for (u32 i = 1; i <= block->insns; i++) {
			if (i == block->insns && !block_is_direct(block))
				return false;

			u64 ip = i < block->insns ? block_insn_vaddr(block, i) :
						    block->succ[1]->vaddr;

			if (is_outside(decoder, ip, target)) {
				run_to_block(decoder, block);
				leave(decoder, i, ip);
				return true;
			}
		}
	} while (scout_next(&scout));
	return false;
}

/* With no far transfer ahead, a TIP.PGD without a target comes from a CR3 filter. */
static bool leave_address_space(struct pt_decoder *decoder)
{
	const struct block *setter = NULL;
	struct scout scout;

	if (!scout_start(decoder, &scout))
		return true;
	do {
		if (!setter && scout.block->ending == BLOCK_SET_CR3)
			setter = scout.block;
	} while (scout_next(&scout));
	if (!setter || is_far(scout.block))
		return false;
	run_to_block(decoder, setter);
	leave(decoder, setter->insns, 0);
	return true;
}

void walk_out(struct pt_decoder *decoder, u64 target)
{
	if ((target || decoder->config.filters_len) && leave_directly(decoder, target))
		return;
	if ((target || !leave_address_space(decoder)) && run_to_branch(decoder))
		leave(decoder, decoder->block->insns, target);
}
