/* SPDX-License-Identifier: GPL-2.0-only */
/* Follows the guest's control flow and decides which packets it causes. */
#pragma once

#include "insn.h"

#define RETURN_STACK_SIZE 64

struct vcpu;

struct tracer {
	/* The block that is running. How far it got is known only when something else begins. */
	const struct block *block;
	uint64_t page;
	uint64_t entry_tsc; /* kept only for the ground truth */

	uint16_t cs;
	uint64_t cr3;
	enum exec_mode reported_mode;

	/* ContextEn, FilterEn and PacketEn, in the manual. */
	bool in_context;
	bool in_filter;
	bool is_on;

	bool is_starting; /* TraceEn was just set: the state above is not known yet */
	bool is_blind; /* in a kernel that is not traced, whose blocks are not reported */
	bool is_asleep;
	bool overflow_is_due;
	bool just_overflowed;
	uint64_t overflow_left; /* in blocks */

	uint64_t returns[RETURN_STACK_SIZE];
	unsigned int return_top;
	unsigned int return_depth;
};

/* TraceEn is set, or is about to be cleared by the WRMSR at @ip. */
void tracer_start(struct vcpu *cpu);
void tracer_stop(struct vcpu *cpu, uint64_t ip);

/* The rest may be called only while TraceEn is set. */
void tracer_enter_block(struct vcpu *cpu, const struct block *block);

/* An interrupt or exception has taken the CPU to @handler, before the instruction at @ip. */
void tracer_interrupt(struct vcpu *cpu, uint64_t ip, uint64_t handler, bool is_exception);

/* The block ends early, with the last instruction that starts below @end. */
void tracer_leave_block(struct vcpu *cpu, uint64_t end);

void tracer_ptwrite(struct vcpu *cpu, uint64_t ip, const struct ptwrite *ptwrite);
void tracer_halt(struct vcpu *cpu, uint64_t next_ip);
