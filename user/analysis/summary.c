// SPDX-License-Identifier: GPL-2.0-only
/* Adds up profiles. */
#include "analysis/summary.h"

#include "trace/query.h"

static const char *keep(struct summary *summary, const char *text)
{
	const struct name *name = names_get(&summary->names, text);

	return name ? name->text : NULL;
}

static int add_function(struct summary *summary, const struct function_profile *row,
			bool is_sampled, bool merges)
{
	const char *name = keep(summary, row->function->name);
	bool is_inlined = row->function->is_inlined;
	u64 key = (uintptr_t)name + is_inlined;
	size_t at = merges ? (uintptr_t)table_get(&summary->by_name, key) : 0;

	if (!name ||
	    (!at && vec_push(&summary->functions, (struct function_sums){ name, is_inlined })))
		return -ENOMEM;
	at = at ?: summary->functions.len;
	if (merges && table_put(&summary->by_name, key, (void *)at))
		return -ENOMEM;

	struct function_sums *sums = &summary->functions.at[at - 1];

	sums->calls += is_inlined ? 0 : row->calls;
	sums->total_ns += row->total_ns;
	sums->self_ns += row->self_ns;
	*(is_sampled ? &sums->samples : &sums->total_insns) += row->total_insns;
	sums->self_insns += row->self_insns;
	return 0;
}

static int add_windows(struct summary *summary, const struct trace *trace,
		       const struct profile *profile)
{
	char text[FIELD_TEXT_SIZE];
	const char *given = NULL, *name = NULL;

	if (vec_reserve(&summary->windows, profile->windows.len))
		return -ENOMEM;
	vec_for_each(window, &profile->windows) {
		if (window->name != given)
			name = keep(summary, given = window->name);

		const char *value =
			summary->by ? window_field(trace, window->window, summary->by, text) : NULL;

		if (!name || (value && !(value = keep(summary, value))))
			return -ENOMEM;
		summary->windows.at[summary->windows.len++] =
			(struct timed_window){ name,
					       value,
					       window_duration_ns(window),
					       window->window->note.number,
					       summary->paths.len,
					       window_duration_is_known(window) };
	}
	return 0;
}

static int add_durations(struct summary *summary, const struct trace_durations *more)
{
	size_t at = vec_partition(&summary->durations, known, strcmp(known->name, more->name) < 0);

	if (!summary_durations_of(summary, more->name)) {
		const char *name = keep(summary, more->name);

		if (!name || vec_reserve(&summary->durations, 1))
			return -ENOMEM;

		struct trace_durations *place = &summary->durations.at[at];

		memmove(place + 1, place, (summary->durations.len++ - at) * sizeof(*place));
		*place = (struct trace_durations){ name };
	}
	histogram_add(&summary->durations.at[at].histogram, &more->histogram);
	return 0;
}

static void add_totals(struct summary *summary, const struct trace *trace,
		       const struct profile *profile)
{
	fidelity_lower(&summary->fidelity, trace);
	if (strcmp(summary->gate, trace->gate) != 0)
		summary->gate = "";
	summary->cut |= trace->cut;
	summary->lacks_durations |= trace->counts.opened && !*trace->host;
	note_counts_add(&summary->counts, &trace->counts, 1);
	*(trace_is_sampled(trace) ? &summary->samples : &summary->insns) += profile->insns;
	summary->gaps += profile->gaps;
	summary->trace_bytes += profile->trace_bytes;
	summary->off_cpu_ns += profile->off_cpu_ns;
	summary->queued_ns += profile->queued_ns;
	summary->lost_records += trace->lost_records;
}

static int add_trace(void *context, const struct report *report)
{
	SCOPED(profile_fini) struct profile profile = { 0 };
	struct summary *summary = context;
	const char *path = keep(summary, report->trace->file->name);
	int err = path ? (summary->lists_only ? flow_list_windows : flow_profile)(
				 report->trace, &report->selection, &profile) :
			 -ENOMEM;

	if (err)
		return err;
	add_totals(summary, report->trace, &profile);
	vec_for_each(row, &profile.functions)
		err = err   ?:
			      add_function(summary, row, trace_is_sampled(report->trace),
					   report->more_len);
	vec_for_each(durations, &report->trace->durations)
		err = err ?: add_durations(summary, durations);
	return err						     ?:
		       add_windows(summary, report->trace, &profile) ?:
		       vec_push(&summary->paths, path);
}

int summary_init(struct summary *summary, const struct report *report)
{
	summary->fidelity = fidelity_of(report->trace);
	summary->gate = report->trace->gate;

	int err = report_each(report, add_trace, summary);

	/* The histograms lack some windows, or count what was not selected, and would mislead. */
	if (summary->lacks_durations || report->selection.where || report->selection.shape.focus)
		summary->durations.len = 0;
	latencies_sort(&summary->windows);
	return err;
}

void summary_fini(struct summary *summary)
{
	vec_fini(&summary->paths);
	vec_fini(&summary->functions);
	vec_fini(&summary->windows);
	vec_fini(&summary->durations);
	names_fini(&summary->names);
	table_fini(&summary->by_name);
}

const struct histogram *summary_durations_of(const struct summary *summary, const char *name)
{
	vec_for_each(durations, &summary->durations)
		if (!strcmp(durations->name, name))
			return &durations->histogram;
	return NULL;
}
