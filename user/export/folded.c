// SPDX-License-Identifier: GPL-2.0-only
/* Exports folded stacks: a line for each call path, with the nanoseconds spent at its end. */
#include "analysis/outline.h"
#include "export/export.h"
#include "report/clock.h"

struct exporter {
	const struct report *report;
	struct node_filter filter;
	struct labels labels;
	struct outline outline;
	VEC(const struct label *) path;
	struct fidelity fidelity;
	u32 deepest;
};

static void exporter_fini(struct exporter *exporter)
{
	outline_fini(&exporter->outline);
	labels_fini(&exporter->labels);
	vec_fini(&exporter->path);
}

static int add_tree(void *context, const struct tree *tree)
{
	struct exporter *exporter = context;

	return outline_add(&exporter->outline, tree);
}

static int add_trace(void *context, const struct report *report)
{
	struct exporter *exporter = context;
	struct selection selection = report->selection;

	selection.adds_up = selection.condenses = true;
	fidelity_lower(&exporter->fidelity, report->trace);
	labels_next_trace(&exporter->labels);
	outline_clear_waits(&exporter->outline);
	return flow_trees(report->trace, &selection, add_tree, exporter);
}

static bool is_exported(const struct exporter *exporter, const struct outline_entry *entry)
{
	return node_filter_passes(&exporter->filter, entry->label->kind, entry->depth,
				  entry->total_ns);
}

/* The time of the children that are left out goes to their parent. */
static u64 weight_of(const struct exporter *exporter, const struct outline_entry *entry)
{
	const struct outline_entry *entries = exporter->outline.entries.at;
	u64 ns = entry->total_ns;

	for (u32 child = entry->first_child; child; child = entries[child].next)
		if (is_exported(exporter, &entries[child]))
			ns -= MIN(ns, entries[child].total_ns);
	return ns;
}

static int put_stack(struct exporter *exporter, const struct outline_entry *entry)
{
	struct writer *out = exporter->report->out;
	u64 weight = weight_of(exporter, entry);

	exporter->path.len = entry->depth;
	if (vec_push(&exporter->path, entry->label))
		return -ENOMEM;
	/* A gap has a line even if it took no time. */
	if (!weight && entry->label->kind != NODE_GAP)
		return 0;
	vec_for_each(label, &exporter->path) {
		put_label(out, *label);
		put_char(out, label == &exporter->path.at[entry->depth] ? ' ' : ';');
	}
	put_decimal(out, weight);
	put_char(out, '\n');
	return out->err;
}

int report_folded(const struct report *report, const struct node_filter *filter)
{
	SCOPED(exporter_fini)
	struct exporter exporter = {
		.report = report,
		.filter = *filter,
		.labels = { .escaping = ESCAPE_FOLDED, .merges_names = true },
		.fidelity = fidelity_of(report->trace),
		.outline = { .mode = OUTLINE_PATHS, .labels = &exporter.labels },
	};
	const struct outline *outline = &exporter.outline;
	bool default_depth = filter->max_depth == ALL_NODES.max_depth;

	if (default_depth)
		exporter.filter.max_depth = STACK_DEPTH_MAX;

	int err = report_each(report, add_trace, &exporter);
	if (err || !outline->entries.len)
		return err;

	for (u32 at = outline_next(outline, 0, true); at && !err;) {
		const struct outline_entry *entry = &outline->entries.at[at];
		bool exported = is_exported(&exporter, entry);

		exporter.deepest = MAX(exporter.deepest, entry->depth);
		err = exported ? put_stack(&exporter, entry) : 0;
		at = outline_next(outline, at, exported);
	}
	if (!err)
		diag_clock_note(exporter.fidelity);
	if (!err && default_depth && exporter.deepest > STACK_DEPTH_MAX)
		diag_depth_cut();
	return err;
}
