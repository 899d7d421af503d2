/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a call can end. A uretprobe would tell, but it kills programs that throw or move stacks. */
#pragma once

#include "base/table.h"
#include "probe/site.h"

struct jump {
	struct place from;
	u64 to_vaddr;
};

/* The exits of one or more functions. Zero all but `binaries`. */
struct exits {
	struct binaries *binaries;
	place_vec returns; /* return instructions, with those of tail calls and cold parts */
	struct table targets; /* of jumps */
	place_vec pending;

	/* The rest is about the last function added. */
	struct table visited, swept; /* of instructions, and functions */
	VEC(struct jump) jumps; /* that name their target */
	struct table entered; /* from another function, or through the table of a switch */
	place_vec tables; /* data whose address it takes, which may be those tables */
	place_vec opaque; /* functions with a jump that may lead anywhere in them */
	bool has_switch, is_incomplete;
	bool escapes; /* it may also leave in a way that was not followed */
};

int exits_add(struct exits *exits, struct place entry);
/* Whether a jump that was seen leads to @place, which is then reached without a new call. */
bool exits_jump_to(const struct exits *exits, struct place place);
bool exits_visited(const struct exits *exits, struct place place);
/* Whether @place may be reached other than by `jumps` or from the instruction before it. */
bool exits_may_enter(const struct exits *exits, struct place place);
void exits_fini(struct exits *exits);

/* callers.c: adds the return address of each direct or PLT call to @entry in @binaries. */
int callers_find(const struct binaries *binaries, struct place entry, place_vec *return_addresses);
/* guesses.c: adds the places where a call of @entry that is made through a pointer may end. */
int guesses_find(struct binaries *binaries, struct place entry, place_vec *returns,
		 place_vec *return_addresses);
