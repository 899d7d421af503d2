// SPDX-License-Identifier: GPL-2.0-only
/* Serves the hypercalls of the guest: its counters, and the requests of pt-emulator. */
#include "requests.h"

#include "hypercall.h"

void requests_count(struct vcpu *cpu, uint32_t wanted)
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
	guest_answer_cpuid(&cpu->guest, sum.user_insns, sum.kernel_insns, sum.interrupts,
			   sum.traced_insns);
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

void requests_serve(struct vcpu *cpu, uint64_t vaddr)
{
	char text[HYPERCALL_TEXT_SIZE];

	if (!guest_read(&cpu->guest, vaddr, text, sizeof(text))) {
		guest_answer_cpuid(&cpu->guest, HYPERCALL_FAILED, 0, 0, 0);
		return;
	}
	text[sizeof(text) - 1] = '\0';

	g_auto(GStrv) words = g_strsplit(text, "\n", -1);
	g_autofree char *problem = serve(words);

	if (problem) {
		g_strlcpy(text, problem, sizeof(text));
		guest_write(&cpu->guest, vaddr, text, strlen(text) + 1);
	}
	guest_answer_cpuid(&cpu->guest, problem ? HYPERCALL_FAILED : HYPERCALL_DONE, 0, 0, 0);
}
