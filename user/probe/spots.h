/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Chooses the places that stand for a function's entry and its returns at the least cost. The
 * kernel emulates a push, a jump or a call. It single-steps all else, which costs three to ten
 * times as much. @past_stores says that a probe need not see memory as it is at the place itself.
 */
#pragma once

#include "probe/exits.h"

/*
 * entry_spot.c: moves @spot, where a call begins, on to an instruction that is emulated. @exits has
 * just had the function added. @kept has a bit for each enum reg that the probe reads.
 */
bool spot_after_entry(const struct exits *exits, u32 kept, bool past_stores, struct spot *spot);
/* Moves @spot from a Go function's first instruction to the jump that ends its stack check. */
bool spot_at_stack_check(struct spot *spot);

/* exit_spots.c: adds spots such that a call passes one on its way to any of @exits' returns. */
int spots_before_returns(const struct exits *exits, bool past_stores, spot_vec *spots);

/* caller_spots.c: these add none unless every one of @calls can have a probe. */
int spots_at_calls(const place_vec *calls, spot_vec *spots);
int spots_after_calls(const place_vec *calls, bool past_stores, spot_vec *spots);

/* references.c: adds the calls of @entry if there is no other way to it, from any code. */
int references_find_calls(struct place entry, place_vec *calls);
/* Whether code near @start, such as an assembly routine's other entry, jumps into (start, end]. */
bool references_lead_into(struct place start, u64 end_vaddr);
