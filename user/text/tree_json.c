// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints call trees as JSON, one a line. `calls` nests the functions and whatever they ran inside,
 * such as a signal. Nodes with no function inside are listed apart, in `events`, so that a reader
 * who counts calls is not surprised by an interrupt.
 */
#include "report/clock.h"
#include "report/event.h"
#include "report/heading.h"
#include "report/labels.h"
#include "report/location.h"
#include "text/text.h"

struct printer {
	const struct report *report;
	const struct show_options *options;
	struct labels labels;
	VEC(const struct node *) events; /* the roots of the subtrees without calls */
};

static void printer_fini(struct printer *printer)
{
	labels_fini(&printer->labels);
	vec_fini(&printer->events);
}

static void put_hex_string(struct writer *out, u64 value)
{
	put_char(out, '"');
	put_address(out, value);
	put_char(out, '"');
}

static void put_window_fields(struct writer *out, const struct tree *tree)
{
	const struct trace_window *window = tree->window;
	struct trace_caller callers[CALLERS_MAX];
	size_t callers_len = trace_window_callers(window, callers, CALLERS_MAX);

	put_str(out, ", \"args\": [");
	for (size_t i = 0; i < MIN(window->note.args_len, ARRAY_SIZE(window->note.args)); i++) {
		put_str(out, i ? ", " : "");
		put_hex_string(out, window->note.args[i]);
	}
	put_str(out, "], \"retval\": ");
	if (window->note.flags & WINDOW_HAS_RETVAL)
		put_hex_string(out, window->note.retval);
	else
		put_str(out, "null");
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
	put_str(out, ", \"notes\": {");
	for (size_t i = 0; i < window->note.values_len; i++) {
		put_str(out, i ? ", " : "");
		put_json_string(out, window->values[i].name);
		put_str(out, ": ");
		put_json_string(out, window->values[i].text);
	}
	put_str(out, "}, \"callers\": [");
	for (size_t i = 0; i < callers_len; i++) {
		put_str(out, i ? ", " : "");
		put_json_string(out, callers[i].function->name);
	}
	put_char(out, ']');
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
	put_str(out, ", \"pid\": ");
	put_id(out, tree->pid);
	put_str(out, ", \"tid\": ");
	put_id(out, tree->tid);
	put_str(out, ", \"comm\": ");
	put_json_string(out, tree->comm);
	put_json_number(out, "start_ns", tree->start_ns);
	put_json_number(out, "duration_ns", tree->end_ns - tree->start_ns);
	put_str(out, ", ");
	put_work_json(out, tree->sampled, tree->insns);
	put_json_number(out, "gaps", tree->gaps);
	put_clock_json(out, trace, tree->resolution_ns);
	if (tree->window)
		put_window_fields(out, tree);
	else
		put_str(out, ", \"args\": [], \"retval\": null, \"end\": null, \"notes\": {}, "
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

static int put_calls(struct printer *printer, const struct tree *tree)
{
	struct writer *out = printer->report->out;
	u32 open = 0;

	printer->events.len = 0;
	put_str(out, ", \"calls\": [");
	for (size_t i = 0; i < tree->nodes_len;) {
		const struct node *node = &tree->nodes[i];
		bool shown = node_is_shown(&printer->options->filter, node);

		if (!shown || !holds_call(node)) {
			if (shown && vec_push(&printer->events, node))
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

static int put_event(struct printer *printer, const struct tree *tree, const struct node *node)
{
	struct writer *out = printer->report->out;

	if (node != printer->events.at[0])
		put_str(out, ", ");
	if (put_node_fields(printer, tree, node))
		return -ENOMEM;
	put_json_number(out, "depth", node->depth);
	if (node->kind == NODE_EVENT) {
		struct event_fields fields;

		event_fields_of_node(tree, node, &fields);
		put_event_fields_json(out, &fields);
	}
	put_char(out, '}');
	return 0;
}

static int put_events(struct printer *printer, const struct tree *tree)
{
	put_str(printer->report->out, ", \"events\": [");
	vec_for_each(root, &printer->events) {
		for (const struct node *node = *root; node < *root + (*root)->size;) {
			bool shown = node_is_shown(&printer->options->filter, node);

			if (shown && put_event(printer, tree, node))
				return -ENOMEM;
			node += shown ? 1 : node->size;
		}
	}
	put_char(printer->report->out, ']');
	return 0;
}

static int put_tree(void *context, const struct tree *tree)
{
	struct printer *printer = context;
	struct writer *out = printer->report->out;

	put_tree_fields(out, printer->report->trace, tree);

	int err = put_calls(printer, tree) ?: put_events(printer, tree);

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
