// SPDX-License-Identifier: GPL-2.0-only
/* Announces Intel PT through CPUID, and serves the guest's hypercalls. */
#include "leaves.h"

#include "clock.h"
#include "hypercall.h"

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

static void answer(struct vcpu *cpu, uint64_t rax, uint64_t rbx, uint64_t rcx, uint64_t rdx)
{
	guest_set(&cpu->guest, RAX, rax);
	guest_set(&cpu->guest, RBX, rbx);
	guest_set(&cpu->guest, RCX, rcx);
	guest_set(&cpu->guest, RDX, rdx);
}

static void answer_counters(struct vcpu *cpu, uint32_t wanted)
{
	struct lab_counters sum = {};

	for (int i = 0; i < qemu_plugin_num_vcpus(); i++) {
		const struct board *board = vcpu_board(&vcpus[i]);

		if (wanted != HYPERCALL_ALL_CPUS && wanted != vcpus[i].index)
			continue;
		sum.user_insns += board->low_insns;
		sum.kernel_insns += board->high_insns;
		sum.interrupts += board->interrupts;
		sum.traced_insns += board->traced_insns;
	}
	answer(cpu, sum.user_insns, sum.kernel_insns, sum.interrupts, sum.traced_insns);
}

static char *close_truth(void)
{
	int err = 0;

	for (int i = 0; i < qemu_plugin_num_vcpus(); i++)
		err = truth_close(&vcpus[i].truth) ?: err;
	return err ? g_strdup_printf("cannot write the ground truth: %s", g_strerror(-err)) : NULL;
}

static char *open_truth(const char *prefix)
{
	g_free(close_truth());
	for (int i = 0; i < qemu_plugin_num_vcpus(); i++) {
		g_autofree char *path = g_strdup_printf("%s%s.%d", machine.host_root, prefix, i);
		int err = truth_open(&vcpus[i].truth, path);

		if (err) {
			g_free(close_truth());
			return g_strdup_printf("cannot create %s.%d: %s", prefix, i,
					       g_strerror(-err));
		}
	}
	return NULL;
}

/* Returns NULL, or a message for g_free(). */
static char *serve(char **words)
{
	if (!g_strcmp0(words[0], "set"))
		return habits_change(words + 1);
	if (!g_strcmp0(words[0], "truth"))
		return words[1] ? open_truth(words[1]) : close_truth();
	return g_strcmp0(words[0], "ping") ? g_strdup("unknown request") : NULL;
}

static void answer_request(struct vcpu *cpu, uint64_t vaddr)
{
	char text[HYPERCALL_TEXT_SIZE];

	if (!guest_read(&cpu->guest, vaddr, text, sizeof(text))) {
		answer(cpu, HYPERCALL_FAILED, 0, 0, 0);
		return;
	}
	text[sizeof(text) - 1] = '\0';

	g_auto(GStrv) words = g_strsplit(text, "\n", -1);
	g_autofree char *problem = serve(words);

	if (problem) {
		g_strlcpy(text, problem, sizeof(text));
		guest_write(&cpu->guest, vaddr, text, strlen(text) + 1);
	}
	answer(cpu, problem ? HYPERCALL_FAILED : HYPERCALL_DONE, 0, 0, 0);
}

static void answer_pt(struct vcpu *cpu, uint32_t subleaf)
{
	uint32_t features = PT_FEATURES | (machine.has_recent_packets ? PT_RECENT_FEATURES : 0);

	if (machine.is_first_generation)
		answer(cpu, 0, !subleaf, !subleaf, 0); /* the CR3 filter, and ToPA */
	else if (subleaf == 0)
		answer(cpu, 1, features, PT_OUTPUTS, 0);
	else if (subleaf == 1)
		answer(cpu, MTC_FREQS << 16 | RTIT_RANGES, PSB_FREQS << 16 | CYC_THRESHOLDS, 0, 0);
	else
		answer(cpu, 0, 0, 0, 0);
}

bool leaves_answer(struct vcpu *cpu)
{
	uint64_t rcx = guest_get(&cpu->guest, RCX);

	switch ((uint32_t)guest_get(&cpu->guest, RAX)) {
	case 0x07:
		answer(cpu, 0, (uint32_t)rcx ? 0 : TCG_FEATURES | FEATURE_PT, 0, 0);
		return true;
	case 0x0a:
		/* Version 2 of the core PMU, whose interrupt handler passes PT's on. */
		answer(cpu, 0x07300402, 0, 0, 0x603);
		return true;
	case 0x14:
		answer_pt(cpu, rcx);
		return true;
	case 0x15:
		/* Given the crystal's rate, Linux would take it for that of the APIC timer. */
		answer(cpu, 2, 2 * TSC_PER_CTC, 0, 0);
		return true;
	case 0x80000007:
		answer(cpu, 0, 0, 0, FEATURE_INVARIANT_TSC);
		return true;
	case HYPERCALL_COUNTERS:
		answer_counters(cpu, rcx);
		return true;
	case HYPERCALL_REQUEST:
		answer_request(cpu, rcx);
		return true;
	default:
		return false;
	}
}
