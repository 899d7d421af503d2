// SPDX-License-Identifier: GPL-2.0-only
/* Shows the new windows of a growing capture. */
#include "text/live.h"

#include "load/load.h"
#include "text/text.h"

static int print_new_windows(const struct live *live)
{
	struct writer out;

	int err = writer_open(&out, NULL, live->json ? 0 : WRITER_COLOUR);
	if (err)
		return err;

	/* One job: the other CPUs belong to the traced program. */
	struct report report = { live->trace,
				 { .first_window = live->printed + 1, .jobs = 1 },
				 &out };
	struct show_options options = { .filter = ALL_NODES, .follows_others = live->has_printed };

	err = live->json ? report_tree_json(&report, &options) : report_tree(&report, &options);

	int close_err = writer_close(&out);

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
	live->has_printed = true;
	return err;
}

void live_fini(struct live *live)
{
	if (live->trace)
		trace_free(TAKE(live->trace));
	live->printed = 0;
}
