// SPDX-License-Identifier: GPL-2.0-only
/* Opens and closes the trace and the output of a reading command. */
#include "cli/reading.h"

#include <sys/stat.h>

#include "analysis/pick.h"
#include "base/diag.h"
#include "base/sysfile.h"
#include "cli/commands.h"
#include "load/load.h"
#include "output/progress.h"

#define DEFAULT_INPUT "ptsnap.data"

static void on_progress(void *context, u64 done_bytes, u64 total_bytes)
{
	progress_update(done_bytes, total_bytes);
}

static int choose_windows(struct reading *reading)
{
	struct selection *selection = &reading->report.selection;
	struct picked_windows picked;

	if (selection->first_window)
		return report_check_window(&reading->report, selection->first_window);
	if (reading->choice == CHOOSE_BY_NUMBER)
		return 0;

	int err = report_pick_windows(&reading->report, 0, &picked);
	if (err)
		return err;

	selection->first_window = reading->choice == CHOOSE_MEDIAN ? picked.median : picked.slowest;
	selection->last_window = selection->first_window;
	return 0;
}

/* A file that is named twice would count twice, and one that is the output would be lost. */
static int check_paths(const struct reading *reading)
{
	SCOPED(table_fini) struct table seen = { 0 };
	struct stat status;

	for (size_t i = 0; i <= reading->more_paths.len; i++) {
		const char *path = i ? reading->more_paths.at[i - 1] : reading->input.path;

		if (reading->output_path && same_file(reading->output_path, path)) {
			diag("%s is the trace itself", reading->output_path);
			diag_hint("give -o the name of a new file");
			return -EINVAL;
		}
		if (stat(path, &status)) {
			if (i)
				return fail_errno(-errno, "cannot open %s", path);
			continue;
		}

		u64 key = hash_bytes(status.st_dev, &status.st_ino, sizeof(status.st_ino));
		const char *twin = table_get(&seen, key);

		if (twin && same_file(twin, path))
			return fail(-EINVAL, "%s and %s are one file: name it once", twin, path);
		if (table_put(&seen, key, (void *)path))
			return -ENOMEM;
	}
	return 0;
}

static int open_output(struct reading *reading)
{
	enum writer_flags flags = reading->output_flags;

	if (reading->no_pager)
		flags &= ~WRITER_PAGER;
	if (reading->colour == COLOUR_NEVER)
		flags &= ~WRITER_COLOUR;
	if (reading->colour == COLOUR_ALWAYS && (flags & WRITER_COLOUR))
		flags |= WRITER_FORCE_COLOUR;

	int err = writer_open(&reading->out, reading->output_path, flags);
	if (err)
		return err;

	reading->out.whole_names = reading->questions.whole_names;
	reading->report.out = &reading->out;
	return 0;
}

static void limit_input(struct reading *reading)
{
	const struct selection *selection = &reading->report.selection;

	/* The names in --where are checked against all windows. */
	if (!reading->needs_only_selected || selection->where)
		return;
	reading->input.first_window = selection->first_window;
	reading->input.last_window = selection->last_window;
	reading->input.only_slowest = reading->choice == CHOOSE_SLOWEST &&
				      !selection->first_window && !selection->has_tid &&
				      !selection->from_ns && !selection->to_ns &&
				      !selection->by_instructions && !selection->shape.focus;
}

int reading_open(struct reading *reading)
{
	reading->input.path = reading->input.path ?: DEFAULT_INPUT;
	reading->input.images = reading->images.at;
	reading->input.images_len = reading->images.len;
	reading->report.more_paths = reading->more_paths.at;
	reading->report.more_len = reading->more_paths.len;
	questions_apply(&reading->questions, &reading->report.selection);
	reading->input.jobs = reading->report.selection.jobs;
	limit_input(reading);

	int err = check_paths(reading) ?: trace_open(&reading->input, &reading->report.trace);
	if (err)
		return err;

	reading->report.selection.progress = on_progress;
	progress_begin();
	return report_check_selection(&reading->report) ?:
		       choose_windows(reading)		?:
							  open_output(reading);
}

/* A mistyped thread or time would otherwise give no output and no reason. */
static void explain_silence(const struct selection *selection)
{
	if (selection->where || selection->shape.focus) {
		diag("nothing matches %s", !selection->where	  ? "--focus" :
					   selection->shape.focus ? "--where and --focus" :
								    "--where");
		diag_hint(
			"`ptsnap show --list` gives the notes, and `ptsnap stats --top=0` the functions");
		return;
	}
	if (!selection->has_tid && !selection->from_ns && !selection->to_ns)
		return;
	diag("nothing matches --tid or --time");
	diag_hint("`ptsnap show --json --depth=0` gives the threads and times that there are");
}

int reading_close(struct reading *reading, int err)
{
	int close_err = reading->report.out ? writer_close(reading->report.out) : 0;

	progress_end();
	if (!err && !reading->out.used)
		explain_silence(&reading->report.selection);
	if (reading->report.trace)
		trace_free(reading->report.trace);
	questions_fini(&reading->questions);
	vec_fini(&reading->images);
	vec_fini(&reading->more_paths);
	return exit_status_of(err ?: close_err);
}
