/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes trace bytes out of a CPU's ring. The functions are those of struct tracer_ops. */
#pragma once

#include "drain/tracer.h"
#include "intel_pt/events.h"

enum collect_mode {
	COLLECT_BY_MARKS, /* the gate publishes each stretch's bytes between its two marks */
	COLLECT_BY_TIME, /* the trace is continuous, and is cut at the marks' times */
	COLLECT_LOOKING_BACK, /* the ring overwrites itself, and is read only after a trigger */
};

struct pt_cpu {
	struct cpu_trace trace;
	struct pt_events events;
	enum collect_mode mode;
	u64 aux_tail, aux_head;
	struct pt_cutter *cutter; /* by time; and when looking back, during a recall */
	u64 opened_ns;
	bool awaits_start, needs_enable, was_revived, needs_sync;
	/* The trace restarts for each stretch. One that just runs on may be silent for long. */
	bool stamps_stretches;
	bool is_blocked; /* Broadwell cannot trace while VMX is on */
};

void collect_before_round(struct cpu_trace *trace);
int collect_begin_round(struct cpu_trace *trace, bool has_marks);
int collect_end_stretch(struct cpu_trace *trace, struct stretch *stretch, u64 time_ns);
int collect_end_round(struct cpu_trace *trace, struct stretch *stretch, u64 time_ns);

int collect_recall(struct cpu_trace *trace, struct stretch *stretch);
int collect_last_ran(struct cpu_trace *trace, const struct note_stretch *stretch, bool user_only,
		     u64 *time_ns);
void collect_end_recall(struct cpu_trace *trace);
