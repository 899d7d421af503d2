// SPDX-License-Identifier: GPL-2.0-only
/* Adds up profiles. */
#include "analysis/summary.h"

#include "base/diag.h"

#define QUARTER 250000

static const char *keep(struct summary *summary, const char *text)
{
	const struct name *name = names_get(&summary->names, text);

	return name ? name->text : NULL;
}

static int add_function(struct summary *summary, const struct function_profile *row, bool merges)
{
	const struct name *name = names_get(&summary->function_names, row->function->name);
	if (!name)
		return -ENOMEM;

	size_t at = merges ? name->index : summary->functions.len;

	if (at == summary->functions.len &&
	    vec_push(&summary->functions, (struct function_sums){ name->text }))
		return -ENOMEM;

	struct function_sums *sums = &summary->functions.at[at];

	sums->calls += row->calls;
	sums->total_ns += row->total_ns;
	sums->self_ns += row->self_ns;
	sums->samples += row->samples;
	return 0;
}

static int add_windows(struct summary *summary, const struct profile *profile)
{
	const char *given = NULL, *name = NULL;

	if (vec_reserve(&summary->windows, profile->windows.len))
		return -ENOMEM;
	vec_for_each(window, &profile->windows) {
		if (window->name != given)
			name = keep(summary, given = window->name);
		if (!name)
			return -ENOMEM;
		summary->windows.at[summary->windows.len++] =
			(struct timed_window){ name, window_duration_ns(window),
					       window->window->note.number, summary->paths.len,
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
	int err = path ? flow_profile(report->trace, &report->selection, &profile) : -ENOMEM;

	if (err)
		return err;
	add_totals(summary, report->trace, &profile);
	vec_for_each(row, &profile.functions)
		err = err ?: add_function(summary, row, report->more_len);
	vec_for_each(durations, &report->trace->durations)
		err = err ?: add_durations(summary, durations);
	return err ?: add_windows(summary, &profile) ?: vec_push(&summary->paths, path);
}

int summary_init(struct summary *summary, const struct report *report)
{
	summary->fidelity = fidelity_of(report->trace);
	summary->gate = report->trace->gate;

	int err = report_each(report, add_trace, summary);

	/* They would pass for those of all the calls. */
	if (summary->lacks_durations)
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
	names_fini(&summary->function_names);
}

const struct histogram *summary_durations_of(const struct summary *summary, const char *name)
{
	vec_for_each(durations, &summary->durations)
		if (!strcmp(durations->name, name))
			return &durations->histogram;
	return NULL;
}

/* A window is typical if it lies within the middle half of all, or was kept as such. */
static void pick_typical(const struct trace *trace, const struct latencies *group,
			 const struct histogram *all, struct picked_windows *picked)
{
	u32 low = histogram_bucket_at(all, QUARTER), high = histogram_bucket_at(all, 3 * QUARTER);
	u64 median_ns = histogram_estimate_ns(all, 2 * QUARTER), nearest_ns = UINT64_MAX;

	picked->typical = 0;
	picked->all_median_ns = median_ns;
	for (const struct timed_window *window = group->at; window < group->at + group->known;
	     window++) {
		const struct note_window *note = &trace->windows.at[window->number - 1].note;
		u64 distance_ns =
			MAX(note->counted_ns, median_ns) - MIN(note->counted_ns, median_ns);
		u32 bucket = bucket_of(note->counted_ns);

		if (distance_ns >= nearest_ns || window->number == picked->slowest ||
		    (!note->is_typical && (bucket < low || bucket > high)))
			continue;
		nearest_ns = distance_ns;
		picked->typical = window->number;
	}
}

int report_pick_windows(const struct report *report, struct picked_windows *picked)
{
	SCOPED(summary_fini) struct summary summary = { 0 };
	const struct timed_window *worst = NULL;
	struct latencies its_group = { 0 };

	int err = report_check_capture(report) ?: summary_init(&summary, report);
	if (err)
		return err;

	for (struct latencies group = { 0 }; latencies_next(&summary.windows, &group);) {
		const struct timed_window *longest = latencies_percentile(&group, 100);

		/* One that timed out may be the slowest of all. */
		for (size_t i = group.known; i < group.len; i++)
			if (group.at[i].duration_ns > longest->duration_ns)
				longest = &group.at[i];

		if (worst && longest->duration_ns <= worst->duration_ns)
			continue;
		worst = longest;
		its_group = group;
	}
	if (!worst)
		return fail(-ENOENT, "there is no window to choose from");

	const struct histogram *all = summary_durations_of(&summary, its_group.name);
	u64 median = latencies_percentile(&its_group, 50)->number;

	*picked = (struct picked_windows){ worst->number, median, median };
	if (all && report->trace->counts.discarded && histogram_count(all) > its_group.known)
		pick_typical(report->trace, &its_group, all, picked);
	return 0;
}
