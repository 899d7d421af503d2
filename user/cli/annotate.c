// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap annotate: a function's source, with executions and time. */
#include "analysis/pick.h"
#include "cli/commands.h"
#include "cli/reading.h"

enum { KEY_JSON = READING_KEYS_END, KEY_ASM, KEY_BESIDE, KEY_SOURCE_DIR };

struct annotate_command {
	struct reading reading;
	struct annotate_options options;
	bool beside_typical;
};

static const struct argp_option options[] = {
	{ .doc = "Output:", .group = 1 },
	{ "asm", KEY_ASM, NULL, 0, "The instructions that ran, and not the lines" },
	{ "beside", KEY_BESIDE, "N", 0,
	  "Set window N, or a `typical` one, beside that of --window, or else beside the slowest" },
	{ "source-dir", KEY_SOURCE_DIR, "DIR", 0, "Look for source files in DIR first" },
	{ "json", KEY_JSON, NULL, 0, "One JSON object a line for each line or instruction" },
	{ 0 },
};

static const char doc[] =
	"Print the source of FUNCTION with the executions, time and branches of each line in FILE "
	"(default: ptsnap.data). It may have been inlined."
	"\vExamples:\n"
	"  ptsnap annotate parse\n"
	"  ptsnap annotate parse --window=slowest --beside=typical\n"
	"  ptsnap annotate kernel.data do_mkdirat --asm\n"
	"  ptsnap annotate parse --json | jq 'select(.executions == 0) | .line'";

static void parse_operands(const struct argp_state *state, struct annotate_command *command)
{
	char **operands = state->argv + state->next;
	int len = state->argc - state->next;

	if (len > 2)
		argp_error(state, "there are too many arguments; * and ? match several functions");
	command->reading.input.path = len == 2 ? *operands++ : NULL;
	command->options.pattern = *operands;
}

static void check_options(const struct argp_state *state, struct annotate_command *command)
{
	struct reading *reading = &command->reading;
	const struct selection *selection = &reading->report.selection;

	if (!command->options.pattern || !*command->options.pattern)
		argp_error(state, "name a function; `ptsnap stats` lists those that ran");
	if (reading->questions.focus || reading->questions.hidden.len)
		argp_error(state,
			   "--focus and --hide shape trees, and a function's source has none");
	if (!command->options.beside && !command->beside_typical)
		return;
	if (selection->first_window != selection->last_window)
		argp_error(state, "--beside goes with one window");
	if (!selection->first_window && !reading->choice)
		reading->choice = CHOOSE_SLOWEST;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct annotate_command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->reading;
		return 0;
	case ARGP_KEY_ARGS:
		parse_operands(state, command);
		return 0;
	case ARGP_KEY_END:
		check_options(state, command);
		return 0;
	case KEY_ASM:
		command->options.instructions = true;
		return 0;
	case KEY_BESIDE:
		command->beside_typical = strcmp(arg, "typical") == 0;
		if (!command->beside_typical)
			command->options.beside = parse_number(
				state, "--beside, unless it is `typical`,", arg, 1, UINT64_MAX);
		return 0;
	case KEY_SOURCE_DIR:
		command->options.source_folder = arg;
		return 0;
	case KEY_JSON:
		command->options.json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int annotate_main(int argc, char **argv)
{
	const struct argp argp = { options, parse_option, "[FILE] FUNCTION", doc,
				   reading_children };
	struct annotate_command command = { 0 };
	struct reading *reading = &command.reading;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	reading->output_flags = command.options.json ? 0 : WRITER_PAGER | WRITER_COLOUR;

	int err = reading_open(reading);

	if (!err && command.beside_typical) {
		struct report all = reading->report;
		u64 slow = all.selection.first_window;

		all.selection.first_window = all.selection.last_window = 0;
		err = report_pick_typical(&all, &slow, &command.options.beside);
	}
	return reading_close(reading, err ?: report_annotation(&reading->report, &command.options));
}
