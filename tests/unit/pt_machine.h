/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes up a program, runs it with random outcomes, and writes the trace that a CPU would. */
#pragma once

#include "pt_rig.h"

struct machine_options {
	u64 seed;
	size_t insns;
	bool compress_returns, defer_tips, long_tnts, cycles, overflows;
};

/* A call or a return. */
struct transfer {
	u8 kind;
	u64 next, target;
	size_t insns; /* run so far, itself included */
};

/* What really happened. */
struct machine_run {
	byte_vec trace;
	ip_vec ips;
	ip_vec times_ns; /* of each instruction */
	VEC(struct transfer) transfers;
	size_t overflows, ptwrites;
};

/* Writes the program, and the CPU's description, to @rig. */
void machine_run(struct rig *rig, const struct machine_options *options, struct machine_run *out);
void machine_run_fini(struct machine_run *run);
