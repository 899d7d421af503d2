// SPDX-License-Identifier: GPL-2.0-only
/* Exports call trees as a timeline for Perfetto: a slice for each window, and one for each node. */
#include <stdio.h>

#include "base/diag.h"
#include "export/export.h"
#include "export/timeline.h"
#include "report/clock.h"
#include "report/event.h"
#include "report/heading.h"

/* One level is left for the window's own slice, and one for a gap in the deepest call. */
#define DEPTH_MAX (TIMELINE_LEVELS_MAX - 3)
/* Beyond about this many, a browser runs out of memory. */
#define LOADABLE_SLICES 5000000

struct exporter {
	const struct report *report;
	const struct node_filter *filter;
	struct labels labels;
	struct timeline timeline;
	enum trace_clock clock;
	u64 slices, too_deep;
};

static void exporter_fini(struct exporter *exporter)
{
	timeline_fini(&exporter->timeline);
	labels_fini(&exporter->labels);
}

static void add_window_values(struct exporter *exporter, const struct trace_window *window)
{
	struct timeline *timeline = &exporter->timeline;
	struct trace_caller callers[CALLERS_MAX];
	size_t len = trace_window_callers(window, callers, CALLERS_MAX);
	char name[64];

	for (size_t i = 0; i < MIN(window->note.args_len, ARRAY_SIZE(window->note.args)); i++) {
		snprintf(name, sizeof(name), "arg%zu", i);
		timeline_add_address(timeline, name, window->note.args[i]);
	}
	if (window->note.flags & WINDOW_HAS_RETVAL)
		timeline_add_address(timeline, "retval", window->note.retval);
	for (size_t i = 0; i < window->note.values_len; i++) {
		snprintf(name, sizeof(name), "note_%s", window->values[i].name);
		timeline_add_text(timeline, name, window->values[i].text);
	}
	for (size_t i = 0; i < len; i++) {
		snprintf(name, sizeof(name), "caller%zu", i);
		timeline_add_text(timeline, name, callers[i].function->name);
	}
}

static int begin_window(struct exporter *exporter, const struct tree *tree)
{
	struct timeline *timeline = &exporter->timeline;
	const struct trace_window *window = tree->window;
	char *title;

	if (asprintf(&title, "window %" PRIu64 ": %s", window->note.number, window->name) < 0)
		return -ENOMEM;
	timeline_begin_named(timeline, tree->start_ns, "window", title);
	free(title);
	timeline_add_number(timeline, "window", window->note.number);
	timeline_add_text(timeline, "end", window_end_name(tree->end));
	timeline_add_text(timeline, "tracer", tracer_name(exporter->report->trace));
	timeline_add_number(timeline, tree->sampled ? "samples" : "instructions", tree->insns);
	timeline_add_number(timeline, "gaps", tree->gaps);
	timeline_add_text(timeline, "clock", clock_name(exporter->clock));
	add_window_values(exporter, window);
	timeline_commit(timeline);
	return 0;
}

static void add_event_fields(struct timeline *timeline, const struct tree *tree,
			     const struct node *node)
{
	struct event_fields fields;

	event_fields_of_node(tree, node, &fields);
	for (const struct event_field *field = fields.at; field < fields.at + fields.len; field++) {
		if (field->text)
			timeline_add_text(timeline, field->name, field->text);
		else if (field->hex)
			timeline_add_address(timeline, field->name, field->number);
		else
			timeline_add_number(timeline, field->name, field->number);
	}
}

static const char *category_of(const struct node *node)
{
	if (node->kind != NODE_CALL)
		return node_kind_name(node->kind);
	return node->flags & NODE_ESTIMATED ? "estimated" : NULL;
}

/* An event is a slice of no duration: Perfetto would nest two instant events of the same time. */
static int begin_node(struct exporter *exporter, const struct tree *tree, const struct node *node)
{
	const struct label *label = label_of(&exporter->labels, tree, node);
	struct timeline *timeline = &exporter->timeline;

	if (!label)
		return -ENOMEM;
	timeline_begin(timeline, node->start_ns, category_of(node), label);
	if (node->kind == NODE_EVENT)
		add_event_fields(timeline, tree, node);
	if (node->flags & NODE_ESTIMATED) {
		timeline_add_number(timeline, "estimated", 1);
		timeline_add_number(timeline, "samples", node->samples);
	}
	if (node->flags & NODE_GUESSED)
		timeline_add_number(timeline, "guessed", 1);
	if (node->flags & NODE_UNWOUND)
		timeline_add_number(timeline, "unwound", 1);
	timeline_commit(timeline);
	exporter->slices++;
	return 0;
}

static bool is_exported(struct exporter *exporter, const struct node *node)
{
	if (!node_is_shown(exporter->filter, node))
		return false;
	if (node->depth <= DEPTH_MAX || (node->kind == NODE_GAP && node->depth == DEPTH_MAX + 1))
		return true;
	exporter->too_deep += node->size;
	return false;
}

static int put_nodes(struct exporter *exporter, const struct tree *tree)
{
	u64 ends_ns[TIMELINE_LEVELS_MAX] = { 0 };
	u32 open = 0;

	for (size_t i = 0; i < tree->nodes_len;) {
		const struct node *node = &tree->nodes[i];

		if (!is_exported(exporter, node)) {
			i += node->size;
			continue;
		}
		while (open > node->depth)
			timeline_end(&exporter->timeline, ends_ns[--open]);
		if (begin_node(exporter, tree, node))
			return -ENOMEM;
		ends_ns[open++] = node->end_ns;
		i++;
	}
	while (open)
		timeline_end(&exporter->timeline, ends_ns[--open]);
	return 0;
}

static int put_tree(void *context, const struct tree *tree)
{
	struct exporter *exporter = context;

	exporter->clock = clock_of(exporter->report->trace, tree->resolution_ns);
	if (timeline_choose_track(&exporter->timeline, tree) ||
	    (tree->window && begin_window(exporter, tree)) || put_nodes(exporter, tree))
		return -ENOMEM;
	if (tree->window)
		timeline_end(&exporter->timeline, tree->end_ns);
	return timeline_error(&exporter->timeline);
}

int report_perfetto(const struct report *report, const struct node_filter *filter)
{
	SCOPED(exporter_fini)
	struct exporter exporter = { .report = report,
				     .filter = filter,
				     .labels = { .escaping = ESCAPE_TEXT },
				     .timeline = { .out = report->out } };

	int err = flow_trees(report->trace, &report->selection, put_tree, &exporter);
	if (err)
		return err;

	diag_clock_note(report->trace, exporter.clock);
	if (exporter.too_deep)
		diag("left out %" PRIu64 " calls below depth %d, which Perfetto cannot hold",
		     exporter.too_deep, DEPTH_MAX);
	if (exporter.slices > LOADABLE_SLICES) {
		diag("%" PRIu64 " slices may be too many for a browser", exporter.slices);
		diag_hint("export less, with --min-duration, --depth, --window or --time");
	}
	return 0;
}
