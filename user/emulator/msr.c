// SPDX-License-Identifier: GPL-2.0-only
/* Reads and writes MSRs, and refuses what silicon answers with #GP. */
#include "msr.h"

#include "clock.h"

enum {
	MSR_PMC0 = 0xc1,
	MSR_PMC3 = 0xc4,
	MSR_PLATFORM_INFO = 0xce,
	MSR_GLOBAL_STATUS = 0x38e,
	MSR_GLOBAL_STATUS_RESET = 0x390,
	MSR_OUTPUT_BASE = 0x560,
	MSR_OUTPUT_MASK = 0x561,
	MSR_CTL = 0x570,
	MSR_STATUS = 0x571,
	MSR_CR3_MATCH = 0x572,
	MSR_ADDR0_A = 0x580,
	MSR_ADDR_LAST = MSR_ADDR0_A + 2 * RTIT_RANGES - 1,
};

#define CTL_FLAGS                                                                                 \
	(CTL_TRACE_EN | CTL_CYC_EN | CTL_OS | CTL_USER | CTL_CR3_FILTER | CTL_TOPA | CTL_MTC_EN | \
	 CTL_TSC_EN | CTL_DIS_RETC | CTL_BRANCH_EN)
#define CTL_RECENT_FLAGS (CTL_PWR_EVT_EN | CTL_FUP_ON_PTW | CTL_PTW_EN | CTL_EVENT_EN | CTL_DIS_TNT)
#define CTL_FIELDS                                                       \
	(UINT64_C(15) << CTL_MTC_FREQ | UINT64_C(15) << CTL_CYC_THRESH | \
	 UINT64_C(15) << CTL_PSB_FREQ | (RTIT_BIT(4 * RTIT_RANGES) - 1) << CTL_ADDR_CFG)
#define STATUS_DEFINED                                                             \
	(STATUS_FILTER_EN | STATUS_CONTEXT_EN | STATUS_TRIGGER_EN | STATUS_ERROR | \
	 STATUS_STOPPED | (uint64_t)STATUS_BYTE_COUNT_MAX << STATUS_BYTE_COUNT_SHIFT)
#define OUTPUT_BASE_DEFINED UINT64_C(0x000fffffffffff80)

static uint64_t *find_rtit(struct rtit *rtit, uint32_t number)
{
	switch (number) {
	case MSR_OUTPUT_BASE:
		return &rtit->output_base;
	case MSR_OUTPUT_MASK:
		return &rtit->output_mask;
	case MSR_CTL:
		return &rtit->ctl;
	case MSR_STATUS:
		return &rtit->status;
	case MSR_CR3_MATCH:
		return &rtit->cr3_match;
	case MSR_ADDR0_A ... MSR_ADDR_LAST:
		return &rtit->range[(number - MSR_ADDR0_A) / 2][number % 2];
	default:
		return NULL;
	}
}

static uint64_t read_status(const struct vcpu *cpu)
{
	uint64_t count = MIN(cpu->encoder.bytes_since_psb, STATUS_BYTE_COUNT_MAX);
	uint64_t status = cpu->rtit.status | count << STATUS_BYTE_COUNT_SHIFT;

	if (vcpu_is_triggered(cpu))
		status |= STATUS_TRIGGER_EN | (cpu->tracer.in_context ? STATUS_CONTEXT_EN : 0) |
			  (cpu->tracer.in_filter ? STATUS_FILTER_EN : 0);
	return status;
}

static bool in_user_mode(struct vcpu *cpu)
{
	return selector_is_user(guest_get(&cpu->guest, CS));
}

bool msr_read(struct vcpu *cpu)
{
	uint32_t number = guest_get(&cpu->guest, RCX);
	const uint64_t *rtit = find_rtit(&cpu->rtit, number);
	uint64_t value;

	if (number == MSR_STATUS)
		value = read_status(cpu);
	else if (rtit)
		value = *rtit;
	else if (number == MSR_GLOBAL_STATUS)
		value = cpu->global_status;
	else if (number == MSR_PLATFORM_INFO)
		value = clock_nominal_ratio() << 8;
	else if (number >= MSR_PMC0 && number <= MSR_PMC3)
		value = cpu->perf_counter;
	else
		return false;

	if (in_user_mode(cpu))
		return false;
	guest_set(&cpu->guest, RAX, (uint32_t)value);
	guest_set(&cpu->guest, RDX, value >> 32);
	return true;
}

static const char *check_ctl(uint64_t old, uint64_t value)
{
	if (old & value & CTL_TRACE_EN && value != old)
		return "it changes the configuration while TraceEn stays set";
	if (value & ~(CTL_FLAGS | CTL_FIELDS | (machine.has_recent_packets ? CTL_RECENT_FLAGS : 0)))
		return "it sets a reserved bit";
	if (machine.is_first_generation && value & (CTL_CYC_EN | CTL_MTC_EN | CTL_FIELDS))
		return "it sets a bit that Broadwell lacks";
	if (!(MTC_FREQS >> ctl_field(value, CTL_MTC_FREQ) & 1) ||
	    !(CYC_THRESHOLDS >> ctl_field(value, CTL_CYC_THRESH) & 1) ||
	    !(PSB_FREQS >> ctl_field(value, CTL_PSB_FREQ) & 1))
		return "CPUID does not list this MTCFreq, CycThresh or PSBFreq";
	for (int i = 0; i < RTIT_RANGES; i++)
		if (ctl_range_use(value, i) > RANGE_STOP)
			return "ADDRn_CFG has a reserved value";
	return NULL;
}

/* Returns why silicon would refuse this write, or NULL. */
static const char *check_write(const struct rtit *rtit, uint32_t number, uint64_t value)
{
	if (number == MSR_CTL)
		return check_ctl(rtit->ctl, value);
	if (rtit->ctl & CTL_TRACE_EN)
		return "TraceEn is set";
	if ((number == MSR_STATUS && value & ~STATUS_DEFINED) ||
	    (number == MSR_OUTPUT_BASE && value & ~OUTPUT_BASE_DEFINED) ||
	    (number == MSR_CR3_MATCH && value & 0x1f))
		return "it sets a reserved bit";
	if (number >= MSR_ADDR0_A && (uint64_t)((int64_t)(value << 16) >> 16) != value)
		return "the address is not canonical";
	return NULL;
}

static void write_ctl(struct vcpu *cpu, uint64_t value, uint64_t ip)
{
	uint64_t old = cpu->rtit.ctl;

	if (old & ~value & CTL_TRACE_EN)
		tracer_stop(cpu, ip);
	cpu->rtit.ctl = value;
	if (value & ~old & CTL_TRACE_EN)
		tracer_start(cpu);
}

void msr_write(struct vcpu *cpu, uint64_t ip)
{
	uint32_t number = guest_get(&cpu->guest, RCX);
	uint64_t *rtit = find_rtit(&cpu->rtit, number);
	bool is_counter = number >= MSR_PMC0 && number <= MSR_PMC3;

	if ((!rtit && !is_counter && number != MSR_GLOBAL_STATUS_RESET) || in_user_mode(cpu))
		return;

	uint64_t value = (uint32_t)guest_get(&cpu->guest, RAX) | guest_get(&cpu->guest, RDX) << 32;
	const char *refusal = rtit ? check_write(&cpu->rtit, number, value) : NULL;

	if (refusal) {
		vcpu_complain(cpu, "illegal write of %#" PRIx64 " to MSR %#x at %#" PRIx64 ": %s",
			      value, number, ip, refusal);
	} else if (is_counter) {
		cpu->perf_counter = value;
	} else if (!rtit) {
		cpu->global_status &= ~value;
	} else if (number == MSR_CTL) {
		write_ctl(cpu, value, ip);
	} else if (number == MSR_STATUS) {
		*rtit = value & (STATUS_ERROR | STATUS_STOPPED);
		cpu->encoder.bytes_since_psb = value >> STATUS_BYTE_COUNT_SHIFT;
	} else {
		*rtit = number == MSR_OUTPUT_MASK ? value | 0x7f : value;
	}
}
