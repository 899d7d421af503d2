// SPDX-License-Identifier: GPL-2.0-only
/* Reads AUXTRACE_INFO, the event and the features. */
#include "load/intel_pt.h"

#include <stdio.h>

#include "base/diag.h"
#include "pt/decoder.h"

/* The lab puts this in the brand string of its CPU. */
#define EMULATED_CPU_MARK "ptsnap"

/* Bits of the event's config. Without the first, the driver sets BranchEn itself. */
#define CONFIG_PASS_THROUGH (1ULL << 0)
#define CONFIG_FUP_ON_PTW (1ULL << 5)
#define CONFIG_PTW (1ULL << 12)
#define CONFIG_BRANCH (1ULL << 13)
#define CONFIG_NO_TNT (1ULL << 55)

void intel_pt_read_info(struct pt_setup *setup, struct pt_config *config, struct reader fields)
{
	u64 field[PT_INFO_FIELDS];

	for (size_t i = 0; i < ARRAY_SIZE(field); i++)
		field[i] = reader_u64(&fields);
	setup->filter_text = field[PT_INFO_FILTER_STR_LEN] ? reader_string(&fields) : NULL;
	setup->pmu_type = field[PT_INFO_PMU_TYPE];
	setup->tsc_bit = field[PT_INFO_TSC_BIT];
	setup->mtc_period_bits = field[PT_INFO_MTC_FREQ_BITS];
	setup->snapshots = field[PT_INFO_SNAPSHOT_MODE];
	setup->per_cpu = field[PT_INFO_PER_CPU_MMAPS];
	setup->has_clock = field[PT_INFO_CAP_USER_TIME_ZERO] && field[PT_INFO_TIME_SHIFT] < 64 &&
			   (u32)field[PT_INFO_TIME_MULT];
	if (setup->has_clock) {
		config->time_shift = field[PT_INFO_TIME_SHIFT];
		config->time_mult = field[PT_INFO_TIME_MULT];
		config->time_zero = field[PT_INFO_TIME_ZERO];
	}
	if ((u32)field[PT_INFO_TSC_CTC_N] && (u32)field[PT_INFO_TSC_CTC_D]) {
		config->tsc_ctc_n = field[PT_INFO_TSC_CTC_N];
		config->tsc_ctc_d = field[PT_INFO_TSC_CTC_D];
	}
	config->max_nonturbo_ratio = field[PT_INFO_MAX_NONTURBO_RATIO];
}

u64 intel_pt_ns_to_tsc(const struct pt_config *config, u64 time_ns)
{
	if (!config->time_mult || !time_ns)
		return 0;
	return ((unsigned __int128)(time_ns - config->time_zero) << config->time_shift) /
	       config->time_mult;
}

/* FEATURE_CPUID is "GenuineIntel,6,85,4", or the same with dashes and in hex. */
static void read_cpu(struct pt_config *config, const char *cpuid)
{
	unsigned int family, model, stepping = 0;

	if (sscanf(cpuid, "GenuineIntel,%5u,%3u,%3u", &family, &model, &stepping) < 2 &&
	    sscanf(cpuid, "GenuineIntel-%5u-%2x-%2x", &family, &model, &stepping) < 2)
		return;
	config->cpu_family = family;
	config->cpu_model = model;
	config->cpu_stepping = stepping;
}

static void read_mode(struct trace *trace, u64 config)
{
	bool no_branches = (config & (CONFIG_PASS_THROUGH | CONFIG_BRANCH)) == CONFIG_PASS_THROUGH;
	const char *term = no_branches ? "branch=0" : "notnt";

	if (trace->pt.events_only || !(no_branches || config & CONFIG_NO_TNT))
		return;
	trace->pt.events_only = true;
	diag("%s was recorded with %s, so it holds events, but no calls or instructions",
	     trace->file->name, term);
	if ((config & (CONFIG_PTW | CONFIG_FUP_ON_PTW)) == CONFIG_PTW)
		diag_hint("for the address of each ptwrite, record with fup_on_ptw, or without %s",
			  term);
	else
		diag_hint("list them with `ptsnap dump --events`, or record without %s", term);
}

void intel_pt_configure(const struct pt_setup *setup, struct trace *trace)
{
	u64 period_bits = setup->mtc_period_bits;

	trace->decoder = &pt_decoder_ops;
	trace->timeless = !setup->has_clock;
	vec_for_each(event, &trace->file->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		if (attr->type != setup->pmu_type)
			continue;
		read_mode(trace, attr->config);
		if (period_bits)
			trace->pt.mtc_period =
				(attr->config & period_bits) >> __builtin_ctzll(period_bits) & 0xf;
		trace->timeless |=
			!(attr->config & setup->tsc_bit) || !(attr->sample_type & PERF_SAMPLE_TIME);
		if (!trace->capture)
			trace->kernel |= !attr->exclude_kernel;
	}
	if (trace->capture) {
		trace->timeless = false;
		return;
	}
	read_cpu(&trace->pt, perf_feature_string(trace->file, FEATURE_CPUID));
	trace->emulated =
		strstr(perf_feature_string(trace->file, FEATURE_CPUDESC), EMULATED_CPU_MARK);
}
