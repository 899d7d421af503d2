/* SPDX-License-Identifier: GPL-2.0-only */
/* The PT events of one CPU. They share two rings: trace bytes, and the AUX records about those. */
#pragma once

#include "attach/programs.h"
#include "drain/ring.h"
#include "intel_pt/pmu.h"

struct pt_event_options {
	struct pt_pmu *pmu;
	struct programs *programs;
	const struct target *target;
	bool kernel;
	bool traces_threads; /* the events belong to the target's threads, not to the CPU */
	size_t aux_size;
	u32 token_event; /* the id of bpf_trace_printk, for the aux-action gate */
};

struct pt_events {
	const struct pt_event_options *options;
	int cpu;
	int trace_fd, token_fds[2];
	VEC(int) thread_fds; /* with the always gate, the events that do the tracing */
	struct ring records;
	const u8 *aux;
	size_t aux_size;
};

/* The size of a CPU's trace ring unless the user gives one. */
size_t pt_default_aux_size(const struct pt_pmu *pmu, bool looks_back);
/* The size of the ring of AUX records, and of the ring of marks, beside a trace ring. */
size_t pt_records_size(size_t aux_size);

/* Opens the events, disabled. An offline CPU gives -ENODEV; other errors are reported. */
int pt_events_init(struct pt_events *events, const struct pt_event_options *options, int cpu);
/* Also after pt_events_init() has failed. */
void pt_events_fini(struct pt_events *events);

/* Enabling also revives a trace event that a full ring has disabled. */
void pt_events_enable(struct pt_events *events, bool enabled);
/* Publishes all that has been traced, with no break in the trace. */
void pt_events_flush(struct pt_events *events);

/* Positions count all the bytes that the trace ring has ever held. Acquire, as in ring.h. */
static inline u64 pt_events_aux_head(const struct pt_events *events)
{
	return __atomic_load_n(&events->records.page->aux_head, __ATOMIC_ACQUIRE);
}

/*
 * Only whole pages are freed. With less than a page left before a tail that lies within one, the PT
 * driver sets its stop marker a whole lap too late, and unread trace is overwritten.
 */
static inline void pt_events_release_aux(struct pt_events *events, u64 tail)
{
	__atomic_store_n(&events->records.page->aux_tail, tail - tail % getpagesize(),
			 __ATOMIC_RELEASE);
}

/* Checks for `ptsnap doctor`. One that fails reports the cause and the remedy. */

/* A trace event can be opened, so no other program holds PT. */
int pt_check_free(const struct pt_pmu *pmu);
/* All CPUs' rings can be locked in memory at once. */
int pt_check_rings(const struct pt_pmu *pmu, size_t aux_size);
