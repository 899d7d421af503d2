// SPDX-License-Identifier: GPL-2.0-only
/* Prints call trees for people. */
#include "analysis/outline.h"
#include "report/clock.h"
#include "report/event.h"
#include "report/heading.h"
#include "report/location.h"
#include "text/text.h"
#include "text/wakers.h"

struct printer {
	const struct report *report;
	const struct show_options *options;
	struct labels labels;
	struct outline outline;
	enum trace_clock clock;
	u64 trees;
	bool has_estimate, explained_estimates, has_source;
};

static void printer_fini(struct printer *printer)
{
	outline_fini(&printer->outline);
	labels_fini(&printer->labels);
}

static enum style style_of(enum node_kind kind, bool hot)
{
	if (kind == NODE_GAP)
		return STYLE_WARNING;
	if (hot)
		return STYLE_HOT;
	return kind == NODE_CALL ? STYLE_PLAIN : STYLE_WAIT;
}

static void put_repeats(struct printer *printer, const struct tree *tree,
			const struct outline_entry *row)
{
	struct writer *out = printer->report->out;

	put_str(out, " x ");
	put_grouped(out, row->count);
	/* A sum would hide the one call in many that was slow. */
	if (row->count > 3 && row->longest_ns > row->total_ns / 4 * 3 &&
	    row->longest_ns > (tree->end_ns - tree->start_ns) / 100) {
		put_str(out, ", one of them ");
		put_cost(out, printer->clock, row->longest_ns);
	}
}

static void put_remarks(struct printer *printer, const struct tree *tree,
			const struct outline_entry *row)
{
	struct writer *out = printer->report->out;

	if (row->label->kind == NODE_EVENT && row->count == 1) {
		struct event_fields fields;

		event_fields_of_node(tree, row->first, &fields);
		put_event_fields(out, &fields);
	}
	put_style(out, STYLE_DIM);
	if (row->flags & NODE_UNVERIFIED)
		put_str(out, " (unverified)");
	if (row->flags & NODE_GUESSED)
		put_str(out, "  (guessed)");
	if (row->flags & NODE_CONTINUED)
		put_str(out, "  (continued)");
	if (row->flags & NODE_UNWOUND)
		put_str(out, "  (unwound)");
	if (printer->options->source) {
		struct location location;

		location_of_node(tree, row->first, &location);
		printer->has_source |= location.len > 0;
		put_str(out, location.len ? "  at " : "");
		put_location(out, &location);
	}
}

/* The calls of a request may be on any thread. */
static void put_thread_of(struct writer *out, const struct tree *tree,
			  const struct outline_entry *row)
{
	const struct note_window *call = &tree_window_of(tree, row->first)->note;

	if (row->count > 1 || row->label->kind != NODE_CALL)
		return;
	put_style(out, STYLE_DIM);
	put_str(out, "  on ");
	put_text(out, call->comm);
	put_format(out, "/%u", call->tid);
}

/* Leaves the line open. */
static inline void put_row(struct printer *printer, const struct tree *tree,
			   const struct outline_entry *row)
{
	const u8 remarked = NODE_UNVERIFIED | NODE_GUESSED | NODE_CONTINUED | NODE_UNWOUND;
	struct writer *out = printer->report->out;
	enum node_kind kind = row->label->kind;
	/* Siblings share their parent's time, so the rows with more than half form one path. */
	bool hot = row->total_ns > (tree->end_ns - tree->start_ns) / 2;

	put_style(out, style_of(kind, hot));
	put_char(out, hot ? '*' : ' ');
	if (unlikely(kind == NODE_EVENT || (kind == NODE_GAP && !row->total_ns))) {
		put_spaces(out, COST_WIDTH);
	} else {
		bool too_short = !tree->sampled && row->total_ns < tree->resolution_ns * row->count;

		put_cost_cell(out, printer->clock, row->total_ns,
			      too_short || (row->flags & NODE_ESTIMATED));
		printer->has_estimate |= too_short;
	}
	put_indent(out, row->depth);
	put_label(out, row->label);
	if (row->count > 1 && !(row->flags & NODE_ESTIMATED))
		put_repeats(printer, tree, row);
	if (unlikely(kind == NODE_EVENT || (row->flags & remarked) || printer->options->source))
		put_remarks(printer, tree, row);
	if (unlikely(tree->calls_len && !row->depth))
		put_thread_of(out, tree, row);
}

/* @at is the row's entry in the outline, or 0. */
static inline int end_row(struct printer *printer, u32 at, u32 depth)
{
	struct writer *out = printer->report->out;

	if (unlikely(at && printer->outline.entries.at[at].last_wait))
		return put_waker_rows(
			&(struct waker_printer){ out, &printer->labels, printer->clock },
			&printer->outline, at, depth);
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
	return 0;
}

/* Makes an outline of it alone. */
static int end_wait_row(struct printer *printer, const struct node *node)
{
	struct node root = *node;

	root.depth = 0;
	root.size = 1;
	outline_clear(&printer->outline);
	return outline_add(&printer->outline, &(struct tree){ .nodes = &root, .nodes_len = 1 }) ?:
		       end_row(printer, 1, node->depth);
}

static int put_every_call(struct printer *printer, const struct tree *tree)
{
	for (size_t i = 0; i < tree->nodes_len;) {
		const struct node *node = &tree->nodes[i];

		if (!node_is_shown(&printer->options->filter, node)) {
			i += node->size;
			continue;
		}

		struct outline_entry row = { .label = label_of(&printer->labels, tree, node),
					     .first = node,
					     .count = 1,
					     .total_ns = node->end_ns - node->start_ns,
					     .depth = node->depth,
					     .flags = node->flags };

		if (!row.label)
			return -ENOMEM;
		put_row(printer, tree, &row);
		if (node->kind == NODE_OFF_CPU ? end_wait_row(printer, node) :
						 end_row(printer, 0, 0))
			return -ENOMEM;
		i++;
	}
	return 0;
}

static int put_folded(struct printer *printer, const struct tree *tree)
{
	struct outline *outline = &printer->outline;

	outline_clear(outline);
	/* Samples are too few to show a loop's rounds. */
	outline->mode = !tree->sampled	? OUTLINE_LOOPS :
			tree->calls_len ? OUTLINE_ROOTS :
					  OUTLINE_PATHS;
	if (outline_add(outline, tree))
		return -ENOMEM;
	for (u32 at = outline_next(outline, 0, true); at;) {
		const struct outline_entry *row = &outline->entries.at[at];
		bool shown = node_filter_passes(&printer->options->filter, row->label->kind,
						row->depth, row->total_ns);

		if (shown)
			put_row(printer, tree, row);
		if (shown && end_row(printer, at, row->depth))
			return -ENOMEM;
		at = outline_next(outline, at, shown);
	}
	return 0;
}

static int put_tree(void *context, const struct tree *tree)
{
	struct printer *printer = context;
	struct trace *trace = printer->report->trace;
	struct writer *out = printer->report->out;

	printer->clock = fidelity_of(trace).clock;
	if (printer->trees++ || printer->options->follows_others)
		put_char(out, '\n');
	else
		put_clock_note(out, fidelity_of(trace));
	put_heading(out, trace, tree);
	if (tree->window)
		put_window_context(out, trace, tree->window);
	if (tree->window && !tree->nodes_len)
		put_str(out,
			tree->sampled ?
				"  too short for any sample\n" :
				"  no traced code ran: the thread was in the kernel or off CPU\n");

	int err = printer->options->no_fold ? put_every_call(printer, tree) :
					      put_folded(printer, tree);

	if (printer->has_estimate && !printer->explained_estimates) {
		put_resolution_note(out, tree->resolution_ns);
		printer->explained_estimates = true;
	}
	return err ?: out->err;
}

int report_tree(const struct report *report, const struct show_options *options)
{
	SCOPED(printer_fini)
	struct printer printer = {
		.report = report,
		.options = options,
		.labels = { .escaping = ESCAPE_TEXT },
		.outline = { .labels = &printer.labels },
		.explained_estimates = options->follows_others,
	};

	int err = flow_trees(report->trace, &report->selection, put_tree, &printer);

	if (!err && options->source && printer.trees && !printer.has_source)
		put_str(report->out,
			"note: no source lines were found: build with -g, or give --symfs the folder "
			"of the same build\n");
	return err;
}
