// SPDX-License-Identifier: GPL-2.0-only
/* Prints which windows and functions got slower from one capture to another. */
#include <math.h>
#include <stdio.h>

#include "analysis/change.h"
#include "base/diag.h"
#include "output/escape.h"
#include "report/clock.h"
#include "text/text.h"
#include "trace/query.h"

#define FUNCTIONS_SHOWN 5 /* of those that grew, and again of those that shrank */
#define EXTRA_WIDTH 14

static const char *const verdict_names[] = {
	[VERDICT_UNKNOWN] = "unknown",
	[VERDICT_SAME] = "same",
	[VERDICT_FASTER] = "faster",
	[VERDICT_SLOWER] = "slower",
};
static const char *const side_names[] = { "old", "new" };

struct printer {
	const struct compare_options *options;
	struct writer *out;
	const struct trace *traces[RUNS];
	struct change change;
};

static void printer_fini(struct printer *printer)
{
	change_fini(&printer->change);
}

static bool is_past(const struct printer *printer, const struct window_change *windows)
{
	return printer->options->has_limit && windows->verdict == VERDICT_SLOWER &&
	       windows->drift.least_percent > printer->options->limit_percent;
}

static double per_window(const struct window_change *windows, const u64 sums[RUNS],
			 enum run_side side)
{
	return (double)sums[side] / windows->costs[side].len;
}

/* A mean is shown with a decimal only where that matters. */
static char *print_count(char *to, double count)
{
	if (count < 100 && count != round(count))
		return to + snprintf(to, NUMBER_SIZE, "%.3g", count);
	return print_grouped(to, llround(count));
}

static char *print_amount(char *to, const struct printer *printer, double amount)
{
	return printer->change.counts_instructions ? print_count(to, amount) :
						     print_duration(to, llround(amount));
}

static void put_amounts(const struct printer *printer, double old, double new, bool is_estimate)
{
	char text[NUMBER_SIZE];

	put_str(printer->out, is_estimate ? "~" : "");
	put_bytes(printer->out, text, print_amount(text, printer, old) - text);
	put_str(printer->out, is_estimate ? " -> ~" : " -> ");
	put_bytes(printer->out, text, print_amount(text, printer, new) - text);
}

static void put_function(const struct printer *printer, const struct window_change *windows,
			 const struct function_change *function)
{
	char text[2 + NUMBER_SIZE] = { '~', function->extra < 0 ? '-' : '+' };
	double calls[] = { per_window(windows, function->calls, RUN_OLD),
			   per_window(windows, function->calls, RUN_NEW) };
	struct writer *out = printer->out;

	put_right(out, text + !function->is_estimated,
		  print_amount(text + 2, printer, fabs(function->extra)), EXTRA_WIDTH);
	put_str(out, "  ");
	put_name(out, function->name);
	put_str(out, function->is_inlined ? " (inlined): " : ": ");
	put_amounts(printer, per_window(windows, function->own, RUN_OLD),
		    per_window(windows, function->own, RUN_NEW), function->is_estimated);
	for (enum run_side side = 0; printer->change.counts_instructions && !function->is_inlined &&
				     calls[0] != calls[1] && side < RUNS;
	     side++) {
		put_str(out, side ? " -> " : ", in ");
		put_bytes(out, text, print_count(text, calls[side]) - text);
		put_str(out, side ? " calls" : "");
	}
	put_char(out, '\n');
}

static void put_functions(const struct printer *printer, const struct window_change *windows)
{
	size_t len = windows->functions.len, shown = 0;

	for (size_t i = 0; i < len; i++) {
		const struct function_change *function = windows->functions.at[i];

		if ((function->extra > 0 ? i : len - 1 - i) < FUNCTIONS_SHOWN) {
			put_function(printer, windows, function);
			shown++;
		}
	}
	if (shown < len)
		put_format(printer->out, "%*s  and %zu more; --json lists all\n", EXTRA_WIDTH,
			   "...", len - shown);
}

static void put_drift(const struct printer *printer, const struct window_change *windows)
{
	const struct drift *drift = &windows->drift;
	struct writer *out = printer->out;

	if (windows->verdict == VERDICT_UNKNOWN) {
		bool has_old = windows->windows[RUN_OLD] || windows->left_out[RUN_OLD];
		bool has_new = windows->windows[RUN_NEW] || windows->left_out[RUN_NEW];

		if (has_old == has_new)
			put_str(out, "too few windows to tell");
		else
			put_format(out, "only in the %s capture", side_names[has_new]);
		return;
	}
	put_style(out, windows->verdict == VERDICT_SLOWER ? STYLE_HOT : STYLE_PLAIN);
	if (windows->verdict == VERDICT_SAME && !printer->change.counts_instructions)
		put_str(out, "no change beyond noise");
	else
		put_str(out, verdict_names[windows->verdict]);
	put_format(out, ", %+.3g%%", drift->percent);
	put_style(out, STYLE_PLAIN);
	if (!printer->change.counts_instructions)
		put_format(out, " (%+.3g%% to %+.3g%%)", drift->least_percent, drift->most_percent);
	put_format(out, ": %s ", drift->statistic);
	put_amounts(printer, drift->old, drift->new, windows->is_counted);
}

static void put_windows(const struct printer *printer, const struct window_change *windows)
{
	struct writer *out = printer->out;

	put_style(out, STYLE_BOLD);
	put_name(out, windows->name);
	if (windows->value) {
		put_format(out, " with %s = ", printer->options->by);
		put_text(out, windows->value);
	}
	put_style(out, STYLE_PLAIN);
	put_str(out, ": ");
	put_drift(printer, windows);
	put_format(out, "; %" PRIu64 " and %" PRIu64 " windows%s", windows->windows[RUN_OLD],
		   windows->windows[RUN_NEW], windows->is_counted ? ", kept or not" : "");
	if (windows->left_out[RUN_OLD] + windows->left_out[RUN_NEW])
		put_format(out, ", without %" PRIu64 " and %" PRIu64 " that are not whole",
			   windows->left_out[RUN_OLD], windows->left_out[RUN_NEW]);
	if (is_past(printer, windows)) {
		put_style(out, STYLE_HOT);
		put_format(out, "; past the limit of %g%%", printer->options->limit_percent);
		put_style(out, STYLE_PLAIN);
	}
	put_char(out, '\n');
	put_functions(printer, windows);
}

static void put_change(const struct printer *printer)
{
	put_str(printer->out,
		printer->change.counts_instructions ?
			"instructions for each window, which are exact\n" :
			"durations of windows, with the range that noise leaves open\n");
	vec_for_each(windows, &printer->change.windows)
		put_windows(printer, *windows);
}

static void put_real(struct writer *out, const char *key, double value, bool is_known)
{
	if (is_known)
		put_format(out, ", \"%s\": %.12g", key, value);
	else
		put_format(out, ", \"%s\": null", key);
}

static void put_windows_json(const struct printer *printer, const struct window_change *windows)
{
	const struct drift *drift = &windows->drift;
	struct writer *out = printer->out;

	put_str(out, "{\"name\": ");
	put_json_string(out, windows->name);
	if (printer->options->by)
		put_json_text(out, "value", windows->value);
	put_json_text(out, "verdict", verdict_names[windows->verdict]);
	put_format(out, ", \"past_limit\": %s", is_past(printer, windows) ? "true" : "false");
	put_json_text(out, "statistic", drift->statistic);
	put_real(out, "old", drift->old, drift->statistic);
	put_real(out, "new", drift->new, drift->statistic);
	put_real(out, "percent", drift->percent, drift->statistic);
	put_real(out, "least_percent", drift->least_percent, drift->statistic);
	put_real(out, "most_percent", drift->most_percent, drift->statistic);
	put_str(out, windows->is_counted ? ", \"estimated\": true" : "");
	put_json_number(out, "old_windows", windows->windows[RUN_OLD]);
	put_json_number(out, "new_windows", windows->windows[RUN_NEW]);
	put_json_number(out, "left_out", windows->left_out[RUN_OLD] + windows->left_out[RUN_NEW]);
	put_str(out, ", \"functions\": [");
	vec_for_each(each, &windows->functions) {
		const struct function_change *function = *each;

		put_str(out, each == windows->functions.at ? "{\"name\": " : ", {\"name\": ");
		put_json_string(out, function->name);
		put_str(out, function->is_inlined ? ", \"inlined\": true" : "");
		put_str(out, function->is_estimated ? ", \"estimated\": true" : "");
		put_real(out, "old", per_window(windows, function->own, RUN_OLD), true);
		put_real(out, "new", per_window(windows, function->own, RUN_NEW), true);
		put_char(out, '}');
	}
	put_str(out, "]}");
}

static void put_change_json(const struct printer *printer, bool is_past_limit)
{
	struct writer *out = printer->out;

	put_format(out, "{\"measure\": \"%s\"",
		   printer->change.counts_instructions ? "instructions" : "duration_ns");
	put_real(out, "max_increase", printer->options->limit_percent, printer->options->has_limit);
	put_format(out, ", \"past_limit\": %s, \"windows\": [", is_past_limit ? "true" : "false");
	vec_for_each(windows, &printer->change.windows) {
		put_str(out, windows == printer->change.windows.at ? "" : ", ");
		put_windows_json(printer, *windows);
	}
	put_str(out, "]}\n");
}

/* The difference would be that of the recordings, and not of the programs. */
static int check_alike(const struct printer *printer)
{
	const struct trace *old = printer->traces[RUN_OLD], *new = printer->traces[RUN_NEW];
	bool counts = printer->change.counts_instructions;

	if (counts ? old->kernel == new->kernel : old->emulated == new->emulated)
		return 0;
	diag(counts ? "only %s has the kernel's instructions" :
		      "only %s has the times of an emulated machine",
	     ((counts ? old->kernel : old->emulated) ? old : new)->file->name);
	diag_hint("record the two in the same way");
	return -EINVAL;
}

static void warn_of_doubts(const struct printer *printer)
{
	const struct change *change = &printer->change;
	bool goes_by_kept = false;

	vec_for_each(windows, &change->windows)
		goes_by_kept |= (*windows)->verdict && !(*windows)->is_counted;
	for (enum run_side side = 0; side < RUNS; side++)
		if (goes_by_kept && change->discards[side])
			diag("%s discarded %" PRIu64
			     " windows, and only those that it kept are compared",
			     printer->traces[side]->file->name, change->discards[side]);
	if (change->counts_instructions)
		return;
	if (printer->traces[RUN_OLD]->emulated)
		diag("the times are those of an emulated machine");
	else if (strcmp(printer->traces[RUN_OLD]->host, printer->traces[RUN_NEW]->host) != 0)
		diag("the captures are from different hosts, whose speeds may differ");
}

/* A check in CI must not pass if nothing was compared. */
static int check_judged(const struct printer *printer)
{
	bool shares_names = false;

	vec_for_each(each, &printer->change.windows) {
		if ((*each)->verdict)
			return 0;
		shares_names |= (*each)->windows[RUN_OLD] + (*each)->left_out[RUN_OLD] &&
				(*each)->windows[RUN_NEW] + (*each)->left_out[RUN_NEW];
	}
	diag("nothing can be compared: %s",
	     !shares_names ? "the captures have no windows of the same name" :
	     printer->change.counts_instructions ?
			     "the windows have gaps, or were cut short" :
			     "there are too few windows to tell a change from noise");
	if (!shares_names)
		diag_hint(
			"record both with the same trigger; `ptsnap show --list` gives the names");
	else if (printer->change.counts_instructions)
		diag_hint("`ptsnap show` gives the cause; --durations compares their times");
	else
		diag_hint("record at least %d in each, and better 100", DRIFT_WINDOWS_MIN);
	return -ENOENT;
}

static int add_side(struct printer *printer, const struct report *report, enum run_side side)
{
	const char *by = printer->options->by;

	return (by ? trace_check_field(report->trace, "--by", by) : 0) ?:
		       change_add(&printer->change, report, side);
}

int report_change(const struct report *old, const struct report *new,
		  const struct compare_options *options, bool *is_past_limit)
{
	SCOPED(printer_fini)
	struct printer printer = { options,
				   old->out,
				   { old->trace, new->trace },
				   { !options->by_durations && !trace_is_sampled(old->trace) &&
					     !trace_is_sampled(new->trace),
				     options->by } };
	int err = report_check_capture(old) ?: report_check_capture(new) ?: check_alike(&printer);

	err = err ?: add_side(&printer, old, RUN_OLD) ?: add_side(&printer, new, RUN_NEW);
	err = err ?: change_judge(&printer.change) ?: check_judged(&printer);
	if (err)
		return err;

	*is_past_limit = false;
	vec_for_each(windows, &printer.change.windows)
		*is_past_limit |= is_past(&printer, *windows);
	warn_of_doubts(&printer);
	if (options->json)
		put_change_json(&printer, *is_past_limit);
	else
		put_change(&printer);
	return 0;
}
