/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a short run of x86-64 instructions does to the registers. A probe may stand at one end of
 * such a run for the other, if the run takes no time to speak of: it cannot branch or trap, and of
 * memory it touches only the stack and fixed variables, which are at most once paged in.
 */
#pragma once

#include "probe/site.h"

#define EFFECTS_LEN_MAX 32

struct effects {
	/* Each in terms of the registers at the start, unless its bit is in `unknown`. */
	struct arg regs[PT_REGS];
	u32 unknown;
	u32 len;
	u64 start_vaddr;
	bool has_frame_pointer; /* at the start */
	bool may_store_variables;
	bool has_stored;
	s32 lowest_store; /* from the stack pointer at the start, or 0 */
};

void effects_init(struct effects *effects, struct place start, bool may_store_variables);
/* Adds the next instruction. Fails if it may not be part of a run. */
bool effects_add(struct effects *effects, const struct instruction *instruction);

/* Gives the value of @reg at the end, in terms of the start. */
bool effects_value(const struct effects *effects, enum reg reg, struct arg *value);
/* Gives the value of @reg at the start, in terms of the end. */
bool effects_origin(const struct effects *effects, enum reg reg, struct arg *value);
/* Whether the run leaves each of @regs, which has a bit for each enum reg, as it was. */
bool effects_keep(const struct effects *effects, u32 regs);
