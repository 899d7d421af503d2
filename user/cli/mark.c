// SPDX-License-Identifier: GPL-2.0-only
/* `ptsnap mark`: opens or closes the manual windows of a running recorder. */
#include <argp.h>

#include "base/units.h"
#include "cli/commands.h"
#include "record/control.h"

struct mark_options {
	enum control_command command;
	u64 pid;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct mark_options *options = state->input;

	if (key == ARGP_KEY_END && state->arg_num != 2)
		argp_error(state, "give `open` or `close`, and the PID of the recording ptsnap");
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	if (state->arg_num) {
		if (count_parse(arg, &options->pid) || !options->pid || options->pid > INT_MAX)
			argp_error(state, "the PID must be a number above 0");
	} else if (strcmp(arg, "open") == 0) {
		options->command = CONTROL_OPEN;
	} else if (strcmp(arg, "close") == 0) {
		options->command = CONTROL_CLOSE;
	} else {
		argp_error(state, "a mark is `open` or `close`");
	}
	return 0;
}

int mark_main(int argc, char **argv)
{
	static const struct argp argp = {
		.parser = parse_option,
		.args_doc = "(open | close) PID",
		.doc = "Opens or closes the manual windows of the ptsnap with that PID, and returns "
		       "once that is done. Each of the target's threads that runs in between gets "
		       "a window.\v"
		       "Examples:\n"
		       "  ptsnap --open=manual -p 4121 &\n"
		       "  ptsnap mark open $!; curl localhost:8080/slow; ptsnap mark close $!",
	};
	struct mark_options options = { 0 };

	argp_parse(&argp, argc, argv, 0, NULL, &options);
	return exit_status_of(control_send(options.pid, options.command));
}
