// SPDX-License-Identifier: GPL-2.0-only
/* Builds differ in their addresses and their clones, so windows and functions go by name. */
#include "analysis/change.h"

#include <math.h>

#include "space/pattern.h"
#include "trace/query.h"

/* With durations, a function must have this much of the change, and of its own time. */
#define LEAST_SHARE 0.1
#define STANDARD_DEVIATIONS 3

struct adder {
	struct change *change;
	const struct trace *trace;
	enum run_side side;
	struct labels labels;
	VEC(const char *) names; /* by label id */
};

static void adder_fini(struct adder *adder)
{
	labels_fini(&adder->labels);
	vec_fini(&adder->names);
}

static const char *keep(struct change *change, const char *text)
{
	const struct name *name = names_get(&change->names, text);

	return name ? name->text : NULL;
}

static struct window_change *windows_named(struct change *change, const char *name,
					   const char *value)
{
	const char *kept[] = { keep(change, name), value ? keep(change, value) : NULL };
	u64 key = hash_bytes((uintptr_t)kept[0], &(u64){ (uintptr_t)kept[1] }, sizeof(u64));
	struct window_change *windows = table_get(&change->by_name, key);

	if (windows || !kept[0] || (value && !kept[1]))
		return windows;
	windows = calloc(1, sizeof(*windows));
	if (!windows || vec_push(&change->windows, windows)) {
		free(windows);
		return NULL;
	}
	*windows = (struct window_change){ kept[0], kept[1] };
	return table_put(&change->by_name, key, windows) ? NULL : windows;
}

/* Code without a symbol moves from build to build, and so goes by its file. */
static const char *lasting_name(struct change *change, const struct function *function)
{
	const char *offset = strstr(function->name, "+0x");
	AUTO(free)
	char *name = strndup(function->name, offset ? (size_t)(offset - function->name) :
						      name_stem_len(function->name));

	if (!name)
		return NULL;
	name_drop_tier(name);
	return keep(change, name);
}

static struct function_change *function_of(struct adder *adder, struct window_change *windows,
					   const struct tree *tree, const struct node *node)
{
	const struct label *label = label_of(&adder->labels, tree, node);

	while (label && adder->names.len <= label->id)
		if (vec_push(&adder->names, NULL))
			return NULL;
	if (label && !adder->names.at[label->id])
		adder->names.at[label->id] = node->kind == NODE_CALL ?
						     lasting_name(adder->change, node->function) :
						     keep(adder->change, label->text);
	if (!label || !adder->names.at[label->id])
		return NULL;

	const char *name = adder->names.at[label->id];
	u64 key = (uintptr_t)name + label->is_inlined;
	struct function_change *function = table_get(&windows->by_name, key);

	if (function)
		return function;
	function = calloc(1, sizeof(*function));
	if (!function || table_put(&windows->by_name, key, function)) {
		free(function);
		return NULL;
	}
	*function = (struct function_change){ name, label->is_inlined };
	return function;
}

static u64 own_insns(const struct node *node)
{
	u64 insns = node->insns;

	for (const struct node *child = node + 1; child < node + node->size; child += child->size)
		insns -= MIN(insns, child->insns);
	return insns;
}

/* Gives the window's cost. Interrupts and faults vary, so their instructions do not count. */
static int add_nodes(struct adder *adder, struct window_change *windows, const struct tree *tree,
		     u64 *out)
{
	bool counts = adder->change->counts_instructions;
	u64 sum = 0;

	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len;) {
		if (counts && node->kind == NODE_INTERRUPT) {
			node += node->size;
			continue;
		}

		struct function_change *function = function_of(adder, windows, tree, node);
		u64 own = counts ? own_insns(node) : node_own_ns(node);

		if (!function)
			return -ENOMEM;
		function->own[adder->side] += own;
		function->calls[adder->side] +=
			node->flags & (NODE_GUESSED | NODE_CONTINUED) ? 0 : 1 + node->repeats;
		function->is_estimated |= tree->sampled && !node_is_exact(node->kind);
		function->samples[adder->side] += tree->sampled ? own_insns(node) : 0;
		sum += own;
		node++;
	}
	*out = counts || tree->is_focused ? sum :
	       tree->window->note.call_ns ?:
					    tree->end_ns - tree->start_ns;
	return 0;
}

static int add_tree(void *context, const struct tree *tree)
{
	struct adder *adder = context;
	struct change *change = adder->change;
	char text[FIELD_TEXT_SIZE];
	struct window_change *windows = windows_named(
		change, tree->window->name,
		change->by ? window_field(adder->trace, tree->window, change->by, text) : NULL);
	u64 cost;

	if (!windows)
		return -ENOMEM;
	if (change->counts_instructions && (tree->gaps || tree->end == END_DETACH)) {
		windows->left_out[adder->side]++;
		return 0;
	}
	return add_nodes(adder, windows, tree, &cost) ?:
							vec_push(&windows->costs[adder->side], cost);
}

/* The windows that were kept, for being slow perhaps, do not speak for the others. */
static int add_histograms(struct change *change, const struct report *report, enum run_side side)
{
	const struct selection *selection = &report->selection;

	if (change->counts_instructions || change->by || selection->where ||
	    selection->shape.focus || selection->first_window || selection->from_ns ||
	    selection->to_ns || selection->has_tid)
		return 0;
	vec_for_each(durations, &report->trace->durations) {
		struct window_change *windows = windows_named(change, durations->name, NULL);

		if (!windows || !(windows->all[side] = malloc(sizeof(struct histogram))))
			return -ENOMEM;
		*windows->all[side] = durations->histogram;
	}
	return 0;
}

int change_add(struct change *change, const struct report *report, enum run_side side)
{
	SCOPED(adder_fini) struct adder adder = { change, report->trace, side };
	struct selection selection = report->selection;

	/* With a focus, `adds_up` would move the focused calls' time between windows. */
	selection.adds_up = !selection.shape.focus;
	selection.condenses = true;
	change->discards[side] = report->trace->counts.discarded;
	return flow_trees(report->trace, &selection, add_tree, &adder) ?:
		       add_histograms(change, report, side);
}

/* The count of samples in a function has about a Poisson distribution. */
static bool stands_out(const struct change *change, const struct window_change *windows,
		       const struct function_change *function)
{
	double variance = 0, whole = windows->drift.new - windows->drift.old, most = 0;

	if (change->counts_instructions)
		return function->extra != 0;
	for (enum run_side side = 0; side < RUNS; side++) {
		double own = (double)function->own[side] / windows->costs[side].len;

		most = fmax(most, own);
		variance += function->samples[side] ? own * own / function->samples[side] : 0;
	}
	return windows->verdict != VERDICT_SAME && function->extra / whole > LEAST_SHARE &&
	       fabs(function->extra) >
		       fmax(LEAST_SHARE * most, STANDARD_DEVIATIONS * sqrt(variance));
}

static int compare_functions(const void *left, const void *right)
{
	const struct function_change *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->extra != b->extra)
		return a->extra > b->extra ? -1 : 1;
	return strcmp(a->name, b->name) ?: a->is_inlined - b->is_inlined;
}

static int find_functions(const struct change *change, struct window_change *windows)
{
	struct function_change *function;

	for (size_t cursor = 0; (function = table_next(&windows->by_name, &cursor));) {
		function->extra = (double)function->own[RUN_NEW] / windows->costs[RUN_NEW].len -
				  (double)function->own[RUN_OLD] / windows->costs[RUN_OLD].len;
		if (stands_out(change, windows, function) &&
		    vec_push(&windows->functions, function))
			return -ENOMEM;
	}
	if (windows->functions.len)
		qsort(windows->functions.at, windows->functions.len, sizeof(*windows->functions.at),
		      compare_functions);
	return 0;
}

static int judge_windows(const struct change *change, struct window_change *windows)
{
	bool is_counted = false;

	for (enum run_side side = 0; side < RUNS; side++)
		is_counted |= change->discards[side] && windows->all[RUN_OLD] &&
			      windows->all[RUN_NEW] &&
			      histogram_count(windows->all[side]) > windows->costs[side].len;
	for (enum run_side side = 0; side < RUNS; side++)
		windows->windows[side] =
			is_counted ? histogram_count(windows->all[side]) : windows->costs[side].len;
	windows->is_counted = is_counted;
	if (change->counts_instructions)
		windows->drift = drift_exact(&windows->costs[RUN_OLD], &windows->costs[RUN_NEW]);
	else if (is_counted)
		windows->drift = drift_counted(windows->all[RUN_OLD], windows->all[RUN_NEW]);
	else
		windows->drift = drift_noisy(&windows->costs[RUN_OLD], &windows->costs[RUN_NEW]);
	if (!windows->drift.statistic)
		return 0;
	windows->verdict = windows->drift.least_percent > 0 ? VERDICT_SLOWER :
			   windows->drift.most_percent < 0  ? VERDICT_FASTER :
							      VERDICT_SAME;
	return is_counted ? 0 : find_functions(change, windows);
}

static int compare_windows(const void *left, const void *right)
{
	const struct window_change *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->verdict != b->verdict)
		return a->verdict > b->verdict ? -1 : 1;
	if (a->drift.percent != b->drift.percent)
		return a->drift.percent > b->drift.percent ? -1 : 1;
	return strcmp(a->name, b->name) ?: strcmp(a->value ?: "", b->value ?: "");
}

int change_judge(struct change *change)
{
	int err = 0;

	vec_for_each(windows, &change->windows)
		err = err ?: judge_windows(change, *windows);
	if (change->windows.len)
		qsort(change->windows.at, change->windows.len, sizeof(*change->windows.at),
		      compare_windows);
	return err;
}

void change_fini(struct change *change)
{
	vec_for_each(each, &change->windows) {
		for (enum run_side side = 0; side < RUNS; side++) {
			vec_fini(&(*each)->costs[side]);
			free((*each)->all[side]);
		}
		table_fini_owned(&(*each)->by_name);
		vec_fini(&(*each)->functions);
		free(*each);
	}
	vec_fini(&change->windows);
	table_fini(&change->by_name);
	names_fini(&change->names);
}
