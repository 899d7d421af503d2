/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of one emulated CPU. Only its own thread touches it, except where noted. */
#pragma once

#include "guest.h"
#include "options.h"
#include "output.h"
#include "packets.h"
#include "rtit.h"
#include "tracer.h"
#include "truth.h"

#define MAX_VCPUS 64

/* What translated code reads and writes without calling us. Any CPU may read the counts. */
struct board {
	/* Whether to report blocks in the low and the high half of the address space. */
	uint64_t watch_low;
	uint64_t watch_high;
	uint64_t reached_last; /* the current block's last instruction has begun */
	uint64_t low_insns;
	uint64_t high_insns;
	uint64_t interrupts;
	uint64_t traced_insns;
	uint64_t padding[9]; /* keeps two CPUs' boards out of one cache line */
};

struct vcpu {
	unsigned int index;
	struct guest guest;
	struct rtit rtit;
	uint64_t global_status;
	uint64_t perf_counter;
	bool after_rdtsc, watched_before_rdtsc;
	bool after_exception;

	struct habits habits;
	unsigned int habits_generation;
	GRand *random;

	struct tracer tracer;
	struct encoder encoder;
	struct output output;
	struct truth truth;
};

extern struct vcpu vcpus[MAX_VCPUS];
extern struct qemu_plugin_scoreboard *boards;

static inline struct board *vcpu_board(const struct vcpu *cpu)
{
	return qemu_plugin_scoreboard_find(boards, cpu->index);
}

/* TriggerEn, in the manual. */
static inline bool vcpu_is_triggered(const struct vcpu *cpu)
{
	return cpu->rtit.ctl & CTL_TRACE_EN && !cpu->rtit.status;
}

/* Returns true once in @period calls, on average. */
static inline bool vcpu_chance(struct vcpu *cpu, uint64_t period)
{
	return period && g_rand_int(cpu->random) % period == 0;
}

/* Reports something that the guest did and silicon would refuse. The lab fails on it. */
void vcpu_complain(const struct vcpu *cpu, const char *format, ...) G_GNUC_PRINTF(2, 3);
