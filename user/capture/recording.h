/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that one recording holds, and the order in which it is set up and taken down. */
#pragma once

#include "capture/demands.h"
#include "capture/drain.h"
#include "capture/output.h"
#include "capture/recorder.h"

struct recording {
	const struct record_options *options;
	struct target *target;
	struct demands demands;
	struct tracer tracer;
	struct tracefs tracefs;
	struct output output;
	struct programs *programs;
	struct event_options event_options;
	struct probes probes;
	int control_fd;
	bool restore_printk; /* the aux-action gate has switched a trace event on */
	struct drain drain;
};

/* Attaches everything, with the programs still idle. Reports its errors. */
int recording_new(const struct record_options *options, struct target *target,
		  struct recording **out);
void recording_free(struct recording *recording);
DEFINE_AUTO(recording_free)

/* Replaces the events of CPUs that have been offline, and opens those of CPUs that are new. */
int recording_follow_cpus(struct recording *recording);
