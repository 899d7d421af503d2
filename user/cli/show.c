// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap show: call trees. */
#include "cli/commands.h"
#include "cli/reading.h"

enum { KEY_JSON = READING_KEYS_END, KEY_LIST };

struct show_command {
	struct reading reading;
	struct show_options options;
	bool json, list;
};

static const struct argp_option options[] = {
	{ .doc = "Output:", .group = 1 },
	{ "list", KEY_LIST, NULL, 0, "A line for each window, slowest first" },
	{ "json", KEY_JSON, NULL, 0, "One JSON object a line for each window, with every call" },
	{ 0 },
};

static const char doc[] =
	"Print the timed call tree of each window in FILE (default: ptsnap.data). A star marks the "
	"path that took more than half of the time."
	"\vExamples:\n"
	"  ptsnap show --list\n"
	"  ptsnap show --window=slowest --source\n"
	"  ptsnap show --where='cmd == \"sort\"' --focus=qsort --hide='libc:*'\n"
	"  ptsnap show --depth=2 --min-duration=10us\n"
	"  ptsnap show perf.data --tid=4121 --time=52.1,52.2\n"
	"  ptsnap show --json | jq .duration_ns";

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct show_command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->reading;
		state->child_inputs[1] = &command->options.filter;
		state->child_inputs[2] = &command->options;
		return 0;
	case ARGP_KEY_END:
		if (command->list && command->json)
			argp_error(
				state,
				"--list is text; `ptsnap export --table=windows` has its rows as JSON");
		return 0;
	case KEY_LIST:
		command->list = true;
		return 0;
	case KEY_JSON:
		command->json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int show_main(int argc, char **argv)
{
	const struct argp_child children[] = {
		{ &reading_argp }, { &filter_argp }, { &show_argp }, { 0 }
	};
	const struct argp argp = { options, parse_option, "[FILE]", doc, children };
	struct show_command command = { .reading.needs_only_selected = true };
	struct reading *reading = &command.reading;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	reading->output_flags = command.json ? 0 : WRITER_PAGER | WRITER_COLOUR;

	int err = reading_open(reading);

	if (!err && command.list)
		err = report_window_list(&reading->report, &command.options.filter);
	else if (!err && command.json)
		err = report_tree_json(&reading->report, &command.options);
	else if (!err)
		err = report_tree(&reading->report, &command.options);
	return reading_close(reading, err);
}
