/* SPDX-License-Identifier: GPL-2.0-only */
/* The sums over all traces of a report. They stay valid after the traces are closed. */
#pragma once

#include "analysis/latency.h"
#include "base/names.h"
#include "report/clock.h"

/* As struct function_profile. Over several captures, functions of one name are one. */
struct function_sums {
	const char *name;
	bool is_inlined; /* it then has no calls */
	u64 calls, total_ns, self_ns, total_insns, self_insns, samples;
};

struct summary {
	const char *by; /* the field that windows are grouped by, or NULL; the owner may set it */
	bool lists_only; /* the owner may set it, to get only the windows, and no functions */
	struct fidelity fidelity;
	const char *gate; /* "" unless all have the same one */
	VEC(const char *) paths;
	bool cut; /* some trace was cut short */
	struct note_counts counts;
	u64 insns, samples, gaps, trace_bytes, off_cpu_ns, queued_ns, lost_records;
	VEC(struct function_sums) functions;
	timed_window_vec windows; /* sorted for latencies_next() */
	VEC(struct trace_durations) durations; /* by name */
	bool lacks_durations; /* some capture has windows, but did not count their durations */

	struct names names;
	struct table by_name; /* each function's index in `functions`, plus 1 */
};

/* Fills @summary, which starts zeroed. Call summary_fini() whether or not it succeeds. */
int summary_init(struct summary *summary, const struct report *report);
void summary_fini(struct summary *summary);
/* The durations of all windows called @name, kept or not; or NULL. */
const struct histogram *summary_durations_of(const struct summary *summary, const char *name);
