// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap browse: windows, trees and source in the terminal. */
#include "browse/browse.h"
#include "base/diag.h"
#include "cli/commands.h"
#include "cli/reading.h"

enum { KEY_SOURCE_DIR = READING_KEYS_END };

struct browse_command {
	struct reading reading;
	const char *source_folder;
};

static const struct argp_option options[] = {
	{ .doc = "Source:", .group = 1 },
	{ "source-dir", KEY_SOURCE_DIR, "DIR", 0, "Look for source files in DIR first" },
	{ 0 },
};

static const char doc[] =
	"Walk through the windows of FILE (default: ptsnap.data), their trees and their source. The key "
	"? lists the others."
	"\vExamples:\n"
	"  ptsnap browse\n"
	"  ptsnap browse requests.data --where='cmd == \"sort\"'\n"
	"  ptsnap browse --window=slowest --inlines";

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct browse_command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->reading;
		return 0;
	case KEY_SOURCE_DIR:
		command->source_folder = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int browse_main(int argc, char **argv)
{
	const struct argp argp = { options, parse_option, "[FILE]", doc, reading_children };
	struct browse_command command = { .reading.output_flags = WRITER_COLOUR };
	struct reading *reading = &command.reading;

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		diag("`browse` needs a terminal for its input and its output");
		diag_hint("`ptsnap show` prints the trees as text; over ssh, add -t");
		return STATUS_ERROR;
	}
	return reading_close(reading, reading_open(reading) ?:
					      browse(&reading->report, command.source_folder));
}
