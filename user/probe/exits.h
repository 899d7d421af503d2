/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a call can end. A uretprobe would tell, but it kills programs that throw or move stacks. */
#pragma once

#include "base/table.h"
#include "probe/site.h"

/* The exits of one or more functions. Zero all but `binaries`. */
struct exits {
	struct binaries *binaries;
	place_vec returns; /* return instructions, with those of tail calls and cold parts */
	struct table visited, targets, swept; /* of instructions, jumps and functions */
	place_vec pending;
	bool escapes; /* the last function added may also leave in a way that was not followed */
};

int exits_add(struct exits *exits, struct place entry);
/* Whether a jump that was seen leads to @place, which is then reached without a new call. */
bool exits_jump_to(const struct exits *exits, struct place place);
void exits_fini(struct exits *exits);

/*
 * callers.c: adds the return address of each call to @entry that the code of @binaries spells out.
 */
int callers_find(const struct binaries *binaries, struct place entry, place_vec *return_addresses);
/* guesses.c: adds the places where a call of @entry that is made through a pointer may end. */
int guesses_find(struct binaries *binaries, struct place entry, place_vec *returns,
		 place_vec *return_addresses);
