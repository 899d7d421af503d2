/* SPDX-License-Identifier: GPL-2.0-only */
/* The attached probes of a plan, which can be put to rest and armed again. */
#pragma once

#include <pthread.h>

#include "attach/programs.h"
#include "attach/tracefs.h"

/* The owner sets the first three, and zeroes the rest. Any thread may call these, but for fini. */
struct probes {
	struct programs *programs;
	struct tracefs *tracefs;
	const struct target *target;
	pthread_mutex_t lock;
	VEC(struct probe_event *) events; /* in the order of their attaching */
	VEC(struct bpf_link *) ticks;
};

/* Attaches one of a plan's attachments. Reports its errors. */
int probes_attach(struct probes *probes, const struct attachment *attachment);
/* Has deadlines checked while any thread of a target of processes runs. Reports its errors. */
int probes_tick(struct probes *probes, u64 period_ns);

/* Takes the probes out of the target. Those of `on` blocks stay, unless @all. */
void probes_rest(struct probes *probes, bool all);
/* Puts them back. Reports its errors. */
int probes_arm(struct probes *probes);

/* Detaches all of them, and returns once no program that they started is still running. */
void probes_fini(struct probes *probes);
