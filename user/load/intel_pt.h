/* SPDX-License-Identifier: GPL-2.0-only */
/* What a file says of the CPU and the event that made an Intel PT trace. */
#pragma once

#include "trace/trace.h"

/* From AUXTRACE_INFO. */
struct pt_setup {
	u32 pmu_type; /* of the trace's event */
	u64 tsc_bit, mtc_period_bits; /* masks of that event's config */
	const char *filter_text; /* of its address filters, or NULL */
	bool has_clock; /* the trace's TSC can be converted to the sideband's time */
	bool per_cpu, snapshots; /* the kind of its rings */
};

/* Reads the private fields of AUXTRACE_INFO, which must last as long as @setup. */
void intel_pt_read_info(struct pt_setup *setup, struct pt_config *config, struct reader fields);
/* Adds what the events and the features say, once all records have been read. */
void intel_pt_configure(const struct pt_setup *setup, struct trace *trace);
/* About the TSC at @time_ns, or 0. */
u64 intel_pt_ns_to_tsc(const struct pt_config *config, u64 time_ns);
