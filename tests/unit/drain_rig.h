/* SPDX-License-Identifier: GPL-2.0-only */
/* Rings in plain memory, filled as the kernel fills them, with the real drain reading them. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "drain/drain.h"

#include <cmocka.h>

#define RIG_CPUS 2
#define RIG_RING_SIZE 4096

struct rig_ring {
	struct perf_event_mmap_page page;
	u64 data[RIG_RING_SIZE / sizeof(u64)];
};

/* Its tracer fills each stretch with the text "CPU:START-END;". */
struct drain_rig {
	struct tracer tracer;
	u64 now_ns;
	struct rig_ring memory[RIG_CPUS];
	struct ring rings[RIG_CPUS];
	struct cpu_trace traces[RIG_CPUS];
	struct lane lanes[RIG_CPUS];
	struct drain drain;
	u32 revivals; /* rounds that ended with word of a stall or a loss */
};

void rig_ring_init(struct rig_ring *memory, struct ring *ring);
/* Adds a record other than a sample, made of @body and a sample id. */
void rig_put_record(struct rig_ring *memory, u32 type, const void *body, size_t size, u64 time_ns);

void drain_rig_init(struct drain_rig *rig, const struct drain_sink *sink);
void drain_rig_fini(struct drain_rig *rig);
void drain_rig_mark(struct drain_rig *rig, int cpu, u64 time_ns, struct mark mark);
void drain_rig_long_mark(struct drain_rig *rig, int cpu, u64 time_ns, const struct long_mark *mark);
void drain_rig_lose(struct drain_rig *rig, int cpu, u64 time_ns, u64 count);
void drain_rig_round(struct drain_rig *rig, u64 now_ns);
