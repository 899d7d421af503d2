/* SPDX-License-Identifier: GPL-2.0-only */
/* How a 64-bit program in the lab talks to the emulator: CPUID leaves that no CPU has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HYPERCALL_COUNTERS 0x4f505400
#define HYPERCALL_REQUEST 0x4f505401
#define HYPERCALL_DONE 0x50544f4b
#define HYPERCALL_FAILED 0x50544e4f
#define HYPERCALL_ALL_CPUS UINT32_MAX
#define HYPERCALL_TEXT_SIZE 4096

/* Counts since boot. A block that a fault cuts short counts whole as user or kernel. */
struct lab_counters {
	uint64_t user_insns;
	uint64_t kernel_insns;
	uint64_t interrupts; /* from devices, timers and other CPUs; not exceptions */
	uint64_t traced_insns;
};

/* Reads the counters of @cpu, or their sum for HYPERCALL_ALL_CPUS. Outside the lab, garbage. */
static inline struct lab_counters lab_read_counters(uint32_t cpu)
{
	struct lab_counters counters;

	__asm__ volatile("cpuid"
			 : "=a"(counters.user_insns), "=b"(counters.kernel_insns),
			   "=c"(counters.interrupts), "=d"(counters.traced_insns)
			 : "a"(HYPERCALL_COUNTERS), "c"(cpu)
			 : "memory");
	return counters;
}

/*
 * Sends @text, a command and its arguments on a line each, in resident and writable memory.
 * Returns HYPERCALL_DONE, HYPERCALL_FAILED with the reason in @text, or outside the lab neither.
 */
static inline uint32_t lab_request(char text[HYPERCALL_TEXT_SIZE])
{
	uint32_t result = HYPERCALL_REQUEST;

	__asm__ volatile("cpuid" : "+a"(result), "+c"(text) : : "rbx", "rdx", "memory");
	return result;
}
