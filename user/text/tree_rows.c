// SPDX-License-Identifier: GPL-2.0-only
/* Prints one row of a call tree. */
#include "text/tree_rows.h"

#include "report/call.h"
#include "report/event.h"
#include "report/location.h"
#include "text/wakers.h"

/* In a window with more watched calls, those too are added up. */
#define PARTED_CALLS_MAX 200

void row_printer_init(struct row_printer *printer, const struct report *report)
{
	*printer = (struct row_printer){ .report = report,
					 .labels = { ESCAPE_TEXT, !report->out->whole_names },
					 .outline = { .labels = &printer->labels } };
}

void row_printer_fini(struct row_printer *printer)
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

static void put_repeats(struct row_printer *printer, const struct tree *tree,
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

static void put_remarks(struct row_printer *printer, const struct tree *tree,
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
	if (printer->source) {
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

static void put_watched(struct row_printer *printer, const struct trace_watched *watched)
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

void put_tree_row(struct row_printer *printer, const struct tree *tree,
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
	if (unlikely(printer->mark))
		put_str(out, printer->mark);
	put_marked_label(out, row->label);
	if (unlikely(printer->watched_len) && row->count == 1)
		put_watched(printer, tree_watched_of(tree, row->first));
	if (row->count > 1 && !(row->flags & NODE_ESTIMATED) && !row->label->is_inlined)
		put_repeats(printer, tree, row);
	if (unlikely(kind == NODE_EVENT || (row->flags & remarked) || printer->source))
		put_remarks(printer, tree, row);
	if (unlikely(tree->calls_len && !row->depth))
		put_thread_of(out, tree, row);
}

int end_tree_row(struct row_printer *printer, u32 at, u32 depth)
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

void row_printer_start(struct row_printer *printer, const struct tree *tree)
{
	size_t len = 0;
	const struct trace_window *parts = tree->window ? window_parts(tree->window, &len) : NULL;

	printer->tree = tree;
	printer->clock = fidelity_of(printer->report->trace).clock;
	printer->watched_len = 0;
	printer->outline.parted = NULL;
	for (size_t i = 0; i < len; i++) {
		printer->watched_len += parts[i].watched_len;
		printer->outline.parted = window_first_error(&parts[i]) ?: printer->outline.parted;
	}
}

int row_printer_fold(struct row_printer *printer, bool keeps_order)
{
	const struct tree *tree = printer->tree;
	struct outline *outline = &printer->outline;

	outline_clear(outline);
	/* Samples are too few to show a loop's rounds. */
	outline->mode = keeps_order && !tree->sampled ? OUTLINE_LOOPS :
			tree->calls_len		      ? OUTLINE_ROOTS :
							OUTLINE_PATHS;
	outline->parts_watched =
		printer->watched_len <= (keeps_order ? PARTED_CALLS_MAX : SHORT_ROWS);
	return outline_add(outline, tree);
}
