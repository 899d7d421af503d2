// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap export: files for other viewers. */
#include "export/export.h"
#include "cli/commands.h"
#include "cli/reading.h"

enum { KEY_PERFETTO = READING_KEYS_END, KEY_FOLDED, KEY_PPROF, KEY_TABLE };

struct format {
	int key;
	const char *argument; /* of its option, or NULL */
	int (*report)(const struct report *report, const struct node_filter *filter);
	const char *binary; /* what it is, unless it is text */
};

static const struct format formats[] = {
	{ KEY_PERFETTO, NULL, report_perfetto, "a timeline" },
	{ KEY_FOLDED, NULL, report_folded },
	{ KEY_PPROF, NULL, report_pprof, "a profile" },
	{ KEY_TABLE, "windows", report_windows_table },
	{ KEY_TABLE, "calls", report_calls_table },
};

struct export_command {
	struct reading reading;
	struct node_filter filter;
	const struct format *format;
};

static const struct argp_option options[] = {
	{ .doc = "Format (choose one):", .group = 1 },
	{ "perfetto", KEY_PERFETTO, NULL, 0, "A timeline for ui.perfetto.dev, gzipped" },
	{ "folded", KEY_FOLDED, NULL, 0, "Folded stacks, for flame graphs and speedscope" },
	{ "pprof", KEY_PPROF, NULL, 0,
	  "A profile for `go tool pprof`, Pyroscope and Parca, gzipped" },
	{ "table", KEY_TABLE, "ROWS", 0,
	  "A flat JSON line for each of the `windows` or `calls`, for SQL engines" },
	{ .doc = "Output:", .group = 2 },
	{ "output", 'o', "OUT", 0, "The file to write (default: standard output)" },
	{ 0 },
};

static const char doc[] =
	"Convert the trace in FILE (default: ptsnap.data) for another viewer. Several captures go into one output."
	"\vExamples:\n"
	"  ptsnap export --perfetto -o trace.pftrace\n"
	"  ptsnap export perf.data --perfetto --min-duration=5us -o trace.pftrace\n"
	"  ptsnap export --folded --window=slowest | flamegraph.pl > slow.svg\n"
	"  ptsnap export ptsnap.data.*Z --pprof -o week.pb.gz\n"
	"  ptsnap export */capture.*Z --table=windows -o windows.jsonl";

static void parse_format(const struct argp_state *state, int key, const char *arg,
			 struct export_command *command)
{
	for (const struct format *format = formats; format < formats + ARRAY_SIZE(formats);
	     format++) {
		if (format->key != key || (format->argument && strcmp(format->argument, arg) != 0))
			continue;
		if (command->format && command->format != format)
			argp_error(state, "the formats exclude each other: give one");
		command->format = format;
		return;
	}
	argp_error(state, "--table takes `windows` or `calls`, not '%s'", arg);
}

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
	case KEY_PPROF:
	case KEY_TABLE:
		parse_format(state, key, arg, command);
		return 0;
	case 'o':
		command->reading.output_path = arg;
		return 0;
	case ARGP_KEY_END:
		if (!command->format)
			argp_error(state, "choose --perfetto, --folded, --pprof or --table");
		else if (command->format->binary && (!path || strcmp(path, "-") == 0) &&
			 isatty(STDOUT_FILENO))
			argp_error(state, "%s is not text: name a file with -o",
				   command->format->binary);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int export_main(int argc, char **argv)
{
	const struct argp_child children[] = { { &reading_argp }, { &filter_argp }, { 0 } };
	const struct argp argp = { options, parse_option, "[FILE...]", doc, children };
	struct export_command command = { .reading = { .takes_many = true,
						       .needs_only_selected = true } };
	struct reading *reading = &command.reading;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	reading->output_flags = command.format->binary ? WRITER_GZIP : 0;

	int err =
		reading_open(reading) ?: command.format->report(&reading->report, &command.filter);

	return reading_close(reading, err);
}
