/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the recorder knows of the trace hardware. intel_pt.c is the one implementation. */
#pragma once

#include "perfdata/records.h"
#include "pt/cut.h"

#define TRACER_INFO_MAX PT_INFO_FIELDS

struct tracer {
	u32 pmu_type;
	u64 config; /* of a perf_event_attr */
	bool emulated;
	bool has_filters; /* the driver takes address filters */
	bool has_fine_time; /* a continuous trace can be cut by time */
	struct pt_config pt;
};

/* Gives -ENODEV, silently, if this machine has no tracer. */
int tracer_probe(struct tracer *tracer);
/* Sets `config`. With @continuous the trace must decode from any point at which it is cut. */
void tracer_configure(struct tracer *tracer, bool continuous, size_t ring_size);
/* Learns perf's clock from a mapped event. Reports its error. */
int tracer_set_clock(struct tracer *tracer, const struct perf_event_mmap_page *page);

/* The hardware's time stamp counter, and the same as perf's time. */
u64 tracer_now_ticks(void);
u64 tracer_now_ns(const struct tracer *tracer);

/* Fills in the private fields of an AUXTRACE_INFO record, and returns its type. */
u32 tracer_describe(const struct tracer *tracer, u64 fields[TRACER_INFO_MAX]);
