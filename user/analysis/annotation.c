// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trace's steps give the executions and the own time of instructions, and its trees the time in
 * their callees. Samples give both times through their trees.
 */
#include "analysis/annotation.h"

#include <stdio.h>

#include "code/graph.h"
#include "space/pattern.h"

enum verdict { UNJUDGED, IS_OTHER, IS_SUBJECT };

struct known_block {
	bool has_any;
	struct annotated_insn *insns[]; /* NULL where it is not the subject's */
};

struct known_site {
	const struct space *space;
	const struct function *host;
	struct annotated_insn *insn; /* or NULL */
};

/* A call, or a wait, that one of the subject's instructions led to. */
struct callee {
	const struct node *end;
	struct annotated_insn *site;
};

struct gatherer {
	struct annotation *annotation;
	int side, err;
	bool never_inlines, timeless;

	const struct trace_thread *thread;
	const struct trace_window *window;
	u64 now_ns;
	const struct known_block *run; /* the last, if time has not been broken since */
	u32 run_insns;

	VEC(struct callee) callees;
};

static void gatherer_fini(struct gatherer *gatherer)
{
	vec_fini(&gatherer->callees);
}

/* A namespace or a class may be left out. */
static bool is_wanted(struct annotation *annotation, const struct function *function)
{
	char qualified[PATH_MAX];

	if (annotation->function)
		return function == annotation->function;
	if (!annotation->similar && strcasestr(function->name, annotation->pattern))
		annotation->similar = function;
	snprintf(qualified, sizeof(qualified), "*::%s", annotation->pattern);
	return function_matches(annotation->pattern, function) ||
	       function_matches(qualified, function);
}

static bool is_subject(struct gatherer *gatherer, const struct function *function)
{
	byte_vec *verdicts = &gatherer->annotation->verdicts;

	while (!gatherer->err && verdicts->len <= function->id)
		gatherer->err = vec_push(verdicts, UNJUDGED);
	if (gatherer->err)
		return false;
	if (!verdicts->at[function->id])
		verdicts->at[function->id] =
			is_wanted(gatherer->annotation, function) ? IS_SUBJECT : IS_OTHER;
	return verdicts->at[function->id] == IS_SUBJECT;
}

/* Sets the outermost subject that @insn is in, if any. */
static void find_subject(struct gatherer *gatherer, struct annotated_insn *insn)
{
	const struct function *real = insn->host->parent ?: insn->host;
	const struct function *only = gatherer->annotation->function;
	bool is_real = is_subject(gatherer, real);

	if (!is_real && (gatherer->never_inlines || (only && !only->is_inlined)))
		return;
	insn->scope = space_scope_at(insn->thread->space, insn->time_ns, insn->vaddr, NULL);
	for (const struct code_scope *scope = insn->scope; scope && scope->parent;
	     scope = scope->parent) {
		if (is_subject(gatherer, scope->function)) {
			insn->subject = scope->function;
			insn->inlined = insn->scope->depth - scope->depth;
		}
	}
	if (is_real) {
		insn->subject = real;
		insn->inlined = insn->scope ? insn->scope->depth : 0;
	}
}

/* NULL unless it is the subject's. */
static struct annotated_insn *insn_at(struct gatherer *gatherer, const struct function *host,
				      u64 time_ns, u64 vaddr)
{
	struct annotation *annotation = gatherer->annotation;
	struct annotated_insn found = { .host = host,
					.offset = vaddr,
					.order = annotation->insns.len,
					.thread = gatherer->thread,
					.time_ns = gatherer->timeless ? 0 : time_ns,
					.vaddr = vaddr };

	find_subject(gatherer, &found);
	if (!found.subject)
		return NULL;
	space_name_at(found.thread->space, found.time_ns, vaddr, &found.offset);

	u64 key = hash_bytes(host->id, &found.offset, sizeof(found.offset));
	struct annotated_insn *insn = table_get(&annotation->by_offset, key);

	if (insn)
		return insn;
	insn = malloc(sizeof(*insn));
	if (!insn || vec_push(&annotation->insns, insn)) {
		free(insn);
		gatherer->err = -ENOMEM;
		return NULL;
	}
	*insn = found;
	gatherer->err = gatherer->err ?: table_put(&annotation->by_offset, key, insn);
	return insn;
}

static const struct known_block *block_of(struct gatherer *gatherer, const struct step *step)
{
	const struct block *block = step->to;
	struct known_block *known = table_get(&gatherer->annotation->by_block, (uintptr_t)block);
	if (known)
		return known;

	known = calloc(1, sizeof(*known) + block->insns * sizeof(*known->insns));
	if (!known || table_put(&gatherer->annotation->by_block, (uintptr_t)block, known)) {
		free(known);
		gatherer->err = -ENOMEM;
		return NULL;
	}
	for (u32 i = 0; i < block->insns; i++) {
		struct annotated_insn *insn = insn_at(gatherer, block->function, step->time_ns,
						      block_insn_vaddr(block, i));

		known->insns[i] = insn;
		known->has_any |= insn != NULL;
		if (insn && !insn->block) {
			insn->thread = gatherer->thread;
			insn->time_ns = gatherer->timeless ? 0 : step->time_ns;
			insn->vaddr = block_insn_vaddr(block, i);
			insn->block = block;
			insn->ends_block = i + 1 == block->insns;
		}
	}
	return known;
}

/* The trace does not say which of a run's instructions took its time, so each gets as much. */
static void add_run(struct gatherer *gatherer, u64 executions, u64 ns)
{
	for (u64 i = 0, len = gatherer->run_insns; gatherer->run->has_any && i < len; i++) {
		struct annotated_insn *insn = gatherer->run->insns[i];
		u64 share_ns = ns ? ns * (i + 1) / len - ns * i / len : 0;

		if (!insn)
			continue;
		insn->cost[gatherer->side].executions += executions;
		insn->cost[gatherer->side].self_ns += share_ns;
		insn->cost[gatherer->side].total_ns += share_ns;
	}
}

static void add_step(struct gatherer *gatherer, const struct step *step)
{
	bool is_run = step->kind == STEP_RUN && step->insns;
	bool follows_break = !gatherer->now_ns || step->kind == STEP_BEGIN ||
			     step->kind == STEP_SYNC || (step->flags & STEP_AFTER_PROBE);
	u64 ns = follows_break ? 0 : MAX(step->time_ns, gatherer->now_ns) - gatherer->now_ns;

	gatherer->now_ns = MAX(step->time_ns, gatherer->now_ns);
	if (is_run) {
		gatherer->run = block_of(gatherer, step);
		gatherer->run_insns = step->insns;
	}
	if (gatherer->run)
		add_run(gatherer, is_run, ns);
	if (step->kind == STEP_END || step->kind == STEP_GAP)
		gatherer->run = NULL;
}

static struct annotated_insn *site_at(struct gatherer *gatherer, u64 time_ns, u64 vaddr)
{
	struct space *space = gatherer->thread->space;
	const struct function *host =
		space_function_at(space, gatherer->timeless ? 0 : time_ns, vaddr);
	struct known_site *site = table_get(&gatherer->annotation->by_site, vaddr);

	if (!site && (!(site = calloc(1, sizeof(*site))) ||
		      table_put(&gatherer->annotation->by_site, vaddr, site))) {
		free(site);
		gatherer->err = -ENOMEM;
		return NULL;
	}
	if (site->space != space || site->host != host)
		*site = (struct known_site){ space, host, insn_at(gatherer, host, time_ns, vaddr) };
	return site->insn;
}

static int add_steps(void *context, const struct step_batch *batch)
{
	struct gatherer *gatherer = context;

	if (batch->thread != gatherer->thread || batch->window != gatherer->window) {
		gatherer->thread = batch->thread;
		gatherer->window = batch->window;
		gatherer->run = NULL;
		gatherer->now_ns = 0;
	}
	for (const struct step *step = batch->steps; step < batch->steps + batch->len; step++) {
		if ((step->kind == STEP_JUMP || step->kind == STEP_END) &&
		    step->detail == BRANCH_CONDITIONAL) {
			struct annotated_insn *branch =
				gatherer->run ?
					gatherer->run->insns[gatherer->run_insns - 1] :
					site_at(gatherer, step->time_ns, step->next - step->size);

			if (branch)
				branch->cost[gatherer->side].taken++;
		}
		add_step(gatherer, step);
	}
	return gatherer->err;
}

/* Each moment outside the subject goes to the innermost of its instructions that led there. */
static int add_node(struct gatherer *gatherer, const struct node *node)
{
	struct annotated_insn *site = node->site_vaddr && node->depth ?
					      site_at(gatherer, node->start_ns, node->site_vaddr) :
					      NULL;

	while (gatherer->callees.len && gatherer->callees.at[gatherer->callees.len - 1].end <= node)
		gatherer->callees.len--;
	if (site && vec_push(&gatherer->callees, (struct callee){ node + node->size, site }))
		return -ENOMEM;
	if (site && node->kind == NODE_CALL) {
		site->callee = site->callee ?: node->function;
		site->has_other_callees |= site->callee != node->function;
	}
	if (site && node->kind == NODE_PLACE)
		site->cost[gatherer->side].self_ns += node->end_ns - node->start_ns;
	if (gatherer->callees.len &&
	    (node->kind != NODE_CALL || !is_subject(gatherer, node->function)))
		gatherer->callees.at[gatherer->callees.len - 1]
			.site->cost[gatherer->side]
			.total_ns += node_own_ns(node);
	return gatherer->err;
}

static int add_tree(void *context, const struct tree *tree)
{
	struct gatherer *gatherer = context;
	int err = 0;

	gatherer->callees.len = 0;
	for (const struct node *node = tree->nodes; !err && node < tree->nodes + tree->nodes_len;
	     node++) {
		const struct trace_window *window = tree_window_of(tree, node);

		gatherer->thread = window ? window->thread : tree->thread;
		err = add_node(gatherer, node);
	}
	return err;
}

int annotation_add(struct annotation *annotation, const struct report *report, int side)
{
	SCOPED(gatherer_fini)
	struct gatherer gatherer = { annotation, side,
				     .never_inlines = report->selection.shape.never_inlines,
				     .timeless = report->trace->timeless };
	struct selection selection = report->selection;
	bool sampled = trace_is_sampled(report->trace);

	selection.shape = (struct shape){ .marks_samples = true };
	selection.adds_up = true;

	int err = sampled ? 0 :
			    flow_steps(report->trace, &selection, FLOW_DETAILED, add_steps,
				       &gatherer);

	if (!err && (sampled || annotation->insns.len))
		err = flow_trees(report->trace, &selection, add_tree, &gatherer);
	vec_for_each(each, &annotation->insns) {
		struct code_cost *cost = &(*each)->cost[side];

		if ((*each)->ends_block && (*each)->block->branch == BRANCH_CONDITIONAL)
			cost->not_taken = cost->executions - MIN(cost->taken, cost->executions);
	}
	return err;
}

void annotation_fini(struct annotation *annotation)
{
	vec_for_each(insn, &annotation->insns)
		free(*insn);
	vec_fini(&annotation->insns);
	vec_fini(&annotation->lines);
	vec_fini(&annotation->verdicts);
	table_fini(&annotation->by_offset);
	table_fini_owned(&annotation->by_site);
	table_fini_owned(&annotation->by_block);
}
