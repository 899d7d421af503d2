// SPDX-License-Identifier: GPL-2.0-only
/* Reads from the code what ran between a window's probes and the places that they stand for. */
#include "flow/edges.h"

#include "code/graph.h"

/* More than any straight run has. */
#define BLOCKS_MAX 64

struct edge {
	struct block_graph *graph;
	bool detailed;
	u64 time_ns;
	step_vec *steps;
	int err;
};

static struct edge edge_at(const struct trace_window *window, u64 time_ns, bool detailed,
			   step_vec *steps)
{
	const struct code_source *code = &window->thread->space->code;
	struct block_graph *graph =
		code->graph_at(code->context, false, time_ns, &(u64){ UINT64_MAX });

	return (struct edge){ graph, detailed, time_ns, steps, graph ? 0 : -ENOMEM };
}

/* Returns NULL where there is no code. */
static const struct block *block_at(struct edge *edge, u64 vaddr)
{
	const struct block *block =
		edge->err ? NULL :
			    block_graph_get(edge->graph, vaddr, CODE_X86_64 | VARIANT_DETAILED);

	edge->err = block ? block_fill(block) : -ENOMEM;
	return !edge->err && block->insns ? block : NULL;
}

static void add(struct edge *edge, struct step step)
{
	step.time_ns = edge->time_ns;
	edge->err = edge->err ?: vec_push(edge->steps, step);
}

/* Returns the address after them. */
static u64 add_insns(struct edge *edge, const struct block *block, u32 insns)
{
	u64 next = insns < block->insns ? block_insn_vaddr(block, insns) : block->next;

	if (insns)
		add(edge, (struct step){ edge->detailed ? STEP_RUN : STEP_COUNT, .insns = insns,
					 .next = next, .to = block });
	return next;
}

static struct step trap_at(u64 vaddr)
{
	return (struct step){ STEP_END, .detail = BRANCH_ASYNC, .flags = STEP_PROBE,
			      .next = vaddr };
}

/* Runs from @vaddr to the first branch, or to @end_vaddr, and ends in a probe's trap there. */
static int add_run(struct edge *edge, u64 vaddr, u64 end_vaddr)
{
	const struct block *block;

	for (int i = 0; i < BLOCKS_MAX && vaddr != end_vaddr && (block = block_at(edge, vaddr));
	     i++) {
		u32 insns = 0, plain = block->insns - !!block->size;

		while (insns < plain && block_insn_vaddr(block, insns) != end_vaddr)
			insns++;
		vaddr = add_insns(edge, block, insns);
		if (block->size)
			break;
	}
	add(edge, trap_at(vaddr));
	return edge->err;
}

int edge_add_lead(const struct trace_window *window, bool detailed, step_vec *steps)
{
	const struct note_window *note = &window->note;
	struct edge edge = edge_at(window, note->start_ns, detailed, steps);
	const struct block *entry = block_at(&edge, note->probe_vaddr);

	if (!entry)
		return edge.err;
	add(&edge, (struct step){ STEP_BEGIN, .flags = STEP_PROBE, .to = entry });
	return add_run(&edge, note->probe_vaddr, note_window_trap_vaddr(note));
}

int edge_add_tail(const struct trace_window *window, bool detailed, step_vec *steps)
{
	const struct note_window *note = &window->note;
	struct edge edge = edge_at(window, note->end_ns, detailed, steps);
	const struct block *site = block_at(&edge, note->exit_vaddr);
	const struct block *next = block_at(&edge, note->exit_vaddr + note->tail_distance);

	if (!site || !next)
		return edge.err;
	add(&edge, (struct step){ STEP_BEGIN, .flags = STEP_PROBE, .to = site });

	bool jumps = add_insns(&edge, site, 1) != next->vaddr ||
		     (site->insns == 1 && site->branch == BRANCH_JUMP);

	if (jumps && (detailed || next->function != site->function))
		add(&edge, (struct step){ STEP_JUMP, site->size, site->branch, .next = site->next,
					  .to = next });
	return add_run(&edge, next->vaddr, 0);
}

void edge_drop_return(struct step *steps, size_t len)
{
	struct step *last = &steps[len - 1], trap = trap_at(last->next - last->size);

	if (last->kind != STEP_RETURN)
		return;
	if (len > 1 && last[-1].kind == STEP_RUN) {
		last[-1].insns--;
		last[-1].next = trap.next;
	}
	trap.insns = last->insns - !!last->insns;
	trap.time_ns = last->time_ns;
	*last = trap;
}
