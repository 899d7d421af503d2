// SPDX-License-Identifier: GPL-2.0-only
/* The first view: a list of windows under their histograms. It needs no decoding. */
#include "browse/browse.h"

#include "base/diag.h"
#include "base/wall_time.h"
#include "browse/view.h"
#include "output/progress.h"
#include "report/call.h"
#include "report/heading.h"
#include "report/labels.h"
#include "text/latencies.h"

#define NUMBER_WIDTH 7
#define TID_WIDTH 8

struct listed_window {
	u64 rank; /* its duration, or its instructions */
	struct window_profile profile;
};

struct list {
	struct view view;
	struct browser browser;
	struct summary summary;
	char *histograms;
	VEC(struct listed_window) windows;
	bool is_in_time_order;
};

static void list_fini(struct list *list)
{
	writer_flush(list->browser.report.out);
	list->browser.report.out->memory = NULL;
	vec_fini(&list->browser.text);
	summary_fini(&list->summary);
	free(list->histograms);
	vec_fini(&list->windows);
}

static int compare_windows(const void *left, const void *right, void *is_in_time_order)
{
	const struct listed_window *a = left, *b = right;

	if (!*(bool *)is_in_time_order && a->rank != b->rank)
		return a->rank > b->rank ? -1 : 1;
	return a->profile.window < b->profile.window ? -1 : 1;
}

static void sort_windows(struct list *list)
{
	qsort_r(list->windows.at, list->windows.len, sizeof(*list->windows.at), compare_windows,
		&list->is_in_time_order);
	list->view.cursor = 0;
}

/* Where all do not fit, the bars go first. */
static void put_histograms(struct writer *out, const char *text, int height)
{
	int lines = 0;

	for (const char *at = text; (at = strchr(at, '\n')); at++)
		lines++;

	bool has_bars = lines <= height + 1;

	for (const char *line = text, *end; height > 0 && (end = strchr(line, '\n'));
	     line = end + 1) {
		if (end == line || (!has_bars && (end[-1] == '#' || end[-1] == '.')))
			continue;
		put_bytes(out, line, end + 1 - line);
		height--;
	}
}

static void put_head(struct view *view, int height)
{
	const struct list *list = (struct list *)view;
	const struct report *report = &view->browser->report;
	struct writer *out = report->out;

	put_text(out, report->trace->file->name);
	put_str(out, ": ");
	put_grouped(out, view->len);
	put_format(out, " window%s, %s%s\n", view->len == 1 ? "" : "s",
		   list->is_in_time_order ? "in order of time" : "slowest first",
		   report->trace->emulated ? "; times are emulated" : "");
	put_histograms(out, list->histograms, height - 2);
	put_style(out, STYLE_BOLD);
	put_format(out, "%*s %*s%*s  call\n", NUMBER_WIDTH + 1, "window", COST_WIDTH,
		   report->selection.by_instructions ? "instr." : "duration", TID_WIDTH, "thread");
}

static int put_row(struct view *view, size_t index)
{
	const struct listed_window *row = &((struct list *)view)->windows.at[index];
	const struct trace_window *window = row->profile.window;
	const struct report *report = &view->browser->report;
	char text[MAX(NUMBER_SIZE, WALL_TIME_SIZE)];
	struct writer *out = report->out;

	put_char(out, window->note.number == view->browser->marked ? 'm' : ' ');
	put_right(out, text, print_decimal(text, window->note.number), NUMBER_WIDTH);
	put_char(out, ' ');
	put_cost_cell(out, report->selection.by_instructions ? CLOCK_INSTRUCTIONS : CLOCK_HARDWARE,
		      row->rank, !window_duration_is_known(&row->profile));
	put_right(out, text, print_decimal(text, window->note.tid), TID_WIDTH);
	put_str(out, "  ");
	put_name(out, window->name);
	put_call(out, call_of_window(window), true);
	put_notes(out, window, "  ", ", ");
	put_style(out, STYLE_WARNING);
	if (row->profile.end != END_RETURN && row->profile.end != END_PROBE)
		put_format(out, "  end: %s", window_end_name(row->profile.end));
	put_style(out, STYLE_DIM);
	if (window->note.unix_ns)
		put_format(out, "  %s", wall_time_text(text, window->note.unix_ns));
	return 0;
}

static int press(struct view *view, int key)
{
	struct list *list = (struct list *)view;
	u64 window = list->windows.at[view->cursor].profile.window->note.number;

	switch (key) {
	case '\n':
	case KEY_RIGHT:
		return tree_show(view->browser, window);
	case 'd':
		return page_show_diff(view->browser, window);
	case 'm':
		return browser_mark(view->browser, window);
	case 'o':
		list->is_in_time_order ^= true;
		sort_windows(list);
		return 0;
	case 'H':
		put_str(view->browser->report.out, list->histograms);
		return page_show(view->browser, "histograms", 0);
	default:
		return VIEW_PASS;
	}
}

static int fill(struct list *list)
{
	const struct report *report = &list->browser.report;
	const struct selection *selection = &report->selection;
	SCOPED(profile_fini) struct profile profile = { 0 };

	list->summary.lists_only = true;

	int err = flow_list_windows(report->trace, selection, &profile) ?:
			  summary_init(&list->summary, report)		?:
			  put_latencies(report->out, &list->summary, 0);

	vec_for_each(window, &profile.windows)
		err = err   ?:
			      vec_push(&list->windows,
				       (struct listed_window){ selection->by_instructions ?
								       window->insns :
								       window_duration_ns(window),
							       *window });
	list->histograms = strdup(browser_take_text(&list->browser));
	if (err || !list->histograms)
		return err ?: -ENOMEM;
	if (!list->windows.len)
		return fail(-ENOENT, "there is no window to browse");
	list->view.len = list->windows.len;
	sort_windows(list);
	return 0;
}

int browse(const struct report *report, const char *source_folder)
{
	SCOPED(list_fini)
	struct list list = { { &list.browser,
			       "q quit  ? help  Enter open  d diff  m mark  o order  / search",
			       .put_head = put_head, .put_row = put_row, .press = press },
			     { *report, .source_folder = source_folder } };
	bool colour = report->out->colour;

	/* The screen gets its styles from those of the text. */
	report->out->colour = true;
	report->out->memory = &list.browser.text;

	int result = report_check_capture(report) ?: fill(&list);

	progress_end();
	result = result ?: screen_open(colour);
	if (result)
		return result;
	if (report->selection.first_window && list.windows.len == 1)
		result = tree_show(&list.browser, report->selection.first_window);
	else
		result = view_run(&list.view);
	screen_close();
	return MIN(result, 0);
}
