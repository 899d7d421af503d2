/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Time from TSC, TMA, MTC, CYC and CBR packets (SDM, "Tracking Time"). TSCs and MTCs set a base,
 * and cycles count on from it. Cycles are an estimate, so the next base may lie before the time.
 */
#pragma once

#include "pt/packet.h"

#define CYCLE_SHIFT 24

/* Starts zeroed. */
struct pt_clock {
	u64 base_ns; /* 0 until the first TSC */
	u64 cycles; /* since the base */
	u64 cycle_ns; /* the length of one, << CYCLE_SHIFT; 0 if unknown */

	u64 base_tsc; /* of the last TSC or MTC */
	u64 origin_tsc; /* when the crystal clock stood at origin_ctc */
	u64 origin_ctc, ctc; /* only the low bits are the CPU's */
	enum { CTC_UNKNOWN, CTC_FROM_TMA, CTC_FROM_MTC } ctc_source;
	u8 bus_ratio;
};

/* Takes in any packet, and returns whether it was one of the five. */
bool clock_update(struct pt_clock *clock, const struct pt_config *config,
		  const struct packet *packet);
void clock_mtc(struct pt_clock *clock, const struct pt_config *config, u8 payload);

static inline u64 clock_ns(const struct pt_clock *clock)
{
	return clock->base_ns + (clock->cycles * clock->cycle_ns >> CYCLE_SHIFT);
}
