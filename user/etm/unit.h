/* SPDX-License-Identifier: GPL-2.0-only */
/* What must be known about the trace unit (ETMv4 or ETE) of one CPU to decode its output. */
#pragma once

#include "base/base.h"

/* Bits of TRCCONFIGR. */
#define ETM_CONFIG_CONTEXT_ID (1U << 6)
#define ETM_CONFIG_VMID (1U << 7)
#define ETM_CONFIG_TIMESTAMPS (1U << 11)
#define ETM_CONFIG_VMID_IS_CONTEXT (1U << 15)

/* From the CPU's virtual counter to perf's clock, as in perf_event_mmap_page. */
struct etm_clock {
	u64 shift, mult, zero;
	u64 cycles, mask; /* a short counter wraps around `cycles`; mask is 0 for 64 bits */
};

struct etm_unit {
	s32 cpu;
	bool ete;
	bool virtual_time; /* its timestamps are those of the CPU's virtual counter */
	u8 trace_id; /* its label in formatted trace; 0 if it has none */
	u32 sink; /* a trace id is unique only among the units of one sink */
	u32 configr, idr0, idr1, idr2, idr8, devarch; /* its TRC... registers */
};

static inline u64 etm_clock_ns(const struct etm_clock *clock, u64 ticks)
{
	if (clock->mask)
		ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);
	return clock->zero + (u64)((unsigned __int128)ticks * clock->mult >> (clock->shift & 63));
}
