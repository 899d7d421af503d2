/* SPDX-License-Identifier: GPL-2.0-only */
/* A lane is one CPU's time, divided by its marks into the stretches of the threads traced there. */
#pragma once

#include "drain/ring.h"
#include "drain/stack_ring.h"
#include "drain/tracer.h"

/* Who is told what the rings hold, in order of time. All return 0 or -errno. */
struct drain_sink {
	/* Comes before the mark that ends it. */
	int (*take_stretch)(void *context, const struct stretch *stretch);
	/* Any but a MARK_SWITCH, MARK_SYNC or MARK_STALL, with zeros where the mark was short. */
	int (*take_mark)(void *context, const struct long_mark *mark, u64 time_ns);
	/* Any other record of the kernel's, PERF_RECORD_LOST included. */
	int (*take_record)(void *context, const struct perf_event_header *record, u64 time_ns);
	/* A STACK_CALLERS. It comes before the mark that it was sent for. */
	int (*take_callers)(void *context, const struct stack_record *record, u64 time_ns);
	void *context;
};

/* The owner sets the first five, and keeps what they point to. */
struct lane {
	struct ring *marks;
	struct cpu_trace *trace;
	const struct drain_sink *sink;
	struct stack_ring stacks;
	bool looks_back;

	struct stack_ring sightings; /* empty, or the owner's too; not read here */
	struct stretch stretch;
	u64 stacks_head; /* as of the start of the round */
	bool is_busy; /* much of the ring of stacks was used in the last round */
};

/* By CPU; NULL for one that is offline. */
typedef VEC(struct lane *) lane_vec;

void lane_fini(struct lane *lane);

/* The first two steps of a round, as in struct tracer_ops. */
void lane_before_round(struct lane *lane);
int lane_begin_round(struct lane *lane);
/* Takes the next record of `marks`, whose time is @time_ns. @spare has RECORD_SIZE_MAX bytes. */
int lane_take_record(struct lane *lane, u64 time_ns, void *spare);
/* Marks were lost before @time_ns, so nothing more is known of the current stretch. */
int lane_take_loss(struct lane *lane, u64 time_ns);
/* Ends a round in which all records from before @time_ns were taken, and frees their space. */
int lane_end_round(struct lane *lane, u64 time_ns);
