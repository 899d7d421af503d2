/* SPDX-License-Identifier: GPL-2.0-only */
/* The attached probes of a plan. */
#pragma once

#include "attach/programs.h"
#include "attach/tracefs.h"

struct probes {
	struct programs *programs;
	struct tracefs *tracefs;
	const struct target *target;
	VEC(struct bpf_link *) links;
	VEC(int) fds;
};

/* Attaches one of a plan's attachments. Reports its errors. */
int probes_attach(struct probes *probes, const struct attachment *attachment);
/* Has deadlines checked while any thread of a target of processes runs. Reports its errors. */
int probes_tick(struct probes *probes, u64 period_ns);
/* Detaches all of them, and returns once no program that they started is still running. */
void probes_fini(struct probes *probes);
