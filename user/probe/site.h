/* SPDX-License-Identifier: GPL-2.0-only */
/* Where in a function's machine code a uprobe may go. */
#pragma once

#include "probe/instruction.h"
#include "rules.h"

/* A place for a uprobe, and what it stands for. */
struct spot {
	struct place place;
	struct site site;
};

typedef VEC(struct spot) spot_vec;

static inline void spot_vec_fini(spot_vec *spots)
{
	vec_fini(spots);
}

bool site_is_emulated(struct place place);
/* Whether a HOOK_FINISH can do the instruction's work. Gives its `distance`. */
bool site_can_be_finished(struct place place, s32 *distance);
/* Whether decoding the function that holds @place, from its start, comes to @place. */
bool site_starts_instruction(struct place place);
/*
 * Moves @place past instructions that take no probe. Fails if that would pass a branch, or a change
 * to the stack pointer or to one of @live, which has a bit for each enum reg.
 */
bool site_settle(struct place *place, u32 live);

/* Whether @place is in code that keeps to Go's register convention. */
bool site_is_go(struct place place);
/*
 * A Go function starts again after its stack has grown, so a call begins after the stack check.
 * Gives that check's last jump, if there is one.
 */
bool site_stack_check(struct place entry, struct instruction *jump);
/* Where a call of the function at @entry begins. */
struct place site_start(struct place entry);

/* Adds the functions that the IFUNC resolver at @resolver chooses from. */
int site_add_variants(struct place resolver, place_vec *variants);
