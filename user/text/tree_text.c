// SPDX-License-Identifier: GPL-2.0-only
/* Prints call trees for people. */
#include "analysis/digest.h"
#include "analysis/opening.h"
#include "report/heading.h"
#include "text/text.h"
#include "text/tree_rows.h"
#include "text/wakers.h"

struct printer {
	struct row_printer rows;
	const struct show_options *options;
	digest_vec digest;
	u64 trees;
	bool explained_estimates, shortens, has_shortened;
};

static void printer_fini(struct printer *printer)
{
	row_printer_fini(&printer->rows);
	vec_fini(&printer->digest);
}

/* Wakers are printed from an outline, so this makes one of @node alone. */
static int end_wait_row(struct printer *printer, const struct node *node)
{
	struct node root = *node;

	root.depth = 0;
	root.size = 1;
	outline_clear(&printer->rows.outline);
	return outline_add(&printer->rows.outline, &(struct tree){ .nodes = &root, .nodes_len = 1 }) ?:
		       end_tree_row(&printer->rows, 1, node->depth);
}

static int put_every_call(struct printer *printer, const struct tree *tree)
{
	for (size_t i = 0; i < tree->nodes_len;) {
		const struct node *node = &tree->nodes[i];

		if (!node_is_shown(&printer->options->filter, node)) {
			i += node->size;
			continue;
		}

		struct outline_entry row = { .label = label_of(&printer->rows.labels, tree, node),
					     .first = node,
					     .count = 1,
					     .total_ns = node->end_ns - node->start_ns,
					     .depth = node->depth,
					     .flags = node->flags };

		if (!row.label)
			return -ENOMEM;
		put_tree_row(&printer->rows, tree, &row);
		if (node->kind == NODE_OFF_CPU ? end_wait_row(printer, node) :
						 end_tree_row(&printer->rows, 0, 0))
			return -ENOMEM;
		i++;
	}
	return 0;
}

static bool is_vital(void *context, const struct outline_entry *entry)
{
	const struct printer *printer = context;
	const struct trace_watched *watched = tree_watched_of(printer->rows.tree, entry->first);

	return entry->label->kind == NODE_GAP ||
	       (watched && (printer->rows.watched_len <= SHORT_ROWS || entry->count > 1 ||
			    watched == printer->rows.outline.parted));
}

static void put_rest(struct printer *printer, const struct tree *tree,
		     const struct digest_row *rest)
{
	struct writer *out = printer->rows.report->out;

	put_style(out, STYLE_DIM);
	put_char(out, ' ');
	put_cost_cell(out, printer->rows.clock, rest->rest_ns, tree->sampled);
	put_indent(out, rest->depth);
	put_str(out, "… ");
	put_grouped(out, rest->rest_len);
	put_str(out, " more");
	end_tree_row(&printer->rows, 0, 0);
}

static int put_short(struct printer *printer, const struct tree *tree)
{
	struct outline *outline = &printer->rows.outline;

	printer->has_shortened = true;

	int err = row_printer_fold(&printer->rows, false) ?:
			  digest_fill(&printer->digest, outline, is_vital, printer);

	for (size_t i = 0; !err && i < printer->digest.len; i++) {
		const struct digest_row *row = &printer->digest.at[i];

		if (!row->entry) {
			put_rest(printer, tree, row);
			continue;
		}
		put_tree_row(&printer->rows, tree, &outline->entries.at[row->entry]);
		err = end_tree_row(&printer->rows, row->entry, row->depth);
	}
	return err;
}

static int put_folded(struct printer *printer, const struct tree *tree)
{
	struct outline *outline = &printer->rows.outline;

	if (row_printer_fold(&printer->rows, true))
		return -ENOMEM;
	if (printer->shortens && outline->entries.len > SHORT_ROWS + 1)
		return put_short(printer, tree);
	for (u32 at = outline_next(outline, 0, true); at;) {
		const struct outline_entry *row = &outline->entries.at[at];
		bool shown = node_filter_passes(&printer->options->filter, row->label->kind,
						row->depth, row->total_ns);

		if (shown)
			put_tree_row(&printer->rows, tree, row);
		if (shown && end_tree_row(&printer->rows, at, row->depth))
			return -ENOMEM;
		at = outline_next(outline, at, shown);
	}
	return 0;
}

/* A user who says which rows to show gets just those. */
static bool is_short(const struct writer *out, const struct show_options *options)
{
	if (options->brevity != SHORT_ON_TERMINAL)
		return options->brevity == SHORT_ALWAYS;
	return out->terminal && options->filter.max_depth == ALL_NODES.max_depth &&
	       !options->filter.min_duration_ns;
}

static int put_tree(void *context, const struct tree *tree)
{
	struct printer *printer = context;
	struct trace *trace = printer->rows.report->trace;
	struct writer *out = printer->rows.report->out;
	bool has_shortened = printer->has_shortened;

	row_printer_start(&printer->rows, tree);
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

	if (printer->rows.has_estimate && !printer->explained_estimates) {
		put_resolution_note(out, tree->resolution_ns);
		printer->explained_estimates = true;
	}
	if (printer->has_shortened && !has_shortened) {
		put_style(out, STYLE_DIM);
		put_str(out,
			"note: only the hot path is open: --focus=FUNCTION opens another, and --full all");
		end_tree_row(&printer->rows, 0, 0);
	}
	return err ?: out->err;
}

/* A user who says which levels to show, or wants the calls one by one, gets only real ones. */
static int open_and_put_tree(void *context, const struct tree *tree)
{
	struct printer *printer = context;
	const struct report *report = printer->rows.report;
	const struct show_options *options = printer->options;
	const struct function *function =
		options->no_fold || options->filter.max_depth != ALL_NODES.max_depth ?
			NULL :
			function_to_open(tree, &report->selection.shape);

	if (!function)
		return put_tree(printer, tree);

	struct selection selection = window_selection(report, tree->window->note.number);

	selection.shape.inlines_of = function;
	selection.condenses = true;
	return flow_trees(report->trace, &selection, put_tree, printer);
}

int report_tree(const struct report *report, const struct show_options *options)
{
	SCOPED(printer_fini)
	struct printer printer = {
		.options = options,
		.shortens = is_short(report->out, options),
		.explained_estimates = options->follows_others,
	};

	struct selection selection = report->selection;

	selection.condenses = !options->no_fold;
	row_printer_init(&printer.rows, report);
	printer.rows.source = options->source;

	int err = flow_trees(report->trace, &selection, open_and_put_tree, &printer);

	if (!err && options->source && printer.trees && !printer.rows.has_source)
		put_str(report->out,
			"note: no source lines were found: build with -g, install the debug symbols, or give --symfs the folder "
			"of the same build\n");
	return err;
}
