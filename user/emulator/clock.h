/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's time stamp counter, and the clocks that derive from it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As slow a crystal as TMA's 9-bit fast counter allows, because the emulated CPU is slow too. */
#define TSC_PER_CTC 500

uint64_t clock_tsc(void);

/* The nominal core-to-bus ratio, at which a cycle is a tick of the TSC. */
unsigned int clock_nominal_ratio(void);

/*
 * Under TCG the guest's TSC is the host's plus an offset, which the kernel's RDTSCs give away. QEMU
 * raises it whenever two CPUs' readings arrive out of order, so it has to be followed all the time.
 */
void clock_learn(uint64_t recent_guest_tsc);
