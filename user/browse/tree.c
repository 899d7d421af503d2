// SPDX-License-Identifier: GPL-2.0-only
/* The view of one window. It runs inside the callback of flow_trees(), while the tree exists. */
#include "analysis/opening.h"
#include "browse/view.h"
#include "report/heading.h"
#include "text/tree_rows.h"

/* The hot path is opened for as long as a call has one part in this many of the time. */
#define OPENED_SHARE 10

struct tree_view {
	struct view view;
	struct row_printer printer;
	struct selection selection;
	bool adds_up;
	byte_vec is_open; /* by entry */
	VEC(u32) rows; /* the entries in sight */
};

static void tree_view_fini(struct tree_view *tree)
{
	row_printer_fini(&tree->printer);
	vec_fini(&tree->is_open);
	vec_fini(&tree->rows);
}

static const struct outline_entry *entry_at(const struct tree_view *tree, u32 at)
{
	return &tree->printer.outline.entries.at[at];
}

/* Opens the way to entry @wanted, and puts the cursor there. */
static int go_to(struct tree_view *tree, u32 wanted)
{
	const struct outline *outline = &tree->printer.outline;

	for (u32 at = entry_at(tree, wanted)->parent; at; at = entry_at(tree, at)->parent)
		tree->is_open.at[at] = true;
	tree->rows.len = tree->view.cursor = 0;
	for (u32 at = outline_next(outline, 0, true); at;
	     at = outline_next(outline, at, tree->is_open.at[at])) {
		tree->view.cursor = at == wanted ? tree->rows.len : tree->view.cursor;
		if (vec_push(&tree->rows, at))
			return -ENOMEM;
	}
	tree->view.len = tree->rows.len;
	return 0;
}

static u32 longest_child(const struct tree_view *tree, u32 parent)
{
	u32 longest = entry_at(tree, parent)->first_child;

	for (u32 at = longest; at; at = entry_at(tree, at)->next)
		longest = entry_at(tree, at)->total_ns > entry_at(tree, longest)->total_ns ?
				  at :
				  longest;
	return longest;
}

static int open_hot_path(struct tree_view *tree)
{
	int err = row_printer_fold(&tree->printer, !tree->adds_up);
	size_t len = tree->printer.outline.entries.len;
	u32 last = 0;

	if (err || vec_reserve(&tree->is_open, len))
		return -ENOMEM;
	memset(tree->is_open.at, 0, len);
	for (u32 at = longest_child(tree, 0);
	     at &&
	     (!last || entry_at(tree, at)->total_ns > entry_at(tree, 0)->total_ns / OPENED_SHARE);
	     at = longest_child(tree, at))
		tree->is_open.at[last = at] = true;
	tree->view.top = 0;
	return go_to(tree, last);
}

static void put_head(struct view *view, int height)
{
	const struct tree *tree = ((struct tree_view *)view)->printer.tree;
	const struct report *report = &view->browser->report;

	put_heading(report->out, report->trace, tree);
	put_window_context(report->out, report->trace, tree->window);
	put_clock_note(report->out, fidelity_of(report->trace));
	if (!view->len)
		put_str(report->out,
			tree->sampled ? "  too short for any sample\n" : "  no traced code ran\n");
}

static int put_entry(struct tree_view *tree, u32 at)
{
	const struct outline_entry *entry = entry_at(tree, at);
	struct writer *out = tree->view.browser->report.out;

	put_style(out, STYLE_DIM);
	put_format(out, "%3.0f%% ", 100.0 * entry->total_ns / MAX(entry_at(tree, 0)->total_ns, 1));
	tree->printer.mark = !entry->first_child ? "  " : tree->is_open.at[at] ? "- " : "+ ";
	put_tree_row(&tree->printer, tree->printer.tree, entry);
	return end_tree_row(&tree->printer, at, entry->depth);
}

static int put_row(struct view *view, size_t index)
{
	struct tree_view *tree = (struct tree_view *)view;

	return put_entry(tree, tree->rows.at[index]);
}

/* Looks at the names of all entries in preorder, open or not. */
static int find(struct view *view, bool backwards)
{
	struct tree_view *tree = (struct tree_view *)view;
	const struct outline *outline = &tree->printer.outline;
	u32 from = view->len ? tree->rows.at[view->cursor] : 0, at = from, found = 0;

	do {
		at = outline_next(outline, at, true);
		if (at && (at != from || !found) &&
		    strcasestr(entry_at(tree, at)->label->text, view->browser->query))
			found = at;
	} while (at != from && (backwards || !found));
	return found ? go_to(tree, found) : VIEW_PASS;
}

static int open_all(struct tree_view *tree, u32 top)
{
	u32 end = outline_next(&tree->printer.outline, top, false);

	for (u32 at = top; at != end; at = outline_next(&tree->printer.outline, at, true))
		tree->is_open.at[at] = true;
	return go_to(tree, top);
}

static int show_source(struct tree_view *tree, u32 at, bool instructions)
{
	while (at && entry_at(tree, at)->label->kind != NODE_CALL)
		at = entry_at(tree, at)->parent;
	if (!at)
		return 0;
	return page_show_source(tree->view.browser, tree->selection.first_window,
				entry_at(tree, at)->first->function, instructions);
}

static int press(struct view *view, int key)
{
	struct tree_view *tree = (struct tree_view *)view;
	struct shape *shape = &tree->selection.shape;
	u32 at = tree->rows.at[view->cursor];
	const struct outline_entry *entry = entry_at(tree, at);

	switch (key) {
	case '\n':
		if (entry->last_wait)
			return page_show(view->browser, "wait", put_entry(tree, at));
		tree->is_open.at[at] ^= true;
		return go_to(tree, at);
	case KEY_RIGHT:
		tree->is_open.at[at] = true;
		return go_to(tree, longest_child(tree, at) ?: at);
	case KEY_LEFT:
		at = entry->first_child && tree->is_open.at[at] ? at : entry->parent ?: at;
		tree->is_open.at[at] = false;
		return go_to(tree, at);
	case '*':
		return open_all(tree, at);
	case 's':
	case 'a':
		return show_source(tree, at, key == 'a');
	case 'd':
		return page_show_diff(view->browser, tree->selection.first_window);
	case 'm':
		return browser_mark(view->browser, tree->selection.first_window);
	case 'o':
		tree->adds_up ^= true;
		return open_hot_path(tree);
	case 'i':
		shape->never_inlines = shape->inlines || shape->inlines_of;
		shape->inlines = !shape->never_inlines;
		shape->inlines_of = NULL;
		return VIEW_AGAIN;
	default:
		return VIEW_PASS;
	}
}

static int visit(void *context, const struct tree *given)
{
	struct tree_view *tree = context;
	const struct function *function = function_to_open(given, &tree->selection.shape);

	if (function) {
		tree->selection.shape.inlines_of = function;
		return VIEW_AGAIN;
	}
	row_printer_start(&tree->printer, given);
	return open_hot_path(tree) ?: view_run(&tree->view);
}

int tree_show(struct browser *browser, u64 window)
{
	SCOPED(tree_view_fini)
	struct tree_view tree = {
		{ browser,
		  "q back  ? help  Enter open  s source  a asm  d diff  i inlines  / search",
		  .put_head = put_head, .put_row = put_row, .press = press, .find = find },
		.selection = window_selection(&browser->report, window),
	};
	int result;

	row_printer_init(&tree.printer, &browser->report);
	do {
		/* A copy, as keys change tree.selection while flow_trees() runs. */
		struct selection selection = tree.selection;

		selection.condenses = true;
		browser_say_busy();
		result = flow_trees(browser->report.trace, &selection, visit, &tree);
	} while (result == VIEW_AGAIN);
	return result;
}
