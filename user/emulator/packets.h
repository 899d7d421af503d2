/* SPDX-License-Identifier: GPL-2.0-only */
/* Encodes packets, and keeps them in order with pending branches and with time. */
#pragma once

#include "insn.h"

#define MAX_DEFERRED_TIPS 8

struct vcpu;

enum ip_packet { PACKET_PGD = 0x01, PACKET_TIP = 0x0d, PACKET_PGE = 0x11, PACKET_FUP = 0x1d };
enum cfe_type { CFE_INTERRUPT = 1, CFE_IRET = 2 };

struct encoder {
	uint64_t tnt;
	unsigned int tnt_count;
	uint64_t deferred[MAX_DEFERRED_TIPS];
	unsigned int deferred_count;

	uint64_t last_ip;
	bool has_last_ip;
	bool owes_target; /* an interrupt's FUP has had no TIP or TIP.PGD yet */
	uint32_t bytes_since_psb;
	bool is_overflowing; /* packets are being dropped */

	uint64_t last_mtc;
	uint64_t last_cyc_tsc;
	uint64_t cycle_fraction; /* in cycles times the nominal ratio */
	unsigned int ratio;
};

/* Restarts the clocks and IP compression as TraceEn is set. */
void packets_reset(struct vcpu *cpu);

/* Sends the branches that are held back. */
void packets_flush(struct vcpu *cpu);

void packet_tnt(struct vcpu *cpu, bool taken);
/* A TIP for an indirect branch, which may be deferred. */
void packet_branch(struct vcpu *cpu, uint64_t ip);
void packet_ip(struct vcpu *cpu, enum ip_packet type, uint64_t ip);
/* The same directly behind the packet that it belongs to, with no timing packet between. */
void packet_bound_ip(struct vcpu *cpu, enum ip_packet type, uint64_t ip);
void packet_pgd_without_ip(struct vcpu *cpu);
void packet_mode(struct vcpu *cpu, enum exec_mode mode);
void packet_pip(struct vcpu *cpu, uint64_t cr3);

/* PSB+. It has a PIP if @cr3 is given, and a MODE.Exec and FUP if @ip is. */
void packet_psb(struct vcpu *cpu, const uint64_t *cr3, enum exec_mode mode, const uint64_t *ip);
/* TSC, TMA and CBR, as after the clocks have been stopped. */
void packet_clocks(struct vcpu *cpu);
void packet_cbr(struct vcpu *cpu, unsigned int ratio);
void packet_pad(struct vcpu *cpu, unsigned int count);
void packet_trace_stop(struct vcpu *cpu);

void packets_begin_overflow(struct vcpu *cpu);
void packets_end_overflow(struct vcpu *cpu);

/* With @ip, each of these is followed by a FUP of its own. */
void packet_ptwrite(struct vcpu *cpu, const struct ptwrite *ptwrite, const uint64_t *ip);
void packet_cfe(struct vcpu *cpu, enum cfe_type type, uint8_t vector, const uint64_t *ip);
void packet_sleep(struct vcpu *cpu, const uint64_t *ip);

void packet_fault_address(struct vcpu *cpu, uint64_t vaddr);
void packet_wake(struct vcpu *cpu);
