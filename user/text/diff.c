// SPDX-License-Identifier: GPL-2.0-only
/* Explains why one window took longer than another. */
#include <stdio.h>

#include "analysis/comparison.h"
#include "analysis/opening.h"
#include "analysis/parting.h"
#include "analysis/pick.h"
#include "base/diag.h"
#include "report/clock.h"
#include "report/heading.h"
#include "report/location.h"
#include "text/text.h"
#include "text/wakers.h"

#define CAUSES_MAX 8
/* A path longer than this is shown by its two ends. */
#define PATH_SHOWN_MAX 10
#define DETAIL_INDENT (COST_WIDTH + 9)

struct differ {
	const struct report *report;
	struct writer *out;
	struct comparison comparison;
	enum trace_clock clock;
	u64 numbers[SIDES];
	struct tree trees[SIDES]; /* without their nodes */
	enum side loading;
	struct shape shape;
	const struct function *to_open;
};

static void differ_fini(struct differ *differ)
{
	comparison_fini(&differ->comparison);
}

static int add_tree(void *context, const struct tree *tree)
{
	struct differ *differ = context;
	struct tree *kept = &differ->trees[differ->loading];

	*kept = *tree;
	kept->nodes = NULL;
	kept->events = NULL;
	differ->to_open = function_to_open(tree, &differ->shape) ?: differ->to_open;
	return comparison_add(&differ->comparison, differ->loading, tree);
}

static int load(struct differ *differ, enum side side)
{
	struct selection selection = window_selection(differ->report, differ->numbers[side]);

	differ->loading = side;
	selection.condenses = true;
	selection.shape = differ->shape;
	selection.shape.drops_probes = true;
	selection.shape.counts_instructions = differ->report->selection.by_instructions;

	int err = flow_trees(differ->report->trace, &selection, add_tree, differ);

	if (!err && !differ->trees[side].window && selection.shape.focus)
		return fail(-ENOENT, "window %" PRIu64 " has no call of %s", differ->numbers[side],
			    selection.shape.focus);
	if (!err && !differ->trees[side].window)
		return fail(-ENOENT, "there is no window %" PRIu64, differ->numbers[side]);
	return err;
}

static int load_both(struct differ *differ)
{
	comparison_fini(&differ->comparison);
	comparison_init(&differ->comparison, !differ->out->whole_names);
	return load(differ, SIDE_TYPICAL) ?: load(differ, SIDE_SLOW);
}

static s64 duration_ns(const struct differ *differ, enum side side)
{
	return differ->trees[side].end_ns - differ->trees[side].start_ns;
}

static s64 extra_ns(const struct differ *differ)
{
	return duration_ns(differ, SIDE_SLOW) - duration_ns(differ, SIDE_TYPICAL);
}

static void put_summary(const struct differ *differ)
{
	struct writer *out = differ->out;

	put_style(out, STYLE_BOLD);
	put_format(out, "window %" PRIu64 " took ", differ->numbers[SIDE_SLOW]);
	put_cost(out, differ->clock, duration_ns(differ, SIDE_SLOW));
	put_str(out, differ->report->selection.by_instructions ? " instructions, " : ", ");
	put_cost(out, differ->clock, llabs(extra_ns(differ)));
	put_format(out, " %s than window %" PRIu64 " (", extra_ns(differ) < 0 ? "less" : "more",
		   differ->numbers[SIDE_TYPICAL]);
	put_cost(out, differ->clock, duration_ns(differ, SIDE_TYPICAL));
	put_char(out, ')');
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

static void put_both_notes(const struct differ *differ)
{
	const struct trace_window *slow = differ->trees[SIDE_SLOW].window;
	char lead[64];

	for (enum side side = SIDES; side--;) {
		snprintf(lead, sizeof(lead), "  window %" PRIu64 " has ", differ->numbers[side]);
		if (put_notes(differ->out, differ->trees[side].window, lead, ", "))
			put_char(differ->out, '\n');
	}
	if (windows_shared_notes(slow, slow) &&
	    !windows_shared_notes(slow, differ->trees[SIDE_TYPICAL].window))
		put_str(differ->out,
			"  they have no note in common, and may be different kinds of work\n");
}

/* The time that the probes took is in no cause. */
static void put_probes(const struct differ *differ)
{
	s64 ns = differ->trees[SIDE_SLOW].probe_ns - differ->trees[SIDE_TYPICAL].probe_ns;
	char text[2 + NUMBER_SIZE] = { '~', ns < 0 ? '-' : '+' };
	struct writer *out = differ->out;

	if (llabs(ns) <= llabs(extra_ns(differ)) / 100)
		return;
	put_style(out, STYLE_DIM);
	put_right(out, text + !differ->comparison.period_ns,
		  print_cost(text + 2, differ->clock, llabs(ns)), COST_WIDTH + 1);
	put_format(out, " %4.0f%%  [ptsnap's own probes, and no part of the program]",
		   100.0 * ns / (extra_ns(differ) ?: 1));
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

/* Writes the calls below @top down to @bottom. */
static void put_path(const struct differ *differ, const char *lead, u32 top, u32 bottom)
{
	const struct outline_entry *entries = differ->comparison.outline.entries.at;
	u32 first_depth = top ? entries[top].depth + 1 : 0, shown[PATH_SHOWN_MAX], len = 0;

	if (top == bottom)
		return;
	for (u32 at = bottom; at != top; at = entries[at].parent)
		if (len < PATH_SHOWN_MAX / 2 ||
		    entries[at].depth < first_depth + PATH_SHOWN_MAX / 2)
			shown[len++] = at;
	put_spaces(differ->out, DETAIL_INDENT);
	put_str(differ->out, lead);
	for (u32 above = top; len--; above = shown[len]) {
		if (above != top)
			put_str(differ->out,
				entries[shown[len]].parent == above ? " > " : " > … > ");
		put_marked_label(differ->out, entries[shown[len]].label);
	}
	put_char(differ->out, '\n');
}

static void put_counts(struct writer *out, u64 slow, const char *what, u64 typical)
{
	put_grouped(out, slow);
	put_format(out, " %s%s instead of ", what, slow == 1 ? "" : "s");
	put_grouped(out, typical);
}

static bool is_inlined(const struct differ *differ, u32 entry)
{
	const struct function *function = differ->comparison.functions.at[entry];

	return function && function->is_inlined;
}

static void put_reason(const struct differ *differ, const struct cause *cause)
{
	struct path_cost typical = comparison_cost(&differ->comparison, cause->entry, SIDE_TYPICAL);
	struct path_cost slow = comparison_cost(&differ->comparison, cause->entry, SIDE_SLOW);
	bool is_call = differ->comparison.functions.at[cause->entry];
	struct writer *out = differ->out;

	if (cause->kind == CAUSE_REST) {
		put_char(out, '~');
		put_cost(out, differ->clock, cause->typical_ns + cause->extra_ns);
		put_str(out, " instead of ~");
		put_cost(out, differ->clock, cause->typical_ns);
	} else if (cause->kind == CAUSE_ONE_SIDED) {
		put_format(out, "%sonly in window %" PRIu64, cause->estimated ? "seen " : "",
			   differ->numbers[slow.count ? SIDE_SLOW : SIDE_TYPICAL]);
		if (slow.count + typical.count > 1 && !cause->estimated &&
		    !is_inlined(differ, cause->entry)) {
			put_str(out, ", x ");
			put_grouped(out, slow.count + typical.count);
		}
	} else if (cause->kind == CAUSE_COUNT) {
		put_counts(out, slow.count, is_call ? "call" : "time", typical.count);
	} else if (slow.self_insns != typical.self_insns) {
		put_str(out, "its own code, ");
		put_counts(out, slow.self_insns, "instruction", typical.self_insns);
	} else {
		put_str(out, is_call ? "as many instructions, but " : "");
		put_cost(out, differ->clock, slow.self_ns);
		put_str(out, " instead of ");
		put_cost(out, differ->clock, typical.self_ns);
	}
}

static int put_cause(struct differ *differ, const struct cause *cause, bool first)
{
	struct waker_printer wakers = { differ->out, &differ->comparison.labels, differ->clock,
					&differ->report->selection.shape };
	const struct outline_entry *entry = &differ->comparison.outline.entries.at[cause->entry];
	char text[2 + NUMBER_SIZE] = { '~', cause->extra_ns < 0 ? '-' : '+' };
	struct writer *out = differ->out;

	put_style(out, first ? STYLE_HOT : STYLE_PLAIN);
	put_right(out, text + !cause->estimated,
		  print_cost(text + 2, differ->clock, llabs(cause->extra_ns)), COST_WIDTH + 1);
	put_format(out, " %4.0f%%  ", 100.0 * cause->extra_ns / (extra_ns(differ) ?: 1));
	put_marked_label(out, entry->label);
	put_str(out, ": ");
	put_reason(differ, cause);
	put_char(out, '\n');

	bool is_longer = cause->extra_ns > 0 && differ->clock != CLOCK_INSTRUCTIONS;
	/* The waits under a cause that has only its own time are causes themselves. */
	struct waker_chain chain = { &differ->comparison.outline, cause->entry,
				     cause->kind < CAUSE_SELF,
				     is_longer ? (u64)cause->extra_ns / 2 : UINT64_MAX,
				     DETAIL_INDENT + 2 };
	/* Another thread's work is the true cause, and comes first. */
	int err = put_waker_chain(&wakers, chain, true);

	put_style(out, STYLE_DIM);
	put_path(differ, "  under ", 0, entry->parent);
	put_path(differ, "  mostly in ", cause->entry,
		 comparison_hot_spot(&differ->comparison, cause));
	err = err ?: put_waker_chain(&wakers, chain, false);
	put_style(out, STYLE_PLAIN);
	return err;
}

/* The causes that go the way of the whole difference, by size. NULL after the last that matters. */
static const struct cause *ranked_cause(const struct differ *differ, size_t rank)
{
	size_t len = differ->comparison.causes.len;
	s64 sign = extra_ns(differ) < 0 ? -1 : 1;

	if (rank >= MIN(len, CAUSES_MAX))
		return NULL;

	const struct cause *cause = &differ->comparison.causes.at[sign < 0 ? len - 1 - rank : rank];

	bool must_matter = rank || differ->comparison.period_ns;

	return sign * cause->extra_ns > (must_matter ? sign * extra_ns(differ) / 100 : 0) ? cause :
											    NULL;
}

static void put_place(const struct differ *differ, enum side side, u64 vaddr)
{
	const struct tree *tree = &differ->trees[side];
	struct location location;

	location_at(tree->thread, tree->start_ns, vaddr, &location);
	if (location.len || location.name)
		put_location(differ->out, &location);
	else
		put_address(differ->out, vaddr);
}

static void put_branch(const struct differ *differ, const struct parting *parting)
{
	struct writer *out = differ->out;

	put_name(out, parting->function->name);
	put_str(out, " at ");
	put_style(out, STYLE_BOLD);
	put_place(differ, SIDE_SLOW, parting->ways[SIDE_SLOW].from_vaddr);
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
	for (enum side side = 0; side < SIDES; side++) {
		put_format(out, "  window %" PRIu64 " goes to ", differ->numbers[side]);
		put_place(differ, side, parting->ways[side].to_vaddr);
		put_char(out, '\n');
	}
}

static void put_first_parting(const struct differ *differ, const struct parting *parting)
{
	struct writer *out = differ->out;

	if (parting->kind == PARTING_AT_START) {
		put_str(out, "the two windows start in different functions\n");
		return;
	}
	put_str(out, parting->kind == PARTING_BRANCH ? "the paths part after " :
						       "the paths are the same for ");
	put_grouped(out, parting->insns);
	put_str(out, parting->insns == 1 ? " instruction" : " instructions");
	if (parting->kind == PARTING_BRANCH) {
		put_str(out, ", in ");
		put_branch(differ, parting);
	} else {
		put_str(out, parting->kind == PARTING_NONE ?
				     ", to the end of the shorter\n" :
				     "; the rest has a gap, or is too long to compare\n");
	}
}

/* The first branch may be harmless, so this also looks in the function nearest the main cause. */
static int put_partings(const struct differ *differ)
{
	const struct comparison *comparison = &differ->comparison;
	const struct cause *cause = ranked_cause(differ, 0);
	struct parting first, near;

	int err = parting_find(differ->report, differ->numbers, NULL, &first);
	if (err)
		return err;

	put_char(differ->out, '\n');
	put_first_parting(differ, &first);
	if (!cause || first.kind != PARTING_BRANCH)
		return 0;

	const struct outline_entry *entries = comparison->outline.entries.at;
	u32 entry = cause->kind == CAUSE_SELF ? cause->entry : entries[cause->entry].parent;

	while (is_inlined(differ, entry))
		entry = entries[entry].parent;

	const struct function *decider = comparison->functions.at[entry];

	if (!decider || decider == first.function)
		return 0;
	err = parting_find(differ->report, differ->numbers, decider, &near);
	if (!err && near.kind == PARTING_BRANCH) {
		put_str(differ->out, "nearest to the main cause, they part in ");
		put_branch(differ, &near);
	}
	return err;
}

int report_diff(const struct report *report, u64 typical, u64 slow)
{
	SCOPED(differ_fini)
	struct differ differ = { .report = report,
				 .out = report->out,
				 .clock = report->selection.by_instructions ?
						  CLOCK_INSTRUCTIONS :
						  fidelity_of(report->trace).clock,
				 .numbers = { typical, slow },
				 .shape = report->selection.shape };
	int err = load_both(&differ);

	differ.shape.inlines_of = differ.to_open;
	if (!err && differ.to_open)
		err = load_both(&differ);
	if (err)
		return err;

	put_summary(&differ);
	put_both_notes(&differ);
	for (size_t rank = 0; !err && ranked_cause(&differ, rank); rank++)
		err = put_cause(&differ, ranked_cause(&differ, rank), rank == 0);
	if (err)
		return err;
	put_probes(&differ);
	if (!differ.comparison.period_ns)
		err = put_partings(&differ);
	else if (!ranked_cause(&differ, 0))
		put_str(differ.out,
			"no cause stands out from the noise of sampling; a higher --rate "
			"or --tracer=pt sees more\n");
	for (enum side side = 0; side < SIDES; side++)
		if (differ.trees[side].gaps)
			put_format(differ.out,
				   "note: window %" PRIu64 " has gaps, so calls may be missing\n",
				   differ.numbers[side]);
	if (!report->selection.by_instructions)
		put_clock_note(differ.out, fidelity_of(report->trace));
	return err;
}
