/* SPDX-License-Identifier: GPL-2.0-only */
/* What the commands that read a trace share: their common options, and opening and closing. */
#pragma once

#include "cli/views.h"
#include "load/load.h"

/* The keys of a command's own long options start here. */
#define READING_KEYS_END 0x200

enum window_choice { CHOOSE_BY_NUMBER, CHOOSE_MEDIAN, CHOOSE_SLOWEST };

/* Starts zeroed. */
struct reading {
	struct trace_options input;
	bool takes_many; /* the command may set it, before the arguments are parsed */
	bool needs_only_selected; /* of the windows; the command may set that too */
	VEC(const char *) more_paths;
	VEC(const char *) images;
	enum window_choice choice;
	struct questions questions;
	const char *output_path;
	enum writer_flags output_flags;
	bool no_pager;
	enum { COLOUR_AUTO, COLOUR_ALWAYS, COLOUR_NEVER } colour;

	struct report report; /* complete after reading_open() */
	struct writer out;
};

/* Parses FILE and the common options into a struct reading. */
extern const struct argp reading_argp;
/* That alone. */
extern const struct argp_child reading_children[];

/* Opens the trace and the output. Call reading_close() whether or not it succeeds. */
int reading_open(struct reading *reading);
/* Frees everything, and returns the exit status of a command whose result was @err. */
int reading_close(struct reading *reading, int err);
