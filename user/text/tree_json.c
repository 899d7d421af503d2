// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints call trees as JSON, one a line. `calls` nests the functions and whatever they ran inside,
 * such as a signal. Nodes with no function inside are listed apart, in `events`, so that a reader
 * who counts calls is not surprised by an interrupt.
 */
#include "report/call.h"
#include "report/clock.h"
#include "report/event.h"
#include "report/heading.h"
#include "report/labels.h"
#include "report/location.h"
#include "report/waker.h"
#include "text/text.h"

typedef VEC(const struct node *) node_vec;

struct printer {
	const struct report *report;
	const struct show_options *options;
	struct labels labels;
	const struct trace_window *searched; /* the window that `first_error` is of */
	const struct trace_watched *first_error;
};

static void printer_fini(struct printer *printer)
{
	labels_fini(&printer->labels);
}

static void node_vec_fini(node_vec *nodes)
{
	vec_fini(nodes);
}

static void put_callers(struct writer *out, const struct trace_window *window)
{
	struct trace_caller callers[CALLERS_MAX];
	size_t len =
		window->note.callers_len ? trace_window_callers(window, callers, CALLERS_MAX) : 0;

	put_str(out, ", \"callers\": [");
	for (size_t i = 0; i < len; i++) {
		put_str(out, i ? ", " : "");
		put_json_string(out, callers[i].function->name);
	}
	put_char(out, ']');
}

static void put_thread_fields(struct writer *out, u32 pid, u32 tid, const char *comm)
{
	put_str(out, ", \"pid\": ");
	put_id(out, pid);
	put_str(out, ", \"tid\": ");
	put_id(out, tid);
	put_str(out, ", \"comm\": ");
	put_json_string(out, comm);
}

static void put_window_fields(struct writer *out, const struct tree *tree)
{
	const struct trace_window *window = tree->window;
	struct values rest = window->values;
	const char *comma = "";

	put_call_json(out, call_of_window(window));
	put_str(out, ", \"end\": ");
	put_json_string(out, window_end_name(tree->end));
	if (window->note.start == START_LOOK_BACK)
		put_json_number(out, "trigger_ns", window->note.trigger_ns);
	if (window->note.call_ns)
		put_json_number(out, "call_ns", window->note.call_ns);
	if (tree->end_is_unsure)
		put_str(out, ", \"unsure_end\": true");
	if (window->note.flags & WINDOW_AMBIGUOUS)
		put_str(out, ", \"ambiguous\": true");
	if (window->note.is_typical)
		put_str(out, ", \"typical\": true");
	if (window_unwatched(window))
		put_json_number(out, "unwatched", window_unwatched(window));
	put_str(out, ", \"notes\": {");
	for (struct value note; values_next(&rest, VALUE_NOTE, &note); comma = ", ") {
		put_str(out, comma);
		put_json_string(out, note.name);
		put_str(out, ": ");
		put_json_string(out, note.text);
	}
	put_char(out, '}');
	put_callers(out, window);
}

static void put_tree_fields(struct writer *out, struct trace *trace, const struct tree *tree)
{
	put_str(out, "{\"window\": ");
	if (tree->window)
		put_decimal(out, tree->window->note.number);
	else
		put_str(out, "null");
	put_str(out, ", \"name\": ");
	put_json_string(out, tree->window ? tree->window->name : tree->comm);
	put_thread_fields(out, tree->pid, tree->tid, tree->comm);
	put_json_number(out, "start_ns", tree->start_ns);
	put_json_number(out, "duration_ns", tree->end_ns - tree->start_ns);
	put_str(out, ", ");
	put_work_json(out, tree->sampled, tree->insns);
	put_json_number(out, "gaps", tree->gaps);
	put_clock_json(out, fidelity_of(trace));
	put_json_known(out, "unix_ns", tree->window ? tree->window->note.unix_ns : 0,
		       tree->window && tree->window->note.unix_ns);
	put_json_text(out, "host", *trace->host ? trace->host : NULL);
	if (tree->window)
		put_window_fields(out, tree);
	else
		put_str(out,
			", \"args\": [], \"retval\": null, \"values\": {}, \"end\": null, \"notes\": {}, "
			"\"callers\": []");
}

static void put_flags(struct writer *out, u8 flags)
{
	if (flags & NODE_ESTIMATED)
		put_str(out, ", \"estimated\": true");
	if (flags & NODE_UNVERIFIED)
		put_str(out, ", \"unverified\": true");
	if (flags & NODE_GUESSED)
		put_str(out, ", \"guessed\": true");
	if (flags & NODE_TAIL_CALL)
		put_str(out, ", \"tail_call\": true");
	if (flags & NODE_UNWOUND)
		put_str(out, ", \"unwound\": true");
	if (flags & NODE_CONTINUED)
		put_str(out, ", \"continued\": true");
	if (flags & NODE_CONTINUES)
		put_str(out, ", \"continues\": true");
}

static void put_watched(struct printer *printer, const struct tree *tree, const struct node *node)
{
	const struct trace_watched *watched = tree_watched_of(tree, node);
	const struct trace_window *window = tree_window_of(tree, node);
	struct writer *out = printer->report->out;

	if (!watched)
		return;
	if (printer->searched != window)
		printer->first_error = window_first_error(printer->searched = window);
	put_call_json(out, call_of_watched(watched));
	if (watched == printer->first_error)
		put_str(out, ", \"first_error\": true");
}

/* Leaves the node's object open. */
static int put_node_fields(struct printer *printer, const struct tree *tree,
			   const struct node *node)
{
	const struct label *label = label_of(&printer->labels, tree, node);
	struct writer *out = printer->report->out;

	if (!label)
		return -ENOMEM;
	put_str(out, "{\"name\": \"");
	put_label(out, label);
	put_char(out, '"');
	put_json_number(out, "start_ns", node->start_ns);
	put_json_number(out, "duration_ns", node->end_ns - node->start_ns);
	put_str(out, ", ");
	put_work_json(out, tree->sampled, node->insns);
	if (node->kind != NODE_CALL) {
		put_str(out, ", \"kind\": ");
		put_json_string(out, node_kind_name(node->kind));
	}
	put_flags(out, node->flags);
	if (node_is_inlined(node))
		put_str(out, ", \"inlined\": true");
	if (tree->calls_len && !node->depth && node->kind == NODE_CALL) {
		const struct trace_window *call = tree_window_of(tree, node);

		put_thread_fields(out, call->note.pid, call->note.tid, call->note.comm);
		if (tree_call_of(tree, node))
			put_call_json(out, call_of_window(call));
	}
	if (unlikely(node->kind == NODE_CALL && node->detail))
		put_watched(printer, tree, node);
	if (printer->options->source) {
		struct location location;

		location_of_node(tree, node, &location);
		put_str(out, ", \"source\": ");
		put_location_json(out, &location);
	}
	return 0;
}

static bool holds_call(const struct node *node)
{
	for (const struct node *inner = node; inner < node + node->size; inner++)
		if (inner->kind == NODE_CALL)
			return true;
	return false;
}

/* Closes nodes until @depth of them are open. */
static void close_nodes(struct writer *out, u32 *open, u32 depth)
{
	for (; *open > depth; --*open)
		put_str(out, "]}");
}

/* Adds the roots of the subtrees without calls to @events. */
static int put_calls(struct printer *printer, const struct tree *tree, node_vec *events)
{
	struct writer *out = printer->report->out;
	u32 open = 0;

	put_str(out, ", \"calls\": [");
	for (size_t i = 0; i < tree->nodes_len;) {
		const struct node *node = &tree->nodes[i];
		bool shown = node_is_shown(&printer->options->filter, node);

		if (!shown || !holds_call(node)) {
			if (shown && vec_push(events, node))
				return -ENOMEM;
			i += node->size;
			continue;
		}
		if (open > node->depth) {
			close_nodes(out, &open, node->depth);
			put_str(out, ", ");
		}
		if (put_node_fields(printer, tree, node))
			return -ENOMEM;
		put_str(out, ", \"calls\": [");
		open++;
		i++;
	}
	close_nodes(out, &open, 0);
	put_char(out, ']');
	return 0;
}

static int put_nodes(void *printer, const struct tree *tree);

/* A waker's work is shown whole, as --depth counts from the window's root. */
static int put_waker(struct printer *printer, const struct trace_waker *waker)
{
	const struct show_options *options = printer->options;
	struct show_options whole = *options;
	const struct note_waker *note = &waker->note;
	struct writer *out = printer->report->out;
	int err = 0;

	put_format(out, ", \"%s\": {\"kind\": \"%s\"",
		   note->kind == WAKER_PREEMPTOR ? "preempted_by" : "woken_by",
		   waker_kind_name(note));
	if (waker_device_name(note))
		put_format(out, ", \"name\": \"%s\"", waker_device_name(note));
	if (note->kind == WAKER_THREAD || note->kind == WAKER_PREEMPTOR)
		put_thread_fields(out, note->pid, note->tid, note->comm);
	if (note->goroutine_id)
		put_json_number(out, "goroutine", note->goroutine_id);
	if (note->kind == WAKER_THREAD) {
		put_callers(out, &waker->story);
		whole.filter.max_depth = ALL_NODES.max_depth;
		printer->options = &whole;
		err = waker->story.stretches_len ?
			      flow_story(waker, &printer->report->selection.shape, put_nodes,
					 printer) :
			      put_nodes(printer, &(struct tree){ 0 });
		printer->options = options;
	}
	put_char(out, '}');
	return err;
}

static int put_wait(struct printer *printer, const struct node *node)
{
	struct writer *out = printer->report->out;

	if (runnable_ns_of(node) == RUNNABLE_UNKNOWN)
		put_str(out, ", \"runnable_ns\": null");
	else
		put_json_number(out, "runnable_ns", runnable_ns_of(node));
	return waker_of(node) ? put_waker(printer, waker_of(node)) : 0;
}

static int put_event(struct printer *printer, const struct tree *tree, const struct node *node)
{
	struct writer *out = printer->report->out;
	int err = put_node_fields(printer, tree, node);

	put_json_number(out, "depth", node->depth);
	if (tree->calls_len && node->depth)
		put_json_number(out, "tid", tree_window_of(tree, node)->note.tid);
	if (node->kind == NODE_EVENT) {
		struct event_fields fields;

		event_fields_of_node(tree, node, &fields);
		put_event_fields_json(out, &fields);
	}
	if (!err && node->kind == NODE_OFF_CPU)
		err = put_wait(printer, node);
	put_char(out, '}');
	return err;
}

static int put_events(struct printer *printer, const struct tree *tree, const node_vec *events)
{
	struct writer *out = printer->report->out;
	int err = 0;

	put_str(out, ", \"events\": [");
	vec_for_each(root, events) {
		for (const struct node *node = *root; !err && node < *root + (*root)->size;) {
			bool shown = node_is_shown(&printer->options->filter, node);

			if (shown) {
				put_str(out, node == *events->at ? "" : ", ");
				err = put_event(printer, tree, node);
			}
			node += shown ? 1 : node->size;
		}
	}
	put_char(out, ']');
	return err;
}

static int put_nodes(void *printer, const struct tree *tree)
{
	SCOPED(node_vec_fini) node_vec events = { 0 };

	return put_calls(printer, tree, &events) ?: put_events(printer, tree, &events);
}

static int put_tree(void *context, const struct tree *tree)
{
	struct printer *printer = context;
	struct writer *out = printer->report->out;

	put_tree_fields(out, printer->report->trace, tree);

	int err = put_nodes(printer, tree);

	put_str(out, "}\n");
	return err ?: out->err;
}

int report_tree_json(const struct report *report, const struct show_options *options)
{
	SCOPED(printer_fini)
	struct printer printer = { .report = report,
				   .options = options,
				   .labels = { .escaping = ESCAPE_JSON } };

	return flow_trees(report->trace, &report->selection, put_tree, &printer);
}
