// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap compare: what got slower from one capture to another. */
#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"

enum { KEY_JSON = READING_KEYS_END, KEY_MAX_INCREASE, KEY_BY, KEY_DURATIONS };

struct compare_command {
	struct reading reading;
	const char *new_path;
	struct compare_options options;
};

static const struct argp_option options[] = {
	{ .doc = "Output:", .group = 1 },
	{ "max-increase", KEY_MAX_INCREASE, "PERCENT", 0,
	  "Exit with status 4 if the windows of any name grew by more" },
	{ "by", KEY_BY, "NOTE", 0,
	  "Compare the windows of each value of a note or an argument apart" },
	{ "durations", KEY_DURATIONS, NULL, 0,
	  "Compare times, even where both captures count instructions" },
	{ "json", KEY_JSON, NULL, 0, "One JSON object" },
	{ 0 },
};

static const char doc[] =
	"Say which windows and functions got slower from the capture OLD to the capture NEW, which may "
	"be of another build: by instructions if both have them, else by durations, with a test for noise."
	"\vExamples:\n"
	"  ptsnap compare before.data after.data\n"
	"  ptsnap compare main.data branch.data --max-increase=0.5 --inlines\n"
	"  ptsnap compare monday.data tuesday.data --by=cmd";

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct compare_command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->reading;
		return 0;
	case ARGP_KEY_ARGS:
		if (state->argc - state->next == 2) {
			command->reading.input.path = state->argv[state->next];
			command->new_path = state->argv[state->next + 1];
		}
		return 0;
	case ARGP_KEY_END:
		if (!command->new_path)
			argp_error(
				state,
				"name two captures, OLD and NEW; `ptsnap diff` compares two windows of one");
		if (command->reading.choice)
			argp_error(state,
				   "here --window takes numbers, which hold for both captures");
		if (command->options.by_durations &&
		    command->reading.report.selection.by_instructions)
			argp_error(state, "--durations and --by-instructions exclude each other");
		return 0;
	case KEY_MAX_INCREASE:
		if (percent_parse(arg, &command->options.limit_percent))
			argp_error(
				state,
				"--max-increase takes a percentage, such as 5 or 0.5%%, not '%s'",
				arg);
		command->options.has_limit = true;
		return 0;
	case KEY_BY:
		command->options.by = arg;
		return 0;
	case KEY_DURATIONS:
		command->options.by_durations = true;
		return 0;
	case KEY_JSON:
		command->options.json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int compare(const struct compare_command *command, bool *is_past_limit)
{
	AUTO(trace_free) struct trace *trace = NULL;
	struct trace_options input = { command->new_path, command->reading.input.symfs };
	int err = trace_open(&input, &trace);
	struct report new = { trace, command->reading.report.selection };

	return err				    ?:
		       report_check_selection(&new) ?:
		       report_change(&command->reading.report, &new, &command->options,
				     is_past_limit);
}

int compare_main(int argc, char **argv)
{
	const struct argp argp = { options, parse_option, "OLD NEW", doc, reading_children };
	struct compare_command command = { 0 };
	struct reading *reading = &command.reading;
	bool is_past_limit = false;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	reading->output_flags = command.options.json ? 0 : WRITER_PAGER | WRITER_COLOUR;

	int status =
		reading_close(reading, reading_open(reading) ?: compare(&command, &is_past_limit));

	return status ?: is_past_limit ? STATUS_PAST_LIMIT : STATUS_DONE;
}
