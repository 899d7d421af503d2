// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage, in the lab: cost call|bare|switch
 * Prints the instructions, user and kernel, that the emulator counts on this CPU for one call of
 * probed(); for one with an empty BPF program on its first and last instructions; or for one
 * context switch. The figure is the median of many, which leaves out those that a timer disturbed.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <error.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "emulator/hypercall.h"

#define SAMPLES 1001
#define CPU 1

/* In assembly, so that the sites are known. */
void probed(long argument);
extern const char probed_return[], __executable_start[];
__asm__(".text; .globl probed; .type probed, @function\n"
	"probed: push %rbx; pop %rbx\n"
	"probed_return: ret\n"
	".size probed, . - probed");

static int to_partner[2], from_partner[2];

static void attach_empty_program(const void *site)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	struct perf_event_attr attr = { .size = sizeof(attr),
					.uprobe_path = (uintptr_t) "/proc/self/exe",
					.probe_offset = (const char *)site - __executable_start };
	FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");

	if (!type || fscanf(type, "%u", &attr.type) != 1)
		error(1, errno, "this kernel has no uprobes");
	fclose(type);

	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, 2, NULL);
	int event = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (program < 0 || event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program))
		error(1, errno, "cannot attach a uprobe");
}

static void call(void)
{
	probed(1);
}

/* Two context switches, and the four system calls that cause them. */
static void exchange(void)
{
	char byte = 0;

	if (write(to_partner[1], &byte, 1) != 1 || read(from_partner[0], &byte, 1) != 1)
		error(1, errno, "the partner is gone");
}

static void start_partner(void)
{
	char byte;

	if (pipe(to_partner) || pipe(from_partner))
		error(1, errno, "cannot make pipes");
	if (fork())
		return;
	close(to_partner[1]);
	while (read(to_partner[0], &byte, 1) == 1 && write(from_partner[1], &byte, 1) == 1)
		;
	_exit(0);
}

static int compare(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static uint64_t median_cost(void (*operation)(void))
{
	static uint64_t costs[SAMPLES];

	for (int i = 0; i < SAMPLES; i++) {
		struct lab_counters before = lab_read_counters(CPU);

		operation();

		struct lab_counters after = lab_read_counters(CPU);

		costs[i] = after.user_insns - before.user_insns + after.kernel_insns -
			   before.kernel_insns;
	}
	qsort(costs, SAMPLES, sizeof(*costs), compare);
	return costs[SAMPLES / 2];
}

int main(int argc, char **argv)
{
	char ping[HYPERCALL_TEXT_SIZE] = "ping";
	cpu_set_t cpus;

	if (argc != 2 || lab_request(ping) != HYPERCALL_DONE)
		error(2, 0, "usage, in the lab: cost call|bare|switch");
	CPU_ZERO(&cpus);
	CPU_SET(CPU, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		error(1, errno, "cannot move to CPU %d", CPU);

	if (!strcmp(argv[1], "bare")) {
		attach_empty_program(probed);
		attach_empty_program(probed_return);
	}
	if (!strcmp(argv[1], "switch"))
		start_partner();
	printf("%llu\n",
	       (unsigned long long)(to_partner[1] ? median_cost(exchange) / 2 : median_cost(call)));
	return 0;
}
