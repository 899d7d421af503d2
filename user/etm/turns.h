/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds each thread's turns in a trace unit's output, from the packets alone. */
#pragma once

#include "etm/parser.h"

/*
 * Bytes that decode on their own, and hold what one thread did in one go. They start at a
 * sync, so other threads may come first.
 */
struct etm_turn {
	const struct etm_unit *unit;
	s32 tid; /* ETM_NO_TID until the trace names a thread */
	bool is_first, is_last; /* in the output that was searched */
	bool damaged; /* a bad packet ends it, and what follows is lost up to a sync */
	u64 offset, size; /* within that output */
	u64 lead_in; /* the bytes before the thread comes in */
	u64 timestamp; /* the nearest to its start, or 0 */
	const struct etm_clock *clock; /* the caller's to set, if it can convert timestamps */
};

typedef VEC(struct etm_turn) etm_turn_vec;

/* Appends the turns in an unbroken run of @unit's output. Fails as etm_parser_reset() does. */
int etm_turns_find(const struct etm_unit *unit, const u8 *bytes, size_t size, etm_turn_vec *turns);

/* About when @turn starts, or 0. */
static inline u64 etm_turn_ns(const struct etm_turn *turn)
{
	return turn->clock && turn->timestamp ? etm_clock_ns(turn->clock, turn->timestamp) : 0;
}

/* Whether @later, of the same thread and output, decodes from a sync that @turn passes too. */
static inline bool etm_turns_overlap(const struct etm_turn *turn, const struct etm_turn *later)
{
	return later->offset < turn->offset + turn->size &&
	       later->offset + later->lead_in >= turn->offset + turn->lead_in;
}
