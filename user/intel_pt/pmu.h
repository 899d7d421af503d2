/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's intel_pt driver: what it offers, how we configure it, and its clock. */
#pragma once

#include "pt/config.h"
#include "save/notes.h"

struct pt_pmu {
	u32 type;
	u64 config; /* of a perf_event_attr */
	bool has_filters; /* the driver takes address filters */
	bool has_fine_time; /* a continuous trace can be cut by time */
	bool needs_one_region; /* the CPU cannot scatter its output, as Broadwell cannot */
	bool lacks_clock; /* perf's clock does not follow from the TSC */
	struct pt_config pt;
};

/* Gives -ENODEV, silently, if this machine has no PT. */
int pt_pmu_probe(struct pt_pmu *pmu);
/*
 * Sets `config`. With @continuous the trace must decode from any point at which it is cut. With
 * @is_copious it runs all the time, and should be as small as can be.
 */
void pt_pmu_configure(struct pt_pmu *pmu, bool continuous, bool is_copious, size_t ring_size);
/* The time stamp counter. */
u64 pt_pmu_now_ticks(void);
void pt_pmu_describe(const struct pt_pmu *pmu, struct capture_origin *origin);
