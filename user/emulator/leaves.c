// SPDX-License-Identifier: GPL-2.0-only
/* Announces Intel PT through CPUID. */
#include "leaves.h"

#include "clock.h"
#include "hypercall.h"
#include "requests.h"

/*
 * FSGSBASE, BMI1, AVX2, SMEP, BMI2, ADX and SMAP: what TCG has of Skylake's leaf 7, but for ERMS.
 * With that, memory would be cleared and copied by `rep stosb` and `rep movsb`, a byte at a time.
 */
#define TCG_FEATURES 0x1801a9
#define FEATURE_PT (1u << 25)
#define FEATURE_INVARIANT_TSC (1u << 8)

/* CR3 filter, PSB period and CYC, address filters, MTC. */
#define PT_FEATURES 0x0f
/* PTWRITE, power events, event trace, TNT disable. */
#define PT_RECENT_FEATURES 0x1b0
/* ToPA, with many entries; single range. */
#define PT_OUTPUTS 0x07

static void answer_pt(struct vcpu *cpu, uint32_t subleaf)
{
	uint32_t features = PT_FEATURES | (machine.has_recent_packets ? PT_RECENT_FEATURES : 0);

	if (machine.is_first_generation) /* the CR3 filter, and ToPA */
		guest_answer_cpuid(&cpu->guest, 0, !subleaf, !subleaf, 0);
	else if (subleaf == 0)
		guest_answer_cpuid(&cpu->guest, 1, features, PT_OUTPUTS, 0);
	else if (subleaf == 1)
		guest_answer_cpuid(&cpu->guest, MTC_FREQS << 16 | RTIT_RANGES,
				   PSB_FREQS << 16 | CYC_THRESHOLDS, 0, 0);
	else
		guest_answer_cpuid(&cpu->guest, 0, 0, 0, 0);
}

bool leaves_answer(struct vcpu *cpu)
{
	uint64_t rcx = guest_get(&cpu->guest, RCX);

	switch ((uint32_t)guest_get(&cpu->guest, RAX)) {
	case 0x07:
		guest_answer_cpuid(&cpu->guest, 0, (uint32_t)rcx ? 0 : TCG_FEATURES | FEATURE_PT, 0,
				   0);
		return true;
	case 0x0a:
		/* Version 2 of the core PMU, whose interrupt handler passes PT's on. */
		guest_answer_cpuid(&cpu->guest, 0x07300402, 0, 0, 0x603);
		return true;
	case 0x14:
		answer_pt(cpu, rcx);
		return true;
	case 0x15:
		/* Given the crystal's rate, Linux would take it for that of the APIC timer. */
		guest_answer_cpuid(&cpu->guest, 2, 2 * TSC_PER_CTC, 0, 0);
		return true;
	case 0x80000007:
		guest_answer_cpuid(&cpu->guest, 0, 0, 0, FEATURE_INVARIANT_TSC);
		return true;
	case HYPERCALL_COUNTERS:
		requests_count(cpu, rcx);
		return true;
	case HYPERCALL_REQUEST:
		requests_serve(cpu, rcx);
		return true;
	default:
		return false;
	}
}
