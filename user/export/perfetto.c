// SPDX-License-Identifier: GPL-2.0-only
/* Exports call trees as a timeline for Perfetto: a slice for each window, and one for each node. */
#include <stdio.h>

#include "base/diag.h"
#include "base/names.h"
#include "base/wall_time.h"
#include "export/export.h"
#include "export/timeline.h"
#include "report/call.h"
#include "report/clock.h"
#include "report/event.h"
#include "report/heading.h"
#include "report/waker.h"

#define NAME_SIZE 96
/* One level is left for the window's own slice, and one for a gap or a wake in the deepest. */
#define DEPTH_MAX (TIMELINE_LEVELS_MAX - 3)
/* Beyond about this many, a browser runs out of memory. */
#define LOADABLE_SLICES 5000000

/* A waker whose story is still to be drawn. */
struct pending_waker {
	const struct trace_waker *waker;
	u64 flow;
};

struct exporter {
	const struct report *report; /* of the trace at hand */
	struct names hosts;
	const struct node_filter *filter;
	struct labels labels;
	struct timeline timeline;
	struct fidelity fidelity;
	u64 slices, too_deep, flows;
	VEC(struct pending_waker) wakers;
};

static void exporter_fini(struct exporter *exporter)
{
	vec_fini(&exporter->wakers);
	names_fini(&exporter->hosts);
	timeline_fini(&exporter->timeline);
	labels_fini(&exporter->labels);
}

static void add_call(struct timeline *timeline, struct call call)
{
	char name[NAME_SIZE];

	for (size_t i = 0; i < call.args_len; i++) {
		snprintf(name, sizeof(name), "arg%zu", i);
		timeline_add_address(timeline, name, call.args[i]);
	}
	if (call.retval)
		timeline_add_address(timeline, "retval", *call.retval);
	for (struct value value; call_next_value(&call, &value);) {
		snprintf(name, sizeof(name), "value_%s", value.name);
		if (value.text)
			timeline_add_text(timeline, name, value.text);
	}
}

static void add_window_values(struct exporter *exporter, const struct trace_window *window)
{
	struct timeline *timeline = &exporter->timeline;
	struct trace_caller callers[CALLERS_MAX];
	size_t len = trace_window_callers(window, callers, CALLERS_MAX);
	struct values rest = window->values;
	char name[NAME_SIZE];

	add_call(timeline, call_of_window(window));
	for (struct value note; values_next(&rest, VALUE_NOTE, &note);) {
		snprintf(name, sizeof(name), "note_%s", note.name);
		timeline_add_text(timeline, name, note.text);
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
	timeline_add_text(timeline, "tracer", tracer_name(exporter->report->trace->format));
	timeline_add_number(timeline, tree->sampled ? "samples" : "instructions", tree->insns);
	timeline_add_number(timeline, "gaps", tree->gaps);
	timeline_add_text(timeline, "clock",
			  clock_name(fidelity_of(exporter->report->trace).clock));
	if (window->note.unix_ns) {
		char time[WALL_TIME_SIZE];

		timeline_add_text(timeline, "time", wall_time_text(time, window->note.unix_ns));
		timeline_add_text(timeline, "host", exporter->report->trace->host);
	}
	if (exporter->report->more_len)
		timeline_add_text(timeline, "capture", exporter->report->trace->file->name);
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

static void add_waker_fields(struct timeline *timeline, const struct node *node)
{
	const struct trace_waker *waker = waker_of(node);
	char name[WAKER_NAME_SIZE];

	if (waker)
		timeline_add_text(timeline,
				  waker->note.kind == WAKER_PREEMPTOR ? "preempted_by" : "woken_by",
				  waker_name(name, &waker->note));
	if (runnable_ns_of(node) != RUNNABLE_UNKNOWN)
		timeline_add_number(timeline, "runnable_ns", runnable_ns_of(node));
}

/* Adds a slice for the part of the wait @node after the wake, at which the waker's arrow ends. */
static int put_runnable(struct exporter *exporter, const struct node *node)
{
	struct pending_waker pending = { node->waker, ++exporter->flows };
	struct timeline *timeline = &exporter->timeline;

	/* Perfetto joins slices in order of time, so this one must come after the waker's. */
	timeline_begin_named(timeline,
			     MIN(MAX(node->waker->note.woke_ns + 1, node->start_ns), node->end_ns),
			     "runnable", "[runnable]");
	timeline_add_flow(timeline, pending.flow, true);
	timeline_commit(timeline);
	timeline_end(timeline, node->end_ns);
	return vec_push(&exporter->wakers, pending);
}

/* An event is a slice of no duration: Perfetto would nest two instant events of the same time. */
static int begin_node(struct exporter *exporter, const struct tree *tree, const struct node *node,
		      u64 flow)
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
	if (node_is_inlined(node))
		timeline_add_number(timeline, "inlined", 1);
	if (node->flags & NODE_GUESSED)
		timeline_add_number(timeline, "guessed", 1);
	if (node->flags & NODE_UNWOUND)
		timeline_add_number(timeline, "unwound", 1);
	if (tree_watched_of(tree, node))
		add_call(timeline, call_of_watched(tree_watched_of(tree, node)));
	if (node->kind == NODE_OFF_CPU)
		add_waker_fields(timeline, node);
	if (flow)
		timeline_add_flow(timeline, flow, false);
	timeline_commit(timeline);
	exporter->slices++;
	return node->kind == NODE_OFF_CPU && node->waker && node->waker->note.kind == WAKER_THREAD ?
		       put_runnable(exporter, node) :
		       0;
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

/* Puts @root, with @flow unless that is 0, and its descendants. */
static int put_root(struct exporter *exporter, const struct tree *tree, const struct node *root,
		    u64 flow)
{
	u64 ends_ns[TIMELINE_LEVELS_MAX];
	u32 open = 0;

	for (const struct node *node = root; node < root + root->size;) {
		if (!is_exported(exporter, node)) {
			node += node->size;
			continue;
		}
		while (open > node->depth)
			timeline_end(&exporter->timeline, ends_ns[--open]);
		if (begin_node(exporter, tree, node, node == root ? flow : 0))
			return -ENOMEM;
		ends_ns[open++] = node->end_ns;
		node++;
	}
	while (open)
		timeline_end(&exporter->timeline, ends_ns[--open]);
	return 0;
}

static int choose_track(struct exporter *exporter, const struct note_window *thread, u64 start_ns,
			u64 end_ns)
{
	return timeline_choose_track(&exporter->timeline, &(struct tree){ .pid = thread->pid,
									  .tid = thread->tid,
									  .comm = thread->comm,
									  .start_ns = start_ns,
									  .end_ns = end_ns });
}

/* A request's calls on other threads go on the tracks of those, and arrows join them all. */
static int put_nodes(void *context, const struct tree *tree)
{
	struct exporter *exporter = context;
	u64 track = exporter->timeline.track, busy_until_ns = 0;
	u64 flow = tree->calls_len > 1 ? ++exporter->flows : 0;
	int err = 0;

	for (size_t i = 0; !err && i < tree->nodes_len; i += tree->nodes[i].size) {
		const struct node *root = &tree->nodes[i];
		const struct trace_window *call =
			tree->calls_len ? tree_window_of(tree, root) : NULL;

		if (call && (call->note.tid != tree->tid || root->start_ns < busy_until_ns))
			err = choose_track(exporter, &call->note, root->start_ns, root->end_ns);
		else
			busy_until_ns = root->end_ns;
		err = err ?: put_root(exporter, tree, root, root->kind == NODE_CALL ? flow : 0);
		exporter->timeline.track = track;
	}
	return err;
}

/* A slice for the whole wait holds what the waker did, and ends with the start of the arrow. */
static int put_waker(struct exporter *exporter, struct pending_waker pending, u64 number)
{
	const struct note_window *story = &pending.waker->story.note;
	struct timeline *timeline = &exporter->timeline;
	char title[64];

	if (choose_track(exporter, story, story->start_ns, story->end_ns))
		return -ENOMEM;
	snprintf(title, sizeof(title), "[window %" PRIu64 " waits]", number);
	timeline_begin_named(timeline, story->start_ns, "waker", title);
	timeline_commit(timeline);

	int err =
		flow_story(pending.waker, &exporter->report->selection.shape, put_nodes, exporter);

	timeline_begin_named(timeline, story->end_ns, "waker", "[wakes]");
	timeline_add_flow(timeline, pending.flow, false);
	timeline_commit(timeline);
	timeline_end(timeline, story->end_ns);
	timeline_end(timeline, story->end_ns);
	return err;
}

static int put_tree(void *context, const struct tree *tree)
{
	struct exporter *exporter = context;

	if (exporter->report->more_len && tree->window->note.unix_ns)
		exporter->timeline.shift_ns =
			tree->window->note.unix_ns - tree->window->note.start_ns;
	if (timeline_choose_track(&exporter->timeline, tree) ||
	    (tree->window && begin_window(exporter, tree)) || put_nodes(exporter, tree))
		return -ENOMEM;
	if (!tree->window)
		return timeline_error(&exporter->timeline);
	timeline_end(&exporter->timeline, tree->end_ns);
	for (size_t i = 0; i < exporter->wakers.len; i++)
		if (put_waker(exporter, exporter->wakers.at[i], tree->window->note.number))
			return -ENOMEM;
	exporter->wakers.len = 0;
	return timeline_error(&exporter->timeline);
}

/* Several captures share only the wall clock. */
static int put_trace(void *context, const struct report *report)
{
	struct exporter *exporter = context;
	const struct name *host = names_get(&exporter->hosts, report->trace->host);

	if (!host)
		return -ENOMEM;
	if (host->index == TIMELINE_HOSTS_MAX) {
		diag("a timeline holds %d hosts at most", TIMELINE_HOSTS_MAX);
		diag_hint("name fewer captures, or find the ones that matter with --table");
		return -E2BIG;
	}
	exporter->report = report;
	exporter->timeline.shift_ns = 0;
	exporter->timeline.host = report->more_len ? host : NULL;
	fidelity_lower(&exporter->fidelity, report->trace);
	labels_next_trace(&exporter->labels);
	return flow_trees(report->trace, &report->selection, put_tree, exporter);
}

int report_perfetto(const struct report *report, const struct node_filter *filter)
{
	SCOPED(exporter_fini)
	struct exporter exporter = { .fidelity = fidelity_of(report->trace),
				     .filter = filter,
				     .labels = { .escaping = ESCAPE_TEXT, .merges_names = true },
				     .timeline = { .out = report->out } };

	int err = report_each(report, put_trace, &exporter);
	if (err)
		return err;

	diag_clock_note(exporter.fidelity);
	if (exporter.too_deep)
		diag("left out %" PRIu64 " calls below depth %d, which Perfetto cannot hold",
		     exporter.too_deep, DEPTH_MAX);
	if (exporter.slices > LOADABLE_SLICES) {
		diag("%" PRIu64 " slices may be too many for a browser", exporter.slices);
		diag_hint("export less, with --min-duration, --depth, --window or --time");
	}
	return 0;
}
