// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap stats: latencies and the time of each function. */
#include "cli/commands.h"
#include "cli/reading.h"

#define DEFAULT_TOP 30

enum { KEY_JSON = READING_KEYS_END, KEY_SORT, KEY_TOP, KEY_BY };

struct stats_command {
	struct reading reading;
	struct stats_options options;
	bool json, has_top;
};

static const struct argp_option options[] = {
	{ .doc = "Output:", .group = 1 },
	{ "sort", KEY_SORT, "KEY", 0,
	  "Order functions by `self` (the default), `total`, `calls` or `instructions`" },
	{ "by", KEY_BY, "NOTE", 0, "A latency for each value of a note or an argument" },
	{ "top", KEY_TOP, "N", 0,
	  "List N functions and values, or all for 0 (default: 30, and all in JSON)" },
	{ "json", KEY_JSON, NULL, 0, "One JSON object" },
	{ 0 },
};

static const char doc[] =
	"Print a latency histogram for each window name in FILE (default: ptsnap.data), and the "
	"calls, total time and self time of each function. Several captures are added up."
	"\vExamples:\n"
	"  ptsnap stats\n"
	"  ptsnap stats --by=cmd\n"
	"  ptsnap stats perf.data --sort=calls --top=10\n"
	"  ptsnap stats ptsnap.data.*Z --time=2027-01-31T02:00,2027-01-31T03:00\n"
	"  ptsnap stats --json | jq .windows";

static enum stats_order parse_order(const struct argp_state *state, const char *text)
{
	if (strcmp(text, "total") == 0)
		return ORDER_TOTAL;
	if (strcmp(text, "calls") == 0)
		return ORDER_CALLS;
	if (strcmp(text, "instructions") == 0)
		return ORDER_INSTRUCTIONS;
	if (strcmp(text, "self") != 0)
		argp_error(state,
			   "--sort takes `self`, `total`, `calls` or `instructions`, not '%s'",
			   text);
	return ORDER_SELF;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct stats_command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->reading;
		return 0;
	case KEY_SORT:
		command->options.order = parse_order(state, arg);
		return 0;
	case KEY_TOP:
		command->options.top = parse_number(state, "--top", arg, 0, UINT64_MAX);
		command->has_top = true;
		return 0;
	case KEY_BY:
		if (command->options.by)
			argp_error(
				state,
				"--by is given twice; group by one value, and choose by others with --where");
		command->options.by = arg;
		return 0;
	case KEY_JSON:
		command->json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int stats_main(int argc, char **argv)
{
	const struct argp argp = { options, parse_option, "[FILE...]", doc, reading_children };
	struct stats_command command = { .reading.takes_many = true };
	struct reading *reading = &command.reading;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	reading->output_flags = command.json ? 0 : WRITER_PAGER | WRITER_COLOUR;
	if (!command.json && !command.has_top)
		command.options.top = DEFAULT_TOP;

	int err = reading_open(reading);

	if (!err && command.json)
		err = report_stats_json(&reading->report, &command.options);
	else if (!err)
		err = report_stats(&reading->report, &command.options);
	return reading_close(reading, err);
}
