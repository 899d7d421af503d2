// SPDX-License-Identifier: GPL-2.0-only
/* Parses the options that the reading commands share. */
#include <ctype.h>
#include <stdio.h>

#include "base/units.h"
#include "base/wall_time.h"
#include "cli/commands.h"
#include "cli/reading.h"

#define JOBS_MAX 1024

enum {
	KEY_TIME = 0x100,
	KEY_TID,
	KEY_SYMFS,
	KEY_RAW,
	KEY_CPU,
	KEY_IMAGE,
	KEY_FILTER,
	KEY_COLOUR,
	KEY_NO_PAGER,
	KEY_BY_INSTRUCTIONS,
};

static const struct argp_option reading_options[] = {
	{ .doc = "Which part of the trace:", .group = 10 },
	{ "window", 'w', "N", 0, "Window N, windows N-M, `median` or `slowest`" },
	{ "time", KEY_TIME, "A,B", 0,
	  "From time A to time B, either of which may be left out: dates with times, as `show` prints them, or seconds on the trace's clock. A date alone selects what ran then" },
	{ "tid", KEY_TID, "TID", 0, "One thread" },
	{ "by-instructions", KEY_BY_INSTRUCTIONS, NULL, 0,
	  "Rank and compare windows by their instructions, which repeat exactly, and not by time" },
	{ .doc = "Reading:", .group = 11 },
	{ "jobs", 'j', "N", 0, "Decode on N threads (default: one for each CPU)" },
	{ "symfs", KEY_SYMFS, "DIR", 0, "Look for the traced programs' files under DIR" },
	{ .doc = "A bare trace:", .group = 12 },
	{ "raw", KEY_RAW, NULL, 0, "FILE holds only Intel PT packets" },
	{ "cpu", KEY_CPU, "FAMILY/MODEL[/STEPPING]", 0, "The CPU that made them, for its errata" },
	{ "image", KEY_IMAGE, "FILE:OFFSET:VADDR", 0,
	  "The code at VADDR is in FILE from OFFSET on; may be repeated" },
	{ "filter", KEY_FILTER, "FIRST-LAST,...", 0, "The address filters that were set" },
	{ .doc = "On a terminal:", .group = 13 },
	{ "color", KEY_COLOUR, "WHEN", 0, "`auto` (the default), `always` or `never`" },
	{ "no-pager", KEY_NO_PAGER, NULL, 0, "Do not start a pager" },
	{ 0 },
};

static void parse_windows(const struct argp_state *state, char *text, struct reading *reading)
{
	struct selection *selection = &reading->report.selection;

	selection->first_window = selection->last_window = 0;
	reading->choice = strcmp(text, "median") == 0  ? CHOOSE_MEDIAN :
			  strcmp(text, "slowest") == 0 ? CHOOSE_SLOWEST :
							 CHOOSE_BY_NUMBER;
	if (reading->choice != CHOOSE_BY_NUMBER)
		return;
	if (!isdigit((u8)*text))
		argp_error(state, "--window takes N, N-M, `median` or `slowest`, not '%s'", text);

	u64 first = parse_number(state, "--window", strsep(&text, "-"), 1, UINT64_MAX);

	selection->first_window = first;
	if (!text)
		selection->last_window = first;
	else if (*text)
		selection->last_window =
			parse_number(state, "the last window", text, first, UINT64_MAX);
}

/* Seconds, as perf and the reports print them, unless there is a unit. Empty is no bound. */
static u64 parse_instant(const struct argp_state *state, const char *text)
{
	char seconds[64];
	u64 ns = 0;

	if (!*text || !time_parse(text, &ns))
		return ns;
	if (text[strspn(text, "0123456789.")] ||
	    snprintf(seconds, sizeof(seconds), "%ss", text) >= (int)sizeof(seconds) ||
	    time_parse(seconds, &ns))
		argp_error(
			state,
			"'%s' is not a time; write seconds, as in --time=12.5,12.75, or dates, as in --time=" WALL_TIME_EXAMPLE,
			text);
	return ns;
}

/* Returns false if neither is a time of the wall clock. */
static bool parse_dates(const struct argp_state *state, const char *from, const char *to,
			struct selection *selection)
{
	struct wall_span first = { 0 }, last = { 0 };
	bool has_first = !wall_time_parse(from, &first), has_last = !wall_time_parse(to, &last);

	if (!has_first && !has_last)
		return false;
	if ((*from && !has_first) || (*to && !has_last))
		argp_error(state,
			   "'%s' is no date like " WALL_TIME_EXAMPLE
			   ", as the other end of --time is; decimals follow a point",
			   has_first ? to : from);
	selection->from_ns = first.first_ns;
	selection->to_ns = last.last_ns;
	return true;
}

static void parse_times(const struct argp_state *state, char *text, struct selection *selection)
{
	char *from = strsep(&text, ",");

	selection->is_wall_clock = parse_dates(state, from, text ?: from, selection);
	if (!selection->is_wall_clock) {
		selection->from_ns = parse_instant(state, from);
		selection->to_ns = parse_instant(state, text ?: "");
	}
	if (!text && !selection->is_wall_clock)
		argp_error(state, "--time needs a comma: A,B or A, or ,B");
	if (!text)
		return;
	if (*text && selection->to_ns < selection->from_ns)
		argp_error(state, "--time ends before it starts");
	/* To the decoder, 0 would be no bound at all. */
	if (*text && !selection->to_ns)
		selection->to_ns = 1;
}

static void parse_colour(const struct argp_state *state, const char *text, struct reading *reading)
{
	if (strcmp(text, "auto") == 0)
		reading->colour = COLOUR_AUTO;
	else if (strcmp(text, "always") == 0)
		reading->colour = COLOUR_ALWAYS;
	else if (strcmp(text, "never") == 0)
		reading->colour = COLOUR_NEVER;
	else
		argp_error(state, "--color takes `auto`, `always` or `never`, not '%s'", text);
}

static error_t parse_input_option(int key, char *arg, struct argp_state *state)
{
	struct reading *reading = state->input;

	switch (key) {
	case ARGP_KEY_ARG:
		if (!reading->input.path)
			reading->input.path = arg;
		else if (!reading->takes_many)
			argp_error(
				state,
				"there can be only one FILE, and '%s' is a second; `stats` and `export` take many",
				arg);
		else if (vec_push(&reading->more_paths, arg))
			argp_failure(state, STATUS_ERROR, ENOMEM, "%s", arg);
		return 0;
	case KEY_SYMFS:
		reading->input.symfs = arg;
		return 0;
	case KEY_RAW:
		reading->input.raw = true;
		return 0;
	case KEY_CPU:
		reading->input.cpu = arg;
		return 0;
	case KEY_FILTER:
		reading->input.filters = arg;
		return 0;
	case KEY_IMAGE:
		if (vec_push(&reading->images, arg))
			argp_failure(state, STATUS_ERROR, ENOMEM, "--image");
		return 0;
	case ARGP_KEY_END:
		if (!reading->input.raw &&
		    (reading->input.cpu || reading->input.filters || reading->images.len))
			argp_error(state,
				   "--cpu, --image and --filter describe a bare trace: add --raw");
		if (reading->more_paths.len && (reading->input.raw || reading->choice ||
						reading->report.selection.first_window))
			argp_error(state, "--%s goes with one FILE",
				   reading->input.raw ? "raw" : "window");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_reading_option(int key, char *arg, struct argp_state *state)
{
	struct reading *reading = state->input;
	struct selection *selection = &reading->report.selection;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &reading->questions;
		return 0;
	case KEY_BY_INSTRUCTIONS:
		selection->by_instructions = true;
		return 0;
	case 'w':
		parse_windows(state, arg, reading);
		return 0;
	case KEY_TIME:
		parse_times(state, arg, selection);
		return 0;
	case KEY_TID:
		selection->tid = parse_number(state, "--tid", arg, 0, INT32_MAX);
		selection->has_tid = true;
		return 0;
	case 'j':
		selection->jobs = parse_number(state, "--jobs", arg, 1, JOBS_MAX);
		return 0;
	case KEY_COLOUR:
		parse_colour(state, arg, reading);
		return 0;
	case KEY_NO_PAGER:
		reading->no_pager = true;
		return 0;
	default:
		return parse_input_option(key, arg, state);
	}
}

static const struct argp_child question_children[] = { { &questions_argp }, { 0 } };

const struct argp reading_argp = { reading_options, parse_reading_option,
				   .children = question_children };
const struct argp_child reading_children[] = { { &reading_argp }, { 0 } };
