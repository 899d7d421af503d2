// SPDX-License-Identifier: GPL-2.0-only
/*
 * A path is a list of taken branches, each with the count of instructions up to it. Where two
 * lists differ, the branch with the lower count is the one that the other window did not take.
 */
#include "analysis/parting.h"

#include "code/graph.h"

#define BRANCHES_MAX (2 << 20)
#define STOP 1
/* Two processes may map one file at different addresses, but only whole pages apart. */
#define PAGE_OFFSET_MASK 0xfff

struct taken_branch {
	u64 insns;
	u64 next, to_vaddr;
	const struct function *function, *to_function;
	u8 size;
};

struct path {
	const struct function *within;
	VEC(struct taken_branch) branches;
	const struct function *first_function;
	bool cut;
	u64 insns;

	const struct function *function; /* that runs */
	u64 resume_vaddr; /* where an interrupted path goes on, or 0 */
	bool in_probe; /* what interrupted it is a uprobe, such as the one that closes the window */
};

static void path_fini(struct path *path)
{
	vec_fini(&path->branches);
}

static bool is_compared(const struct path *path)
{
	const struct function *function = path->function;

	return function && !path->resume_vaddr &&
	       (!path->within || (function->parent ?: function) == path->within);
}

/* Returns whether @step is part of an interruption: anything that the code did not ask for. */
static bool follow_interruption(struct path *path, const struct step *step)
{
	if (path->resume_vaddr) {
		if ((step->kind == STEP_BEGIN || step->kind == STEP_FAR_RETURN) &&
		    (step->to->vaddr == path->resume_vaddr ||
		     (path->in_probe && (step->flags & STEP_PROBE))))
			path->resume_vaddr = 0;
		return true;
	}
	if (step->kind == STEP_ASYNC || (step->kind == STEP_END && step->detail == BRANCH_ASYNC))
		path->resume_vaddr = step->next;
	path->in_probe = step->flags & STEP_PROBE;
	return path->resume_vaddr;
}

static int add_step(struct path *path, const struct step *step)
{
	if (step->kind == STEP_GAP || path->branches.len == BRANCHES_MAX) {
		path->cut = true;
		return STOP;
	}
	if (follow_interruption(path, step))
		return 0;
	if (step->kind == STEP_RUN) {
		path->function = step->to->function;
		path->first_function = path->first_function ?: path->function;
		path->insns += is_compared(path) ? step->insns : 0;
		return 0;
	}
	if (step->kind > STEP_FAR_CALL || !step_is_branch(step) || !is_compared(path))
		return 0;
	return vec_push(&path->branches,
			(struct taken_branch){ path->insns, step->next, step->to->vaddr,
					       path->function, step->to->function, step->size });
}

static int add_batch(void *context, const struct step_batch *batch)
{
	int result = 0;

	for (size_t i = 0; !result && i < batch->len; i++)
		result = add_step(context, &batch->steps[i]);
	return result;
}

static int read_path(const struct report *report, u64 window, struct path *path)
{
	struct selection selection = window_selection(report, window);
	int result = flow_steps(report->trace, &selection, FLOW_DETAILED, add_batch, path);

	path->cut |= path->resume_vaddr && !path->in_probe;
	return MIN(result, 0);
}

static bool is_same_turn(const struct taken_branch *a, const struct taken_branch *b)
{
	return a->insns == b->insns && a->to_function == b->to_function &&
	       !((a->to_vaddr ^ b->to_vaddr) & PAGE_OFFSET_MASK);
}

/* How far the code around branch @index is shifted from @from's process to @to's; 0 if unknown. */
static u64 load_distance(const struct path *from, const struct path *to, size_t index)
{
	if (index)
		return to->branches.at[index - 1].to_vaddr - from->branches.at[index - 1].to_vaddr;
	return 0;
}

static struct parting part_at(const struct path paths[2], size_t index)
{
	u64 counts[2];

	for (int i = 0; i < 2; i++)
		counts[i] = index < paths[i].branches.len ? paths[i].branches.at[index].insns :
							    UINT64_MAX;

	int first = counts[1] < counts[0];
	const struct path *other = &paths[!first];

	if (counts[first] > other->insns ||
	    (counts[first] == other->insns && counts[!first] == UINT64_MAX))
		return (struct parting){
			.kind = paths[0].cut || paths[1].cut ? PARTING_UNKNOWN : PARTING_NONE,
			.insns = MIN(paths[0].insns, paths[1].insns),
		};

	const struct taken_branch *turn = &paths[first].branches.at[index];
	struct parting parting = { PARTING_BRANCH, turn->insns, turn->function };
	u64 next = turn->next + load_distance(&paths[first], other, index);
	u64 to_vaddr = counts[0] == counts[1] ? other->branches.at[index].to_vaddr : next;

	parting.ways[first] = (struct parting_way){ turn->next - turn->size, turn->to_vaddr };
	parting.ways[!first] = (struct parting_way){ next - turn->size, to_vaddr };
	return parting;
}

static struct parting compare_paths(const struct path paths[2])
{
	size_t same = 0;

	if (!paths[0].first_function || !paths[1].first_function)
		return (struct parting){ .kind = PARTING_UNKNOWN };
	if (paths[0].first_function != paths[1].first_function)
		return (struct parting){ .kind = PARTING_AT_START };
	while (same < MIN(paths[0].branches.len, paths[1].branches.len) &&
	       is_same_turn(&paths[0].branches.at[same], &paths[1].branches.at[same]))
		same++;
	return part_at(paths, same);
}

int parting_find(const struct report *report, const u64 windows[2], const struct function *within,
		 struct parting *out)
{
	struct path paths[2] = { { .within = within }, { .within = within } };
	int err = read_path(report, windows[0], &paths[0]) ?:
							     read_path(report, windows[1], &paths[1]);

	if (!err)
		*out = compare_paths(paths);
	path_fini(&paths[0]);
	path_fini(&paths[1]);
	return err;
}
