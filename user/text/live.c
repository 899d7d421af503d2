// SPDX-License-Identifier: GPL-2.0-only
/* Shows the new windows of a growing capture. */
#include "text/live.h"

#include "load/load.h"

static int print_new_windows(struct live *live)
{
	const struct live_options *given = live->options;
	struct writer out;

	int err = writer_open(&out, NULL, given->json ? 0 : WRITER_COLOUR);
	if (err)
		return err;

	struct report report = { live->trace, given->selection, &out };
	struct show_options options = given->show;

	out.whole_names = given->whole_names;
	options.follows_others = live->has_printed;
	report.selection.first_window = live->printed + 1;
	/* The other CPUs belong to the traced program. */
	report.selection.jobs = 1;
	err = given->json ? report_tree_json(&report, &options) : report_tree(&report, &options);

	int close_err = writer_close(&out);

	live->has_printed |= out.used;
	return err ?: close_err;
}

int live_print(struct live *live, const char *path)
{
	struct trace_options options = { .path = path, .growing = true };

	int err = live->trace ? trace_refresh(live->trace) : trace_open(&options, &live->trace);
	if (err)
		return err;

	u64 last = last_window_number(live->trace);
	if (last <= live->printed)
		return 0;

	err = print_new_windows(live);
	live->printed = last;
	return err;
}

void live_fini(struct live *live)
{
	if (live->trace)
		trace_free(TAKE(live->trace));
	live->printed = 0;
}
