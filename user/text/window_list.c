// SPDX-License-Identifier: GPL-2.0-only
/* Lists windows, a line for each. */
#include <stdio.h>

#include "analysis/latency.h"
#include "base/wall_time.h"
#include "output/escape.h"
#include "report/clock.h"
#include "report/heading.h"
#include "report/labels.h"
#include "text/text.h"

#define NUMBER_WIDTH 7
#define WORK_WIDTH 14
#define TID_WIDTH 8

static int compare_windows(const void *left, const void *right, void *by_instructions)
{
	const struct window_profile *a = left, *b = right;
	u64 first = *(bool *)by_instructions ? a->insns : window_duration_ns(a);
	u64 second = *(bool *)by_instructions ? b->insns : window_duration_ns(b);

	if (first != second)
		return first > second ? -1 : 1;
	return a->window->note.number < b->window->note.number ? -1 : 1;
}

static void put_window(const struct report *report, const struct window_profile *profile)
{
	const struct trace_window *window = profile->window;
	char text[MAX(NUMBER_SIZE, WALL_TIME_SIZE)];
	struct writer *out = report->out;

	put_right(out, text, print_decimal(text, window->note.number), NUMBER_WIDTH);
	put_char(out, ' ');
	put_cost_cell(out, fidelity_of(report->trace).clock, window_duration_ns(profile),
		      !window_duration_is_known(profile));
	put_right(out, text, print_grouped(text, profile->insns), WORK_WIDTH);
	put_right(out, text, print_decimal(text, window->note.tid), TID_WIDTH);
	put_str(out, "  ");
	if (window->note.unix_ns)
		put_format(out, "%s  ", wall_time_text(text, window->note.unix_ns));
	put_name(out, window->name);
	put_notes(out, window, "  ", ", ");
	put_style(out, STYLE_WARNING);
	if (profile->end != END_RETURN && profile->end != END_PROBE)
		put_format(out, "  end: %s", window_end_name(profile->end));
	if (profile->gaps)
		put_format(out, "  %" PRIu64 " gap%s", profile->gaps,
			   profile->gaps == 1 ? "" : "s");
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

static void put_head(const struct report *report, const struct note_window *first)
{
	char text[WALL_TIME_SIZE];
	int time_width = first->unix_ns ? strlen(wall_time_text(text, first->unix_ns)) + 2 : 0;

	put_style(report->out, STYLE_BOLD);
	put_format(report->out, "%*s %*s%*s%*s  %-*sname", NUMBER_WIDTH, "window", COST_WIDTH,
		   "duration", WORK_WIDTH,
		   trace_is_sampled(report->trace) ? "samples" : "instructions", TID_WIDTH,
		   "thread", time_width, time_width ? "start" : "");
	put_style(report->out, STYLE_PLAIN);
	put_char(report->out, '\n');
}

int report_window_list(const struct report *report, const struct node_filter *filter)
{
	SCOPED(profile_fini) struct profile profile = { 0 };
	bool by_instructions = report->selection.by_instructions;
	int err = report_check_capture(report) ?:
			  flow_profile(report->trace, &report->selection, &profile);

	if (err || !profile.windows.len)
		return err;
	qsort_r(profile.windows.at, profile.windows.len, sizeof(*profile.windows.at),
		compare_windows, &by_instructions);
	put_head(report, &profile.windows.at->window->note);
	vec_for_each(window, &profile.windows)
		if (!report->out->err && window_duration_ns(window) >= filter->min_duration_ns)
			put_window(report, window);
	if (fidelity_of(report->trace).clock == CLOCK_EMULATED)
		put_clock_note(report->out, fidelity_of(report->trace));
	return report->out->err;
}
