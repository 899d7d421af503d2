// SPDX-License-Identifier: GPL-2.0-only
/* Parses the options that say which windows and calls to see, and how. */
#include "cli/views.h"

#include "base/units.h"
#include "cli/commands.h"
#include "script/script.h"
#include "script/tree.h"

enum {
	KEY_WHERE = 0x100,
	KEY_FOCUS,
	KEY_HIDE,
	KEY_WHOLE_NAMES,
	KEY_INLINES,
	KEY_NO_INLINES,
	KEY_MIN_DURATION,
	KEY_NO_FOLD,
	KEY_FULL,
	KEY_SHORT,
};

static const struct argp_option question_options[] = {
	{ .doc = "What to look at:", .group = 8 },
	{ "where", KEY_WHERE, "CONDITION", 0,
	  "Only the windows whose notes or arguments meet it, as in 'cmd == \"get\" && duration > 1ms'" },
	{ "focus", KEY_FOCUS, "FUNCTION", 0, "Only the calls of FUNCTION, and what they call" },
	{ "hide", KEY_HIDE, "[FILE:]GLOB", 0,
	  "Count these functions as part of their callers; may be repeated" },
	{ "inlines", KEY_INLINES, NULL, 0, "Time inlined functions too, as DWARF describes them" },
	{ "no-inlines", KEY_NO_INLINES, NULL, 0,
	  "Never, even in a function that holds most of a window's time" },
	{ "whole-names", KEY_WHOLE_NAMES, NULL, 0, "Do not shorten long names in text" },
	{ 0 },
};

static const struct argp_option show_options[] = {
	{ .doc = "Trees:", .group = 6 },
	{ "source", 's', NULL, 0, "Add the file and line of each call, and inlined functions" },
	{ "short", KEY_SHORT, NULL, 0, "Open only the hot path of a long tree, as on a terminal" },
	{ "full", KEY_FULL, NULL, 0, "Open all of it, also on a terminal" },
	{ "no-fold", KEY_NO_FOLD, NULL, 0, "A line for every call, even in loops" },
	{ 0 },
};

static const struct argp_option filter_options[] = {
	{ .doc = "Which calls:", .group = 7 },
	{ "depth", 'd', "N", 0, "Only N levels below the root" },
	{ "min-duration", KEY_MIN_DURATION, "TIME", 0, "Only those that took TIME or longer" },
	{ 0 },
};

u64 parse_number(const struct argp_state *state, const char *what, const char *text, u64 min,
		 u64 max)
{
	u64 number = 0;
	int err = count_parse(text, &number);

	if (err == -EINVAL || (!err && number < min))
		argp_error(state, "%s must be a whole number, %" PRIu64 " or more, not '%s'", what,
			   min, text);
	else if (err || number > max)
		argp_error(state, "%s must be at most %" PRIu64, what, max);
	return number;
}

static error_t parse_question(int key, char *arg, struct argp_state *state)
{
	struct questions *questions = state->input;

	if ((key == KEY_FOCUS || key == KEY_HIDE) && !*arg)
		argp_error(state, "--%s needs the name of a function",
			   key == KEY_FOCUS ? "focus" : "hide");
	switch (key) {
	case KEY_WHERE:
		if (questions->where)
			argp_error(state,
				   "--where is given twice; join the conditions with && or ||");
		if (script_parse_query("--where", arg, &questions->where))
			argp_state_help(state, state->err_stream, ARGP_HELP_EXIT_ERR);
		return 0;
	case KEY_FOCUS:
		if (questions->focus)
			argp_error(state,
				   "--focus is given twice; * and ? match several functions");
		questions->focus = arg;
		return 0;
	case KEY_HIDE:
		if (vec_push(&questions->hidden, arg))
			argp_failure(state, STATUS_ERROR, ENOMEM, "--hide");
		return 0;
	case KEY_INLINES:
	case KEY_NO_INLINES:
		questions->inlines = key == KEY_INLINES;
		questions->no_inlines = key == KEY_NO_INLINES;
		return 0;
	case KEY_WHOLE_NAMES:
		questions->whole_names = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_filter_option(int key, char *arg, struct argp_state *state)
{
	struct node_filter *filter = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		*filter = ALL_NODES;
		return 0;
	case 'd':
		filter->max_depth = parse_number(state, "--depth", arg, 0, INT32_MAX);
		return 0;
	case KEY_MIN_DURATION:
		if (time_parse(arg, &filter->min_duration_ns))
			argp_error(state, "--min-duration takes a time in " TIME_UNITS ", not '%s'",
				   arg);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static error_t parse_show_option(int key, char *arg, struct argp_state *state)
{
	struct show_options *options = state->input;

	switch (key) {
	case 's':
		options->source = true;
		return 0;
	case KEY_NO_FOLD:
		options->no_fold = true;
		return 0;
	case KEY_FULL:
	case KEY_SHORT:
		options->brevity = key == KEY_FULL ? SHORT_NEVER : SHORT_ALWAYS;
		return 0;
	case ARGP_KEY_END:
		if (options->brevity == SHORT_ALWAYS &&
		    (options->no_fold || options->filter.min_duration_ns ||
		     options->filter.max_depth != ALL_NODES.max_depth))
			argp_error(
				state,
				"--short chooses the rows itself: leave out --no-fold, --depth and --min-duration");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp questions_argp = { question_options, parse_question };
const struct argp filter_argp = { filter_options, parse_filter_option };
const struct argp show_argp = { show_options, parse_show_option };

void questions_apply(const struct questions *questions, struct selection *selection)
{
	selection->where = questions->where;
	selection->shape =
		(struct shape){ questions->focus, questions->hidden.at, questions->hidden.len,
				questions->inlines, .never_inlines = questions->no_inlines };
}

void questions_fini(struct questions *questions)
{
	if (questions->where)
		script_free(TAKE(questions->where));
	vec_fini(&questions->hidden);
}
