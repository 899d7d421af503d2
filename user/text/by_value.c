// SPDX-License-Identifier: GPL-2.0-only
/* Prints a table for each window name, with the latency of each value, the most time first. */
#include "output/escape.h"
#include "text/latencies.h"

#define COUNT_WIDTH 11
#define NUMBER_WIDTH 9

static const unsigned int percents[] = { 50, 90, 99, 100 };

struct group {
	struct latencies latencies;
	u64 total_ns;
};

typedef VEC(struct group) group_vec;

static void group_vec_fini(group_vec *groups)
{
	vec_fini(groups);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	if (a->latencies.name != b->latencies.name)
		return strcmp(a->latencies.name, b->latencies.name);
	if (a->total_ns != b->total_ns)
		return a->total_ns > b->total_ns ? -1 : 1;
	return a->latencies.at < b->latencies.at ? -1 : 1;
}

static void put_head(struct writer *out, const struct summary *summary, const char *name)
{
	put_char(out, '\n');
	put_style(out, STYLE_BOLD);
	put_name(out, name);
	put_str(out, summary->counts.discarded ? ", the windows that were kept:\n" : ":\n");
	put_format(out, "%*s %*s %*s %*s %*s %*s%*s  ", COUNT_WIDTH, "windows", COST_WIDTH, "total",
		   COST_WIDTH, "p50", COST_WIDTH, "p90", COST_WIDTH, "p99", COST_WIDTH, "max",
		   NUMBER_WIDTH, "slowest");
	put_text(out, summary->by);
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

static void put_group(struct writer *out, const struct summary *summary, const struct group *group)
{
	const struct latencies *latencies = &group->latencies;
	const struct timed_window *slowest = latencies_percentile(latencies, 100);
	enum trace_clock clock = summary->fidelity.clock;
	char text[NUMBER_SIZE];

	put_right(out, text, print_grouped(text, latencies->len), COUNT_WIDTH);
	put_char(out, ' ');
	put_cost_cell(out, clock, group->total_ns, latencies->known < latencies->len);
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		put_char(out, ' ');
		put_cost_cell(out, clock, latencies_percentile(latencies, percents[i])->duration_ns,
			      !latencies->known);
	}
	put_right(out, text, print_decimal(text, slowest->number), NUMBER_WIDTH);
	put_str(out, "  ");
	put_text(out, slowest->value ?: "(none)");
	put_style(out, STYLE_DIM);
	if (summary->paths.len > 1) {
		put_str(out, "  in ");
		put_text(out, summary->paths.at[slowest->capture]);
	}
	if (latencies->known < latencies->len)
		put_format(out, "  (%zu timed out or ended unseen)",
			   latencies->len - latencies->known);
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

int put_latencies_by_value(struct writer *out, const struct summary *summary, u64 top)
{
	SCOPED(group_vec_fini) group_vec groups = { 0 };

	for (struct group group = { 0 }; latencies_next(&summary->windows, &group.latencies);) {
		group.total_ns = 0;
		for (size_t i = 0; i < group.latencies.len; i++)
			group.total_ns += group.latencies.at[i].duration_ns;
		if (vec_push(&groups, group))
			return -ENOMEM;
	}
	if (groups.len)
		qsort(groups.at, groups.len, sizeof(*groups.at), compare_groups);
	for (size_t first = 0, end = 0; first < groups.len; first = end) {
		put_head(out, summary, groups.at[first].latencies.name);
		for (; end < groups.len &&
		       groups.at[end].latencies.name == groups.at[first].latencies.name;
		     end++)
			if (!top || end - first < top)
				put_group(out, summary, &groups.at[end]);
		if (top && end - first > top)
			put_format(out, "%*s and %zu more; --top=0 lists all\n", COUNT_WIDTH, "...",
				   end - first - (size_t)top);
	}
	return 0;
}
