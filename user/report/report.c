// SPDX-License-Identifier: GPL-2.0-only
/* Opens one capture after another, so that memory does not grow with their number. */
#include "report/report.h"

#include "base/diag.h"
#include "load/load.h"
#include "trace/query.h"

int report_check_selection(const struct report *report)
{
	const struct trace *trace = report->trace;
	const struct selection *selection = &report->selection;

	if (selection->by_instructions && trace_is_sampled(trace)) {
		diag("--by-instructions needs PT: this capture holds samples, which count none");
		diag_hint("record with --tracer=pt, which `ptsnap-lab` has on any machine");
		return -ENOTSUP;
	}

	/* One of many captures need not have the notes of the others. */
	int err = selection->where ? report_check_capture(report) ?:
				     (report->more_len ? 0 : query_check(selection->where, trace)) :
				     0;

	if (err || !selection->is_wall_clock || *trace->host)
		return err;
	diag("%s has no times of the wall clock", trace->file->name);
	diag_hint("give --time seconds on the trace's own clock, as `ptsnap show --json` has them");
	return -EINVAL;
}

int report_check_capture(const struct report *report)
{
	if (report->trace->capture)
		return 0;
	diag("this trace has no windows, as ptsnap did not record it");
	diag_hint("select a part of it with --time and --tid, in `show`, `stats` or `export`");
	return -EINVAL;
}

int report_check_window(const struct report *report, u64 number)
{
	u64 last = last_window_number(report->trace);
	int err = report_check_capture(report);

	if (err || number <= last)
		return err;
	return fail(-ENOENT, "there is no window %" PRIu64 ": the capture holds %" PRIu64, number,
		    last);
}

static int check_one_of_many(const struct report *report)
{
	if (report->trace->capture)
		return report_check_selection(report);
	diag("%s is no capture of ptsnap's, and only those can be read together",
	     report->trace->file->name);
	diag_hint("read it by itself");
	return -EINVAL;
}

int report_each(const struct report *report, int (*visit)(void *context, const struct report *one),
		void *context)
{
	int err = (report->more_len ? check_one_of_many(report) : 0) ?: visit(context, report);

	for (size_t i = 0; !err && i < report->more_len; i++) {
		AUTO(trace_free) struct trace *trace = NULL;
		struct trace_options options = { report->more_paths[i],
						 report->trace->spaces.catalog.symfs,
						 .jobs = report->selection.jobs };
		struct report one = *report;

		err = trace_open(&options, &trace);
		one.trace = trace;
		err = err ?: check_one_of_many(&one) ?: visit(context, &one);
	}
	return err;
}
