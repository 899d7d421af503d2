// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap export: files for other viewers. */
#include "export/export.h"
#include "cli/commands.h"
#include "cli/reading.h"

enum { KEY_PERFETTO = READING_KEYS_END, KEY_FOLDED };

struct export_command {
	struct reading reading;
	struct node_filter filter;
	int format; /* the key of its option */
};

static const struct argp_option options[] = {
	{ .doc = "Format (choose one):", .group = 1 },
	{ "perfetto", KEY_PERFETTO, NULL, 0, "A timeline for ui.perfetto.dev, gzipped" },
	{ "folded", KEY_FOLDED, NULL, 0, "Folded stacks, for flame graphs and speedscope" },
	{ .doc = "Output:", .group = 2 },
	{ "output", 'o', "OUT", 0, "The file to write (default: standard output)" },
	{ 0 },
};

static const char doc[] =
	"Convert the trace in FILE (default: ptsnap.data) for another viewer."
	"\vExamples:\n"
	"  ptsnap export --perfetto -o trace.pftrace\n"
	"  ptsnap export perf.data --perfetto --min-duration=5us -o trace.pftrace\n"
	"  ptsnap export --folded --window=slowest | flamegraph.pl > slow.svg";

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct export_command *command = state->input;
	const char *path = command->reading.output_path;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->reading;
		state->child_inputs[1] = &command->filter;
		return 0;
	case KEY_PERFETTO:
	case KEY_FOLDED:
		if (command->format && command->format != key)
			argp_error(state, "--perfetto and --folded exclude each other");
		command->format = key;
		return 0;
	case 'o':
		command->reading.output_path = arg;
		return 0;
	case ARGP_KEY_END:
		if (!command->format)
			argp_error(state, "choose --perfetto or --folded");
		if (command->format == KEY_PERFETTO && (!path || strcmp(path, "-") == 0) &&
		    isatty(STDOUT_FILENO))
			argp_error(state, "a timeline is not text: name a file with -o");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int export_main(int argc, char **argv)
{
	const struct argp argp = { options, parse_option, "[FILE]", doc,
				   filtered_reading_children };
	struct export_command command = { 0 };
	struct reading *reading = &command.reading;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	reading->output_flags = command.format == KEY_PERFETTO ? WRITER_GZIP : 0;

	int err = reading_open(reading);

	if (!err && command.format == KEY_PERFETTO)
		err = report_perfetto(&reading->report, &command.filter);
	else if (!err)
		err = report_folded(&reading->report, &command.filter);
	return reading_close(reading, err);
}
