// SPDX-License-Identifier: GPL-2.0-only
/* Prints totals, the latencies of windows and the time of each function. */
#include "analysis/latency.h"
#include "base/diag.h"
#include "code/function.h"
#include "output/escape.h"
#include "report/clock.h"
#include "text/text.h"

#define BAR_WIDTH 40
#define CALLS_WIDTH 13
/* Bucket N holds the durations of N bits. */
#define BUCKETS 65

static const struct percentile {
	const char *name;
	unsigned int percent;
} percentiles[] = { { "min", 0 }, { "p50", 50 }, { "p90", 90 }, { "p99", 99 }, { "max", 100 } };

static u64 sort_key(const struct function_profile *function, enum stats_order order)
{
	if (order == ORDER_CALLS)
		return function->calls;
	return order == ORDER_TOTAL ? function->total_ns : function->self_ns;
}

/* Ids depend on which worker met a function first, so they must not break ties. */
static int compare_functions(const void *left, const void *right, void *first_order)
{
	const struct function_profile *a = left, *b = right;
	const enum stats_order orders[] = { *(enum stats_order *)first_order, ORDER_SELF,
					    ORDER_TOTAL, ORDER_CALLS };

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		if (sort_key(a, orders[i]) != sort_key(b, orders[i]))
			return sort_key(a, orders[i]) > sort_key(b, orders[i]) ? -1 : 1;
	return strcmp(a->function->name, b->function->name);
}

/* Fills and sorts @profile, and sets *@listed to how many of its functions to list. */
static int measure(const struct report *report, const struct stats_options *options,
		   struct profile *profile, size_t *listed)
{
	enum stats_order order = options->order;

	if (order == ORDER_CALLS && trace_is_sampled(report->trace)) {
		diag("--sort=calls needs PT: this capture holds samples, which do not count calls");
		diag_hint("sort by `self` or `total`, or record with --tracer=pt");
		return -ENOTSUP;
	}

	int err = flow_profile(report->trace, &report->selection, profile);
	if (err)
		return err;

	latencies_sort(profile);
	if (profile->functions.len)
		qsort_r(profile->functions.at, profile->functions.len,
			sizeof(*profile->functions.at), compare_functions, &order);
	*listed = MIN(options->top ?: SIZE_MAX, profile->functions.len);
	return 0;
}

static u64 bucket_start_ns(int bucket)
{
	return bucket ? 1ULL << (bucket - 1) : 0;
}

/* Returns the largest count. */
static u64 fill_buckets(const struct latencies *group, u64 counts[BUCKETS])
{
	u64 most = 1;

	for (size_t i = 0; i < group->known; i++) {
		u64 ns = window_duration_ns(&group->at[i]);
		u64 count = ++counts[ns ? 64 - __builtin_clzll(ns) : 0];

		most = MAX(most, count);
	}
	return most;
}

static void put_count(struct writer *out, u64 count, size_t width)
{
	char text[NUMBER_SIZE];

	put_right(out, text, print_grouped(text, count), width);
}

static void put_histogram(struct writer *out, enum trace_clock clock, const struct latencies *group)
{
	u64 counts[BUCKETS] = { 0 }, most = fill_buckets(group, counts), left = group->known;

	for (int bucket = 0; left; bucket++) {
		if (!counts[bucket]) {
			if (left < group->known && counts[bucket - 1])
				put_str(out, "        ...\n");
			continue;
		}
		put_str(out, "  ");
		put_cost_cell(out, clock, bucket_start_ns(bucket), false);
		put_str(out, " to");
		put_cost_cell(out, clock, bucket_start_ns(MIN(bucket + 1, BUCKETS - 1)), false);
		put_count(out, counts[bucket], 9);
		put_str(out, "  ");
		for (u64 cell = 0; cell * most < counts[bucket] * BAR_WIDTH; cell++)
			put_char(out, '#');
		put_char(out, '\n');
		left -= counts[bucket];
	}
}

static void put_latencies(struct writer *out, enum trace_clock clock, const struct latencies *group)
{
	put_char(out, '\n');
	put_style(out, STYLE_BOLD);
	put_text(out, group->name);
	put_style(out, STYLE_PLAIN);
	put_str(out, ": ");
	put_grouped(out, group->len);
	put_str(out, group->len == 1 ? " window" : " windows");
	if (group->known < group->len)
		put_format(out, ", of which %zu timed out or ended unseen, and have no latency",
			   group->len - group->known);
	if (!group->known)
		return put_char(out, '\n');
	put_format(out, "; the median is window %" PRIu64 ", the slowest window %" PRIu64 "\n",
		   latencies_percentile(group, 50)->window->note.number,
		   latencies_percentile(group, 100)->window->note.number);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
		put_format(out, "  %s ", percentiles[i].name);
		put_cost(out, clock,
			 window_duration_ns(latencies_percentile(group, percentiles[i].percent)));
	}
	put_char(out, '\n');
	put_histogram(out, clock, group);
}

static void put_totals(struct writer *out, const struct trace *trace, const struct profile *profile)
{
	put_grouped(out, profile->insns);
	put_str(out, trace->format == TRACE_SAMPLES ? " samples in " : " instructions in ");
	put_grouped(out, profile->trace_bytes);
	put_str(out, " bytes of trace, ");
	put_style(out, profile->gaps ? STYLE_WARNING : STYLE_PLAIN);
	put_grouped(out, profile->gaps);
	put_str(out, profile->gaps == 1 ? " gap" : " gaps");
	put_style(out, STYLE_PLAIN);
	if (profile->off_cpu_ns) {
		put_str(out, ", ");
		put_duration(out, profile->off_cpu_ns);
		put_str(out, " off CPU");
	}
	if (profile->queued_ns) {
		put_str(out, ", ");
		put_duration(out, profile->queued_ns);
		put_str(out, " queued");
	}
	put_char(out, '\n');
	if (!trace->capture)
		return;
	put_format(out,
		   "windows: %" PRIu64 " opened, %" PRIu64 " kept, %" PRIu64 " discarded, %" PRIu64
		   " lost",
		   trace->counts.opened, trace->counts.kept, trace->counts.discarded,
		   trace->counts.lost);
	if (trace->counts.timed_out)
		put_format(out, "; %" PRIu64 " timed out", trace->counts.timed_out);
	if (trace->counts.nested)
		put_format(out, "; %" PRIu64 " hits inside an open window", trace->counts.nested);
	if (trace->counts.lost_stacks)
		put_format(out, "; %" PRIu64 " stacks lost", trace->counts.lost_stacks);
	if (trace->counts.lost_calls)
		put_format(out, "; %" PRIu64 " calls of requests lost", trace->counts.lost_calls);
	if (trace->counts.lost_sightings)
		put_format(out, "; %" PRIu64 " sightings of wakers lost",
			   trace->counts.lost_sightings);
	put_str(out, trace->format == TRACE_SAMPLES ? "; tracer: samples" : "; tracer: pt; gate: ");
	put_text(out, trace->gate);
	put_char(out, '\n');
	if (trace->counts.rested_ns)
		put_format(
			out,
			"watched %.3g%% of the time; the probes rested for the remainder, and its calls are not counted\n",
			100 * note_counts_watched(&trace->counts));
}

static void put_functions(struct writer *out, enum trace_clock clock, const struct profile *profile,
			  size_t listed, bool sampled)
{
	bool has_estimate = false;

	put_style(out, STYLE_BOLD);
	put_format(out, "\n%*s %*s %*s  function", CALLS_WIDTH, sampled ? "samples" : "calls",
		   COST_WIDTH, "total", COST_WIDTH, "self");
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
	for (size_t i = 0; i < listed; i++) {
		const struct function_profile *row = &profile->functions.at[i];
		u64 resolution_ns = profile->resolution_ns * MAX(row->calls, 1);

		put_count(out, sampled ? row->samples : row->calls, CALLS_WIDTH);
		put_char(out, ' ');
		put_cost_cell(out, clock, row->total_ns, sampled || row->total_ns < resolution_ns);
		put_char(out, ' ');
		put_cost_cell(out, clock, row->self_ns, sampled || row->self_ns < resolution_ns);
		put_str(out, "  ");
		put_text(out, row->function->name);
		put_char(out, '\n');
		has_estimate |= row->self_ns < resolution_ns;
	}
	if (listed < profile->functions.len)
		put_format(out, "%*s and %zu more; --top=0 lists all\n", CALLS_WIDTH, "...",
			   profile->functions.len - listed);
	if (has_estimate && !sampled)
		put_resolution_note(out, profile->resolution_ns);
}

int report_stats(const struct report *report, const struct stats_options *options)
{
	SCOPED(profile_fini) struct profile profile = { 0 };
	size_t listed;

	int err = measure(report, options, &profile, &listed);
	if (err)
		return err;

	enum trace_clock clock = clock_of(report->trace, profile.resolution_ns);

	if (listed)
		put_clock_note(report->out, report->trace, clock);
	put_totals(report->out, report->trace, &profile);
	for (struct latencies group = { 0 }; latencies_next(&profile, &group);)
		put_latencies(report->out, clock, &group);
	if (listed)
		put_functions(report->out, clock, &profile, listed,
			      trace_is_sampled(report->trace));
	return 0;
}

static void put_latencies_json(struct writer *out, const struct latencies *group)
{
	u64 counts[BUCKETS] = { 0 };
	const char *comma = "";

	put_str(out, "{\"name\": ");
	put_json_string(out, group->name);
	put_json_number(out, "count", group->known);
	put_json_number(out, "unknown", group->len - group->known);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
		put_format(out, ", \"%s_ns\": ", percentiles[i].name);
		if (group->known)
			put_decimal(out, window_duration_ns(latencies_percentile(
						 group, percentiles[i].percent)));
		else
			put_str(out, "null");
	}
	put_json_number(out, "median_window", latencies_percentile(group, 50)->window->note.number);
	put_json_number(out, "slowest_window",
			latencies_percentile(group, 100)->window->note.number);
	put_str(out, ", \"histogram\": [");
	fill_buckets(group, counts);
	for (int bucket = 0; bucket < BUCKETS; bucket++) {
		if (!counts[bucket])
			continue;
		put_format(out, "%s{\"from_ns\": %" PRIu64 ", \"count\": %" PRIu64 "}", comma,
			   bucket_start_ns(bucket), counts[bucket]);
		comma = ", ";
	}
	put_str(out, "]}");
}

static void put_totals_json(struct writer *out, const struct trace *trace,
			    const struct profile *profile)
{
	put_work_json(out, trace->format == TRACE_SAMPLES, profile->insns);
	put_json_number(out, "trace_bytes", profile->trace_bytes);
	put_json_number(out, "gaps", profile->gaps);
	put_json_number(out, "off_cpu_ns", profile->off_cpu_ns);
	put_json_number(out, "queued_ns", profile->queued_ns);
	put_str(out, ", \"gate\": ");
	if (*trace->gate)
		put_json_string(out, trace->gate);
	else
		put_str(out, "null");
	put_str(out, ", \"windows\": {\"opened\": ");
	put_decimal(out, trace->counts.opened);
	put_json_number(out, "kept", trace->counts.kept);
	put_json_number(out, "discarded", trace->counts.discarded);
	put_json_number(out, "lost", trace->counts.lost);
	put_char(out, '}');
	put_json_number(out, "probe_hits", trace->counts.hits);
	put_json_number(out, "nested_hits", trace->counts.nested);
	put_json_number(out, "timed_out", trace->counts.timed_out);
	put_format(out, ", \"watched_share\": %.4g", note_counts_watched(&trace->counts));
	put_json_number(out, "probe_cost_ns", trace->counts.probe_cost_ns);
	put_json_number(out, "lost_samples", trace->counts.lost_stacks);
	put_json_number(out, "lost_sightings", trace->counts.lost_sightings);
	put_json_number(out, "lost_calls", trace->counts.lost_calls);
	put_json_number(out, "stray_joins", trace->counts.stray_joins);
	put_json_number(out, "stray_closes", trace->counts.stray_closes);
	put_json_number(out, "superseded", trace->counts.superseded);
	put_json_number(out, "lost_records", trace->lost_records);
	put_str(out, trace->cut ? ", \"cut\": true" : ", \"cut\": false");
}

int report_stats_json(const struct report *report, const struct stats_options *options)
{
	SCOPED(profile_fini) struct profile profile = { 0 };
	struct writer *out = report->out;
	size_t listed;

	int err = measure(report, options, &profile, &listed);
	if (err)
		return err;

	put_char(out, '{');
	put_totals_json(out, report->trace, &profile);
	put_clock_json(out, report->trace, profile.resolution_ns);
	put_str(out, ", \"latencies\": [");
	for (struct latencies group = { 0 }; latencies_next(&profile, &group);) {
		put_str(out, group.at == profile.windows.at ? "" : ", ");
		put_latencies_json(out, &group);
	}
	put_str(out, "], \"functions\": [");
	for (size_t i = 0; i < listed; i++) {
		const struct function_profile *row = &profile.functions.at[i];

		put_str(out, i ? ", {\"name\": " : "{\"name\": ");
		put_json_string(out, row->function->name);
		if (trace_is_sampled(report->trace)) {
			put_str(out, ", \"calls\": null");
			put_json_number(out, "samples", row->samples);
		} else {
			put_json_number(out, "calls", row->calls);
		}
		put_json_number(out, "total_ns", row->total_ns);
		put_json_number(out, "self_ns", row->self_ns);
		put_char(out, '}');
	}
	put_str(out, "]}\n");
	return 0;
}
