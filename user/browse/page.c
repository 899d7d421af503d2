// SPDX-License-Identifier: GPL-2.0-only
/* Views that are one report's text: a difference, a function's source, and the keys. */
#include "analysis/pick.h"
#include "browse/view.h"

struct page {
	struct view view;
	const char *title;
	char *text;
	VEC(const char *) lines;
};

static const char help[] = "Everywhere\n"
			   "  Up Down  k j   move\n"
			   "  PgUp PgDn      move by a screen\n"
			   "  Home End  g G  the first and last row\n"
			   "  < >            scroll sideways\n"
			   "  /  n  N        search; next; previous\n"
			   "  q  Esc         go back\n"
			   "  Q              quit\n"
			   "\nIn the list and in a tree\n"
			   "  d              diff: why it was slower\n"
			   "  m              mark it, for d to use\n"
			   "                 in place of a typical one\n"
			   "\nIn the list\n"
			   "  Enter  Right   open the window's tree\n"
			   "  o              order by duration or time\n"
			   "  H              every histogram, whole\n"
			   "\nIn a tree\n"
			   "  Enter          open or close a call; on a\n"
			   "                 wait, show the waker's work\n"
			   "  Right  Left    open; close, or go up\n"
			   "  *              open all that it called\n"
			   "  s  a           its source; its instructions\n"
			   "  i              inlined functions on or off\n"
			   "  o              calls in order, or added up\n"
			   "\nA star marks the hot path, and ~ an estimate.\n";

static void page_fini(struct page *page)
{
	free(page->text);
	vec_fini(&page->lines);
}

static void put_title(struct view *view, int height)
{
	put_format(view->browser->report.out, "%s\n", ((struct page *)view)->title);
}

static int put_line(struct view *view, size_t index)
{
	put_str(view->browser->report.out, ((struct page *)view)->lines.at[index]);
	return 0;
}

static int pass_help(struct view *view, int key)
{
	return key == '?' || key == 'h' || key == KEY_F(1) ? VIEW_BACK : VIEW_PASS;
}

static int show(struct browser *browser, const char *title,
		int (*press)(struct view *view, int key))
{
	SCOPED(page_fini)
	struct page page = { { browser, "q back  / search  ? help", .cursor = SIZE_MAX,
			       .is_page = true, .put_head = put_title, .put_row = put_line,
			       .press = press },
			     title,
			     strdup(browser_take_text(browser)) };
	const char *hot = style_code(STYLE_HOT);
	size_t first_hot = 0;

	for (char *rest = page.text, *line; rest && *rest && (line = strsep(&rest, "\n"));) {
		if (!first_hot && !strncmp(line, hot, strlen(hot)))
			first_hot = page.lines.len;
		if (vec_push(&page.lines, line))
			return -ENOMEM;
	}
	page.view.len = page.lines.len;
	page.view.top = first_hot + 2 < (size_t)LINES ? 0 : first_hot - LINES / 2;
	return page.text ? view_run(&page.view) : -ENOMEM;
}

int page_show(struct browser *browser, const char *title, int err)
{
	if (!err)
		return show(browser, title, NULL);
	browser_take_text(browser);
	return err == -ENOMEM ? err : 0;
}

int page_show_help(struct browser *browser)
{
	put_str(browser->report.out, help);
	return show(browser, "help: the keys", pass_help);
}

int page_show_diff(struct browser *browser, u64 window)
{
	u64 typical = browser->marked == window ? 0 : browser->marked;
	struct report all = browser->report;

	browser_say_busy();
	all.selection.first_window = all.selection.last_window = 0;

	int err = typical ? 0 : report_pick_typical(&all, &window, &typical);

	return page_show(browser, "diff", err ?: report_diff(&all, typical, window));
}

int page_show_source(struct browser *browser, u64 window, const struct function *function,
		     bool instructions)
{
	struct report report = { browser->report.trace, window_selection(&browser->report, window),
				 browser->report.out };
	struct annotate_options options = { .function = function,
					    .beside =
						    browser->marked == window ? 0 : browser->marked,
					    .source_folder = browser->source_folder,
					    .instructions = instructions };

	browser_say_busy();
	return page_show(browser, instructions ? "instructions" : "source",
			 report_annotation(&report, &options));
}
