/* SPDX-License-Identifier: GPL-2.0-only */
/* Adds finished trees to a profile, by opening and closing their frames once more. */
#pragma once

#include "flow/stack.h"

/* Set `profile` and the stack's tallies, zero the rest, and call stack_init(). */
struct replay {
	struct profile *profile;
	struct stack stack;
	VEC(const struct node *) open;
};

/* Returns 0 or -ENOMEM. */
int replay_tree(void *replay, const struct tree *tree);
void replay_fini(struct replay *replay);
