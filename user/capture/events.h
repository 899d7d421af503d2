/* SPDX-License-Identifier: GPL-2.0-only */
/* The perf events of one CPU. All of them write to its trace event's ring, in one order. */
#pragma once

#include "capture/programs.h"
#include "capture/ring.h"
#include "capture/tracer.h"

struct event_options {
	const struct tracer *tracer;
	struct programs *programs;
	const struct target *target;
	bool kernel;
	size_t aux_size;
	u64 tick_ns; /* how often deadlines are checked, or 0 */
	u32 token_event; /* the id of bpf_trace_printk, for the aux-action gate */
};

struct cpu_events {
	const struct event_options *options;
	int cpu;
	int trace_fd, mark_fd, token_fds[2];
	VEC(int) thread_fds; /* with the always gate, the events that do the tracing */
	struct bpf_link *tick;
	struct ring ring;
	u64 enabled_ns;
};

/*
 * The size of a CPU's trace ring unless the user gives one, and of the ring of records beside it.
 */
size_t events_default_aux_size(bool looks_back);
size_t events_data_size(size_t aux_size);

/* Opens and enables the events. An offline CPU gives -ENODEV; other errors are reported. */
int cpu_events_new(const struct event_options *options, int cpu, struct cpu_events **out);
void cpu_events_free(struct cpu_events *events);
DEFINE_AUTO(cpu_events_free)

/* Enabling also revives a trace event that a full ring has disabled. */
void cpu_events_enable(struct cpu_events *events, bool enabled);
/* Publishes all that has been traced, with no break in the trace. */
void cpu_events_flush(struct cpu_events *events);
/* Whether the CPU has been offline, which ends its events for good, since the call before last. */
bool cpu_events_are_dead(struct cpu_events *events);
