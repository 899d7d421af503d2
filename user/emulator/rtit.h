/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of Intel PT (Intel SDM, volume 3, "Enabling and Configuration MSRs"). */
#pragma once

#include <stdint.h>

#define RTIT_BIT(n) (UINT64_C(1) << (n))
#define RTIT_RANGES 2

#define CTL_TRACE_EN RTIT_BIT(0)
#define CTL_CYC_EN RTIT_BIT(1)
#define CTL_OS RTIT_BIT(2)
#define CTL_USER RTIT_BIT(3)
#define CTL_PWR_EVT_EN RTIT_BIT(4)
#define CTL_FUP_ON_PTW RTIT_BIT(5)
#define CTL_CR3_FILTER RTIT_BIT(7)
#define CTL_TOPA RTIT_BIT(8)
#define CTL_MTC_EN RTIT_BIT(9)
#define CTL_TSC_EN RTIT_BIT(10)
#define CTL_DIS_RETC RTIT_BIT(11)
#define CTL_PTW_EN RTIT_BIT(12)
#define CTL_BRANCH_EN RTIT_BIT(13)
#define CTL_EVENT_EN RTIT_BIT(31)
#define CTL_DIS_TNT RTIT_BIT(55)

/* Fields of four bits, by their lowest bit. */
enum ctl_field { CTL_MTC_FREQ = 14, CTL_CYC_THRESH = 19, CTL_PSB_FREQ = 24, CTL_ADDR_CFG = 32 };
enum range_use { RANGE_UNUSED, RANGE_FILTER, RANGE_STOP };

/* The values that those fields may take, as CPUID leaf 0x14 reports them. */
enum { MTC_FREQS = 0x249, CYC_THRESHOLDS = 0x3fff, PSB_FREQS = 0x3f };

#define STATUS_FILTER_EN RTIT_BIT(0)
#define STATUS_CONTEXT_EN RTIT_BIT(1)
#define STATUS_TRIGGER_EN RTIT_BIT(2)
#define STATUS_ERROR RTIT_BIT(4)
#define STATUS_STOPPED RTIT_BIT(5)
#define STATUS_BYTE_COUNT_SHIFT 32
#define STATUS_BYTE_COUNT_MAX 0x1ffffu

#define GLOBAL_STATUS_TOPA_PMI RTIT_BIT(55)

struct rtit {
	uint64_t ctl;
	uint64_t status; /* only Error and Stopped: the rest is worked out when it is read */
	uint64_t output_base;
	uint64_t output_mask;
	uint64_t cr3_match;
	uint64_t range[RTIT_RANGES][2]; /* first and last address */
};

static inline unsigned int ctl_field(uint64_t ctl, unsigned int field)
{
	return ctl >> field & 15;
}

static inline enum range_use ctl_range_use(uint64_t ctl, unsigned int range)
{
	return ctl_field(ctl, CTL_ADDR_CFG + 4 * range);
}
