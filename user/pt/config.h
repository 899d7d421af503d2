/* SPDX-License-Identifier: GPL-2.0-only */
/* What must be known about the CPU that made a trace. All zeros is valid: nothing is known. */
#pragma once

#include "base/base.h"

#define PT_MAX_FILTERS 4

struct pt_config {
	/* Selects the errata to work around. Family 0: those that are safe on any CPU. */
	u16 cpu_family;
	u8 cpu_model, cpu_stepping;

	bool events_only; /* BranchEn was clear or DisTNT set, so the code cannot be followed */

	u8 mtc_period; /* IA32_RTIT_CTL.MTCFreq, perf's mtc_period */
	u8 max_nonturbo_ratio; /* the TSC to bus ratio. 0: cycles are calibrated against MTCs */
	u32 tsc_ctc_n, tsc_ctc_d; /* CPUID.15H: EBX and EAX. 0: MTCs are ignored */

	/* From perf_event_mmap_page. With time_mult 0, a TSC tick counts as a nanosecond. */
	u16 time_shift;
	u32 time_mult;
	u64 time_zero;
	/* Any TSC value near the trace's, for the 8 bits that TSC packets lack; or 0. */
	u64 reference_tsc;

	u8 filters_len; /* the address filters, where known */
	struct {
		u64 first, last;
	} filters[PT_MAX_FILTERS];
};

static inline u64 pt_tsc_to_ns(const struct pt_config *config, u64 time_tsc)
{
	if (!config->time_mult)
		return time_tsc;
	return config->time_zero +
	       (u64)((unsigned __int128)time_tsc * config->time_mult >> (config->time_shift & 63));
}

/* The errata that need a work-around which would misread another CPU's trace, by Intel's names. */
enum pt_erratum {
	ERRATUM_BDM64 = 1 << 0, /* the last branch before a TSX abort may be wrong */
	ERRATUM_SKD007 = 1 << 1, /* an OVF may replace the second byte of a CYC */
	ERRATUM_SKD022 = 1 << 2, /* a VM entry that stops tracing has a FUP */
	ERRATUM_SKL014 = 1 << 3, /* a direct branch out of an address filter may lack its target */
	ERRATUM_SKZ84 = 1 << 4, /* in a guest a TMA may be corrupt, and a byte too long */
};

u8 pt_errata(const struct pt_config *config);
