// SPDX-License-Identifier: GPL-2.0-only
/* Follows the guest's time stamp counter. */
#include "clock.h"

#include <stdatomic.h>

#include "options.h"

#define BUS_KHZ 100000

static _Atomic int64_t tsc_offset = INT64_MIN;

uint64_t clock_tsc(void)
{
	return __builtin_ia32_rdtsc() + tsc_offset;
}

unsigned int clock_nominal_ratio(void)
{
	return machine.tsc_khz ? (machine.tsc_khz + BUS_KHZ / 2) / BUS_KHZ : 24;
}

/* Every sample is late, so the greatest offset is the closest. */
void clock_learn(uint64_t recent_guest_tsc)
{
	int64_t offset = recent_guest_tsc - __builtin_ia32_rdtsc();

	for (int64_t known = tsc_offset; offset > known;)
		if (atomic_compare_exchange_weak(&tsc_offset, &known, offset))
			break;
}
