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
	"  ptsnap diff 260\n"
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
	/* A lone number is a window, unless a file has that name. */
	if (len == 3 || count_parse(*operands, &number) || (len == 1 && !access(*operands, F_OK))) {
		command->reading.input.path = *operands++;
		len--;
	}
	for (int i = 0; i < len; i++)
		command->windows[2 - len + i] =
			parse_number(state, "a window", operands[i], 1, UINT64_MAX);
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

static int diff(struct report report, u64 typical, u64 slow)
{
	struct selection *selection = &report.selection;

	/* A single window has its typical one among the others. */
	if (selection->first_window && selection->first_window == selection->last_window) {
		slow = slow ?: selection->first_window;
		selection->first_window = selection->last_window = 0;
	}
	return report_check_window(&report, MAX(typical, slow))			     ?:
		       (typical ? 0 : report_pick_typical(&report, &slow, &typical)) ?:
		       report_diff(&report, typical, slow);
}

int diff_main(int argc, char **argv)
{
	const struct argp argp = { NULL, parse_option, "[FILE] [[A] B]", doc, reading_children };
	struct diff_command command = { .reading.output_flags = WRITER_PAGER | WRITER_COLOUR };
	struct reading *reading = &command.reading;

	argp_parse(&argp, argc, argv, 0, NULL, &command);

	int err = reading_open(reading) ?:
			  diff(reading->report, command.windows[0], command.windows[1]);

	return reading_close(reading, err);
}
