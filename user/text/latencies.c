// SPDX-License-Identifier: GPL-2.0-only
/* Prints percentiles and histograms of durations. */
#include "text/latencies.h"

#include "output/escape.h"

#define BAR_WIDTH 40
#define COUNT_WIDTH 9
/* Row N holds the durations of N bits. */
#define ROWS 65

static const struct percentile {
	const char *name;
	unsigned int percent;
} percentiles[] = { { "min", 0 }, { "p50", 50 }, { "p90", 90 }, { "p99", 99 }, { "max", 100 } };

/* The durations of one name. */
struct spread {
	const char *name;
	u64 known, unknown;
	u64 percentiles_ns[ARRAY_SIZE(percentiles)];
	u64 rows[ROWS];
	const struct timed_window *median, *slowest; /* NULL if it comes from a histogram */
};

static u64 row_start_ns(int row)
{
	return row ? 1ULL << (row - 1) : 0;
}

static int row_of(u64 ns)
{
	return ns ? 64 - __builtin_clzll(ns) : 0;
}

static struct spread spread_of_kept(const struct latencies *group)
{
	struct spread spread = { group->name, group->known, group->len - group->known,
				 .median = latencies_percentile(group, 50),
				 .slowest = latencies_percentile(group, 100) };

	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		spread.percentiles_ns[i] =
			latencies_percentile(group, percentiles[i].percent)->duration_ns;
	for (size_t i = 0; i < group->known; i++)
		spread.rows[row_of(group->at[i].duration_ns)]++;
	return spread;
}

static struct spread spread_of_all(const struct trace_durations *durations)
{
	const struct histogram *histogram = &durations->histogram;
	struct spread spread = { durations->name, histogram_count(histogram), histogram->unknown };

	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		spread.percentiles_ns[i] =
			histogram_estimate_ns(histogram, percentiles[i].percent * 10000);
	for (int bucket = 0; bucket < BUCKETS; bucket++)
		spread.rows[row_of(bucket_start_ns(bucket))] += histogram->counts[bucket];
	return spread;
}

static void put_histogram(struct writer *out, enum trace_clock clock, const struct spread *spread)
{
	u64 most = 1, left = spread->known;
	char count[NUMBER_SIZE];

	for (int row = 0; row < ROWS; row++)
		most = MAX(most, spread->rows[row]);

	size_t width = MAX(print_grouped(count, most) - count + 1, COUNT_WIDTH);

	for (int row = 0; left; row++) {
		if (!spread->rows[row]) {
			if (left < spread->known && spread->rows[row - 1])
				put_str(out, "        ...\n");
			continue;
		}
		put_str(out, "  ");
		put_cost_cell(out, clock, row_start_ns(row), false);
		put_str(out, " to");
		put_cost_cell(out, clock, row_start_ns(MIN(row + 1, ROWS - 1)), false);
		put_right(out, count, print_grouped(count, spread->rows[row]), width);
		put_str(out, "  ");
		for (unsigned __int128 cell = 0; cell * most / BAR_WIDTH < spread->rows[row];
		     cell++)
			put_char(out, '#');
		put_char(out, '\n');
		left -= spread->rows[row];
	}
}

static void put_window(struct writer *out, const struct summary *summary,
		       const struct timed_window *window)
{
	put_format(out, "window %" PRIu64, window->number);
	if (summary->paths.len == 1)
		return;
	put_str(out, " of ");
	put_text(out, summary->paths.at[window->capture]);
}

static void put_spread(struct writer *out, const struct summary *summary,
		       const struct spread *spread, const char *which)
{
	put_char(out, '\n');
	put_style(out, STYLE_BOLD);
	put_name(out, spread->name);
	put_style(out, STYLE_PLAIN);
	put_str(out, ": ");
	put_grouped(out, spread->known + spread->unknown);
	put_str(out, spread->known + spread->unknown == 1 ? " window" : " windows");
	put_str(out, which);
	if (spread->unknown)
		put_format(out,
			   ", of which %" PRIu64 " timed out or ended unseen, and have no latency",
			   spread->unknown);
	if (!spread->known)
		return put_char(out, '\n');
	if (spread->median) {
		put_str(out, "; the median is ");
		put_window(out, summary, spread->median);
		put_str(out, ", the slowest ");
		put_window(out, summary, spread->slowest);
	}
	put_char(out, '\n');
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
		put_format(out, "  %s %s", percentiles[i].name, spread->median ? "" : "~");
		put_cost(out, summary->fidelity.clock, spread->percentiles_ns[i]);
	}
	put_char(out, '\n');
	put_histogram(out, summary->fidelity.clock, spread);
}

static bool is_all_kept(const struct summary *summary, const struct trace_durations *all)
{
	u64 count = histogram_count(&all->histogram) + all->histogram.unknown, kept = 0;

	if (!summary->counts.discarded && !summary->counts.lost)
		return true;
	for (struct latencies group = { 0 }; latencies_next(&summary->windows, &group);)
		kept += group.name == all->name ? group.len : 0;
	return kept && kept >= count;
}

int put_latencies(struct writer *out, const struct summary *summary, u64 top)
{
	struct spread spread;

	vec_for_each(durations, &summary->durations) {
		spread = spread_of_all(durations);
		if (!is_all_kept(summary, durations))
			put_spread(out, summary, &spread, " in all, kept or not");
	}
	if (summary->by)
		return put_latencies_by_value(out, summary, top);
	for (struct latencies group = { 0 }; latencies_next(&summary->windows, &group);) {
		spread = spread_of_kept(&group);
		put_spread(out, summary, &spread, summary->counts.discarded ? " kept" : "");
	}
	return 0;
}

static void put_window_json(struct writer *out, const struct summary *summary, const char *role,
			    const struct timed_window *window)
{
	put_format(out, ", \"%s_window\": ", role);
	if (!window)
		return put_str(out, "null");
	put_format(out, "%" PRIu64 ", \"%s_capture\": ", window->number, role);
	put_json_string(out, summary->paths.at[window->capture]);
}

static void put_spread_json(struct writer *out, const struct summary *summary,
			    const struct spread *spread)
{
	const char *comma = "";

	put_str(out, "{\"name\": ");
	put_json_string(out, spread->name);
	if (summary->by && spread->median)
		put_json_text(out, "value", spread->median->value);
	put_json_number(out, "count", spread->known);
	put_json_number(out, "unknown", spread->unknown);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++) {
		put_format(out, ", \"%s_ns\": ", percentiles[i].name);
		if (spread->known)
			put_decimal(out, spread->percentiles_ns[i]);
		else
			put_str(out, "null");
	}
	put_str(out, spread->median ? "" : ", \"estimated\": true");
	put_window_json(out, summary, "median", spread->median);
	put_window_json(out, summary, "slowest", spread->slowest);
	put_str(out, ", \"histogram\": [");
	for (int row = 0; row < ROWS; row++) {
		if (!spread->rows[row])
			continue;
		put_format(out, "%s{\"from_ns\": %" PRIu64 ", \"count\": %" PRIu64 "}", comma,
			   row_start_ns(row), spread->rows[row]);
		comma = ", ";
	}
	put_str(out, "]}");
}

void put_latencies_json(struct writer *out, const struct summary *summary)
{
	struct spread spread;

	put_str(out, ", \"all_latencies\": [");
	vec_for_each(durations, &summary->durations) {
		spread = spread_of_all(durations);
		put_str(out, durations == summary->durations.at ? "" : ", ");
		put_spread_json(out, summary, &spread);
	}
	put_str(out, "], \"latencies\": [");
	for (struct latencies group = { 0 }; latencies_next(&summary->windows, &group);) {
		spread = spread_of_kept(&group);
		put_str(out, group.at == summary->windows.at ? "" : ", ");
		put_spread_json(out, summary, &spread);
	}
	put_char(out, ']');
}
