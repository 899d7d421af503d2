// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hides uprobes. A probed instruction is replaced by an int3; the kernel then either emulates it,
 * so that the trace resumes after it, or single-steps a copy in a slot of the [uprobes] page. Both
 * come out as the original instruction at its own address.
 */
#include "pt/decoder.h"
#include "pt/state.h"

#define SLOT_SIZE 128 /* the kernel's UPROBE_XOL_SLOT_BYTES */

void pt_decoder_expect_probe(struct pt_decoder *decoder, u64 vaddr)
{
	decoder->trap.phase = TRAP_ENTERED;
	decoder->trap.site = vaddr;
}

u64 probe_translate(struct pt_decoder *decoder, u64 ip)
{
	if (decoder->trap.phase != TRAP_STEPPING || ip - decoder->trap.slot >= SLOT_SIZE)
		return ip;
	return decoder->trap.site + (ip - decoder->trap.slot);
}

u8 probe_interrupt(struct pt_decoder *decoder)
{
	const struct block *block = decoder->block;

	if (!block || is_kernel_vaddr(block->vaddr))
		return 0;
	if (decoder->trap.phase == TRAP_STEPPING) {
		/* An interrupt or a fault may come before the copy has run. */
		decoder->trap.phase =
			block->vaddr == decoder->trap.site ? TRAP_ENTERED : TRAP_STEPPED;
		return STEP_PROBE;
	}
	decoder->trap.phase = TRAP_NONE;
	if (!block_graph_is_probe_site(block->graph, block->vaddr))
		return 0;
	pt_decoder_expect_probe(decoder, block->vaddr);
	return STEP_PROBE;
}

/* Whether the first instruction of @site can be emulated so as to lead to @ip. */
static bool leads_to(const struct block *site, u64 ip)
{
	if (site->insns > 1)
		return block_insn_vaddr(site, 1) == ip;
	if (site->branch == BRANCH_CONDITIONAL && site->next == ip)
		return true;
	return site->succ[1] && site->succ[1]->vaddr == ip;
}

/*
 * Emits @step as if it led to the probe at @vaddr, then that one instruction, if it leads to @to.
 */
static bool emulate(struct pt_decoder *decoder, struct step step, u64 vaddr, const struct block *to)
{
	const struct block *site = walk_block_at(decoder, vaddr);

	if (!site || !leads_to(site, to->vaddr))
		return false;
	decoder->block = step.to = site;
	walk_emit(decoder, step);
	if (site->insns > 1)
		walk_run(decoder, site, 1);
	else /* The CPU's return stack lacks an emulated call, so ours must too. */
		walk_branch(decoder, to, to->vaddr != site->next);
	decoder->block = to;
	return true;
}

/* Returns where the program goes on, or NULL if @step has been emitted. */
static const struct block *leave_trap(struct pt_decoder *decoder, struct step step,
				      const struct block *to)
{
	enum trap_phase phase = decoder->trap.phase;
	u64 site = decoder->trap.site;

	decoder->trap.phase = TRAP_NONE;
	if (phase == TRAP_STEPPED || to->vaddr == site)
		return to;
	if (to->is_probe_page) {
		decoder->trap.phase = TRAP_STEPPING;
		decoder->trap.slot = to->vaddr;
		return walk_block_at(decoder, site);
	}
	if (emulate(decoder, step, site, to))
		return NULL;
	/* A signal. Whether the instruction ran shows when its handler returns. */
	decoder->trap.diverted_site = site;
	return to;
}

void probe_arrive(struct pt_decoder *decoder, struct step step, u64 ip)
{
	const struct block *to = walk_block_at(decoder, probe_translate(decoder, ip));
	enum trap_phase phase = decoder->trap.phase;
	u64 diverted = decoder->trap.diverted_site;

	if (to && !is_kernel_vaddr(ip)) {
		if (phase == TRAP_ENTERED || phase == TRAP_STEPPED) {
			step.flags |= STEP_PROBE;
			to = leave_trap(decoder, step, to);
		} else if (diverted && (ip == diverted || emulate(decoder, step, diverted, to))) {
			decoder->trap.diverted_site = 0;
			if (ip != diverted)
				return;
		}
	}
	if (to) {
		decoder->block = step.to = to;
		walk_emit(decoder, step);
	}
}
