// SPDX-License-Identifier: GPL-2.0-only
/* Prints call trees for people. */
#include "analysis/digest.h"
#include "report/call.h"
#include "report/clock.h"
#include "report/event.h"
#include "report/heading.h"
#include "report/location.h"
#include "text/text.h"
#include "text/wakers.h"

/* A tree with more rows is shortened. */
#define SHORT_ROWS 30
/* In a window with more watched calls, those too are added up. */
#define PARTED_CALLS_MAX 200

struct printer {
	const struct report *report;
	const struct show_options *options;
	struct labels labels;
	struct outline outline;
	digest_vec digest;
	enum trace_clock clock;
	const struct tree *tree;
	size_t watched_len; /* in that tree */
	u64 trees;
	bool has_estimate, explained_estimates, has_source;
	bool shortens, has_shortened;
};

static void printer_fini(struct printer *printer)
{
	outline_fini(&printer->outline);
	vec_fini(&printer->digest);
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
		put_str(out, location.len || location.name ? "  at " : "");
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

static void put_watched(struct printer *printer, const struct trace_watched *watched)
{
	struct writer *out = printer->report->out;

	if (!watched)
		return;
	put_call(out, call_of_watched(watched), false);
	if (watched != printer->outline.parted)
		return;
	put_style(out, STYLE_WARNING);
	put_str(out, "  <- the first to return this error");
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
	if (unlikely(printer->watched_len) && row->count == 1)
		put_watched(printer, tree_watched_of(tree, row->first));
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
		return put_waker_rows(&(struct waker_printer){ out, &printer->labels,
							       printer->clock,
							       &printer->report->selection.shape },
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

static bool is_vital(void *context, const struct outline_entry *entry)
{
	const struct printer *printer = context;
	const struct trace_watched *watched = tree_watched_of(printer->tree, entry->first);

	return entry->label->kind == NODE_GAP ||
	       (watched && (printer->watched_len <= SHORT_ROWS || entry->count > 1 ||
			    watched == printer->outline.parted));
}

static void put_rest(struct printer *printer, const struct tree *tree,
		     const struct digest_row *rest)
{
	struct writer *out = printer->report->out;

	put_style(out, STYLE_DIM);
	put_char(out, ' ');
	put_cost_cell(out, printer->clock, rest->rest_ns, tree->sampled);
	put_indent(out, rest->depth);
	put_str(out, "… ");
	put_grouped(out, rest->rest_len);
	put_str(out, " more");
	end_row(printer, 0, 0);
}

static int put_short(struct printer *printer, const struct tree *tree)
{
	struct outline *outline = &printer->outline;

	outline_clear(outline);
	outline->mode = tree->calls_len ? OUTLINE_ROOTS : OUTLINE_PATHS;
	outline->parts_watched = printer->watched_len <= SHORT_ROWS;
	printer->has_shortened = true;

	int err = outline_add(outline, tree) ?:
			  digest_fill(&printer->digest, outline, is_vital, printer);

	for (size_t i = 0; !err && i < printer->digest.len; i++) {
		const struct digest_row *row = &printer->digest.at[i];

		if (!row->entry) {
			put_rest(printer, tree, row);
			continue;
		}
		put_row(printer, tree, &outline->entries.at[row->entry]);
		err = end_row(printer, row->entry, row->depth);
	}
	return err;
}

static int put_folded(struct printer *printer, const struct tree *tree)
{
	struct outline *outline = &printer->outline;

	outline_clear(outline);
	/* Samples are too few to show a loop's rounds. */
	outline->mode = !tree->sampled	? OUTLINE_LOOPS :
			tree->calls_len ? OUTLINE_ROOTS :
					  OUTLINE_PATHS;
	outline->parts_watched = printer->watched_len <= PARTED_CALLS_MAX;
	if (outline_add(outline, tree))
		return -ENOMEM;
	if (printer->shortens && outline->entries.len > SHORT_ROWS + 1)
		return put_short(printer, tree);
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

static void survey_watched(struct printer *printer, const struct tree *tree)
{
	size_t len = 0;
	const struct trace_window *parts = tree->window ? window_parts(tree->window, &len) : NULL;

	printer->tree = tree;
	printer->watched_len = 0;
	printer->outline.parted = NULL;
	for (size_t i = 0; i < len; i++) {
		printer->watched_len += parts[i].watched_len;
		printer->outline.parted = window_first_error(&parts[i]) ?: printer->outline.parted;
	}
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
	struct trace *trace = printer->report->trace;
	struct writer *out = printer->report->out;
	bool has_shortened = printer->has_shortened;

	survey_watched(printer, tree);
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
	if (printer->has_shortened && !has_shortened) {
		put_style(out, STYLE_DIM);
		put_str(out,
			"note: only the hot path is open: --focus=FUNCTION opens another, and --full all");
		end_row(printer, 0, 0);
	}
	return err ?: out->err;
}

int report_tree(const struct report *report, const struct show_options *options)
{
	SCOPED(printer_fini)
	struct printer printer = {
		.report = report,
		.options = options,
		.labels = { ESCAPE_TEXT, !report->out->whole_names },
		.shortens = is_short(report->out, options),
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
