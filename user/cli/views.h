/* SPDX-License-Identifier: GPL-2.0-only */
/* The options that say what to see of a trace. `--live` shares them with the reading commands. */
#pragma once

#include <argp.h>

#include "text/text.h"

/* Starts zeroed. */
struct questions {
	struct script *where;
	const char *focus;
	VEC(const char *) hidden;
	bool whole_names, inlines, no_inlines;
};

/* Their inputs are a struct questions, a struct node_filter and a struct show_options. */
extern const struct argp questions_argp, filter_argp, show_argp;

/* @selection then points into @questions. */
void questions_apply(const struct questions *questions, struct selection *selection);
void questions_fini(struct questions *questions);
/* Ends the process with a usage error unless @text is a number from @min to @max. */
u64 parse_number(const struct argp_state *state, const char *what, const char *text, u64 min,
		 u64 max);
