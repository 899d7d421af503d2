/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Time from five kinds of packet (SDM, "Tracking Time"). TSC gives the whole clock, and MTC a few
 * bits of a slower crystal clock, which TMA ties to it: each sets a base. CYC counts core cycles
 * since then, whose length CBR gives. That is an estimate, so the next base may lie earlier.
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
	u64 mtc_tsc; /* TSC ticks between two MTCs, if clock_mtc() can just add them; else 0 */
	u64 tick_ns; /* with mtc_tsc: the length of a TSC tick, << 64, to spare a slow shift */
	u8 bus_ratio;
};

/* Takes in any packet, and returns whether it was one of the five. */
bool clock_update(struct pt_clock *clock, const struct pt_config *config,
		  const struct packet *packet);
/* For clock_mtc(). */
void clock_align(struct pt_clock *clock, const struct pt_config *config, u8 payload);

static inline void clock_set_base(struct pt_clock *clock, const struct pt_config *config,
				  u64 time_tsc)
{
	clock->base_tsc = time_tsc;
	clock->base_ns = pt_tsc_to_ns(config, time_tsc);
	clock->cycles = 0;
}

static inline void clock_mtc(struct pt_clock *clock, const struct pt_config *config, u8 payload)
{
	unsigned int period = config->mtc_period & 15;
	u64 periods = (u8)(payload - (clock->ctc >> period) - 1) + 1;

	if (unlikely(!clock->mtc_tsc))
		return clock_align(clock, config, payload);
	clock->ctc = (u64)payload << period;
	clock->base_tsc += periods * clock->mtc_tsc;
	clock->base_ns = config->time_zero +
			 (u64)((unsigned __int128)clock->base_tsc * clock->tick_ns >> 64);
	clock->cycles = 0;
}

static inline u64 clock_ns(const struct pt_clock *clock)
{
	return clock->base_ns + (clock->cycles * clock->cycle_ns >> CYCLE_SHIFT);
}
