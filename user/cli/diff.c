// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap diff: why one window took longer than another. */
#include "analysis/pick.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/reading.h"

struct diff_command {
	struct reading reading;
	u64 windows[2]; /* A and B, or zeros */
};

static const char doc[] =
	"Explain why window B of FILE (default: ptsnap.data) took longer than window A: rank the "
	"callees that make the difference, and find the branch where the two part. By default B is "
	"the slowest window, and A a typical one of its name, with the same notes if there is one."
	"\vExamples:\n"
	"  ptsnap diff\n"
	"  ptsnap diff 12 260\n"
	"  ptsnap diff --by-instructions --hide='libc:*'\n"
	"  ptsnap diff requests.data --tid=4121";

static void parse_operands(const struct argp_state *state, struct diff_command *command)
{
	char **operands = state->argv + state->next;
	int len = state->argc - state->next;
	u64 number;

	if (len > 3)
		argp_error(state, "there are too many arguments");
	/* A lone number, or a FILE and a number. */
	if ((len == 1 && !count_parse(*operands, &number) && access(*operands, F_OK)) ||
	    (len == 2 && count_parse(*operands, &number) && !count_parse(operands[1], &number)))
		argp_error(state, "name two windows, or none");
	if (len % 2)
		command->reading.input.path = *operands++;
	for (int i = 0; len > 1 && i < 2; i++)
		command->windows[i] = parse_number(state, "a window", operands[i], 1, UINT64_MAX);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct diff_command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->reading;
		return 0;
	case ARGP_KEY_ARGS:
		parse_operands(state, command);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int diff(const struct report *report, u64 typical, u64 slow)
{
	int err = typical ? report_check_window(report, MAX(typical, slow)) :
			    report_pick_typical(report, &slow, &typical);

	return err ?: report_diff(report, typical, slow);
}

int diff_main(int argc, char **argv)
{
	const struct argp argp = { NULL, parse_option, "[FILE] [A B]", doc, reading_children };
	struct diff_command command = { .reading.output_flags = WRITER_PAGER | WRITER_COLOUR };
	struct reading *reading = &command.reading;

	argp_parse(&argp, argc, argv, 0, NULL, &command);

	int err = reading_open(reading) ?:
			  diff(&reading->report, command.windows[0], command.windows[1]);

	return reading_close(reading, err);
}
