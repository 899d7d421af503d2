// SPDX-License-Identifier: GPL-2.0-only
/* Prints totals, the latencies of windows and the time of each function. */
#include "base/diag.h"
#include "output/escape.h"
#include "text/latencies.h"
#include "text/text.h"
#include "trace/query.h"

#define CALLS_WIDTH 13
#define INSNS_WIDTH 15

static u64 sort_key(const struct function_sums *function, enum stats_order order)
{
	if (order == ORDER_CALLS)
		return function->calls;
	if (order == ORDER_INSTRUCTIONS)
		return function->self_insns;
	return order == ORDER_TOTAL ? function->total_ns : function->self_ns;
}

/* Ids depend on which worker met a function first, so they must not break ties. */
static int compare_functions(const void *left, const void *right, void *first_order)
{
	const struct function_sums *a = left, *b = right;
	const enum stats_order orders[] = { *(enum stats_order *)first_order, ORDER_SELF,
					    ORDER_TOTAL, ORDER_CALLS, ORDER_INSTRUCTIONS };

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
		if (sort_key(a, orders[i]) != sort_key(b, orders[i]))
			return sort_key(a, orders[i]) > sort_key(b, orders[i]) ? -1 : 1;
	return strcmp(a->name, b->name) ?: a->is_inlined - b->is_inlined;
}

static bool is_sampled(const struct summary *summary)
{
	return summary->fidelity.format == TRACE_SAMPLES;
}

/* Fills and sorts @summary, and sets *@listed to how many of its functions to list. */
static int measure(const struct report *report, const struct stats_options *options,
		   struct summary *summary, size_t *listed)
{
	enum stats_order order = options->order;

	summary->by = options->by;

	int err = options->by ? report_check_capture(report) : 0;

	/* One of many captures need not have the notes of the others. */
	if (!err && options->by && !report->more_len)
		err = trace_check_field(report->trace, "--by", options->by);
	err = err ?: summary_init(summary, report);
	if (err)
		return err;

	if (order >= ORDER_CALLS && is_sampled(summary)) {
		const char *what = order == ORDER_CALLS ? "calls" : "instructions";

		diag("--sort=%s needs PT: this capture holds samples, which do not count %s", what,
		     what);
		diag_hint("sort by `self` or `total`, or record with --tracer=pt");
		return -ENOTSUP;
	}
	if (summary->functions.len)
		qsort_r(summary->functions.at, summary->functions.len,
			sizeof(*summary->functions.at), compare_functions, &order);
	*listed = MIN(options->top ?: SIZE_MAX, summary->functions.len);
	return 0;
}

static void put_count(struct writer *out, u64 count, size_t width)
{
	char text[NUMBER_SIZE];

	put_right(out, text, print_grouped(text, count), width);
}

static void put_totals(struct writer *out, const struct summary *summary)
{
	put_grouped(out, is_sampled(summary) ? summary->samples : summary->insns);
	put_str(out, is_sampled(summary) ? " samples in " : " instructions in ");
	put_grouped(out, summary->trace_bytes);
	put_str(out, " bytes of trace, ");
	if (summary->paths.len > 1) {
		put_grouped(out, summary->paths.len);
		put_str(out, " captures, ");
	}
	put_style(out, summary->gaps ? STYLE_WARNING : STYLE_PLAIN);
	put_grouped(out, summary->gaps);
	put_str(out, summary->gaps == 1 ? " gap" : " gaps");
	put_style(out, STYLE_PLAIN);
	if (summary->off_cpu_ns) {
		put_str(out, ", ");
		put_duration(out, summary->off_cpu_ns);
		put_str(out, " off CPU");
	}
	if (summary->queued_ns) {
		put_str(out, ", ");
		put_duration(out, summary->queued_ns);
		put_str(out, " queued");
	}
	put_char(out, '\n');
	if (!summary->fidelity.capture)
		return;
	put_format(out,
		   "windows: %" PRIu64 " opened, %" PRIu64 " kept, %" PRIu64 " discarded, %" PRIu64
		   " lost",
		   summary->counts.opened, summary->counts.kept, summary->counts.discarded,
		   summary->counts.lost);
	if (summary->counts.timed_out)
		put_format(out, "; %" PRIu64 " timed out", summary->counts.timed_out);
	if (summary->counts.nested)
		put_format(out, "; %" PRIu64 " hits inside an open window", summary->counts.nested);
	if (summary->counts.lost_stacks)
		put_format(out, "; %" PRIu64 " stacks lost", summary->counts.lost_stacks);
	if (summary->counts.lost_calls)
		put_format(out, "; %" PRIu64 " calls of requests lost", summary->counts.lost_calls);
	if (summary->counts.lost_sightings)
		put_format(out, "; %" PRIu64 " sightings of wakers lost",
			   summary->counts.lost_sightings);
	put_format(out, "; tracer: %s%s", tracer_name(summary->fidelity.format),
		   *summary->gate ? "; gate: " : "");
	put_text(out, summary->gate);
	put_char(out, '\n');
	if (summary->counts.rested_ns)
		put_format(
			out,
			"watched %.3g%% of the time; the probes rested for the remainder, and its calls are not counted\n",
			100 * note_counts_watched(&summary->counts));
}

static void put_functions(struct writer *out, const struct summary *summary, size_t listed)
{
	enum trace_clock clock = summary->fidelity.clock;
	bool sampled = is_sampled(summary), has_estimate = false;
	/* Without a clock, the times are counts of instructions already. */
	bool has_insns = !sampled && clock != CLOCK_INSTRUCTIONS;

	put_style(out, STYLE_BOLD);
	put_format(out, "\n%*s %*s %*s%*s  function", CALLS_WIDTH, sampled ? "samples" : "calls",
		   COST_WIDTH, "total", COST_WIDTH, "self", has_insns ? INSNS_WIDTH : 0,
		   has_insns ? "instructions" : "");
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
	for (size_t i = 0; i < listed; i++) {
		const struct function_sums *row = &summary->functions.at[i];
		u64 resolution_ns = summary->fidelity.resolution_ns * MAX(row->calls, 1);

		if (row->is_inlined && !sampled)
			put_spaces(out, CALLS_WIDTH);
		else
			put_count(out, sampled ? row->samples : row->calls, CALLS_WIDTH);
		put_char(out, ' ');
		put_cost_cell(out, clock, row->total_ns, sampled || row->total_ns < resolution_ns);
		put_char(out, ' ');
		put_cost_cell(out, clock, row->self_ns, sampled || row->self_ns < resolution_ns);
		if (has_insns)
			put_count(out, row->self_insns, INSNS_WIDTH);
		put_str(out, "  ");
		put_name(out, row->name);
		put_str(out, row->is_inlined ? " (inlined)\n" : "\n");
		has_estimate |= row->self_ns < resolution_ns;
	}
	if (listed < summary->functions.len)
		put_format(out, "%*s and %zu more; --top=0 lists all\n", CALLS_WIDTH, "...",
			   summary->functions.len - listed);
	if (has_estimate && !sampled)
		put_resolution_note(out, summary->fidelity.resolution_ns);
}

static u64 on_cpu_ns(const struct summary *summary)
{
	u64 ns = 0;

	vec_for_each(function, &summary->functions)
		ns += function->self_ns;
	return ns;
}

int report_stats(const struct report *report, const struct stats_options *options)
{
	SCOPED(summary_fini) struct summary summary = { 0 };
	size_t listed;

	int err = measure(report, options, &summary, &listed);
	if (err)
		return err;

	if (listed)
		put_clock_note(report->out, summary.fidelity);
	put_totals(report->out, &summary);
	err = put_latencies(report->out, &summary, options->top);
	if (!err && listed)
		put_functions(report->out, &summary, listed);
	if (!err && listed && options->order == ORDER_SELF &&
	    summary.off_cpu_ns > on_cpu_ns(&summary))
		put_str(report->out,
			"note: most of the time was off CPU, which is in `total` alone: see --sort=total, or `ptsnap show`\n");
	return err;
}

static void put_totals_json(struct writer *out, const struct summary *summary)
{
	put_work_json(out, is_sampled(summary),
		      is_sampled(summary) ? summary->samples : summary->insns);
	put_json_number(out, "trace_bytes", summary->trace_bytes);
	put_json_number(out, "gaps", summary->gaps);
	put_json_number(out, "off_cpu_ns", summary->off_cpu_ns);
	put_json_number(out, "queued_ns", summary->queued_ns);
	put_json_number(out, "captures", summary->paths.len);
	put_json_text(out, "gate", *summary->gate ? summary->gate : NULL);
	put_str(out, ", \"windows\": {\"opened\": ");
	put_decimal(out, summary->counts.opened);
	put_json_number(out, "kept", summary->counts.kept);
	put_json_number(out, "discarded", summary->counts.discarded);
	put_json_number(out, "lost", summary->counts.lost);
	put_char(out, '}');
	put_json_number(out, "probe_hits", summary->counts.hits);
	put_json_number(out, "nested_hits", summary->counts.nested);
	put_json_number(out, "timed_out", summary->counts.timed_out);
	put_format(out, ", \"watched_share\": %.4g", note_counts_watched(&summary->counts));
	put_json_number(out, "probe_cost_ns", summary->counts.probe_cost_ns);
	put_json_number(out, "lost_samples", summary->counts.lost_stacks);
	put_json_number(out, "lost_sightings", summary->counts.lost_sightings);
	put_json_number(out, "lost_calls", summary->counts.lost_calls);
	put_json_number(out, "stray_joins", summary->counts.stray_joins);
	put_json_number(out, "stray_closes", summary->counts.stray_closes);
	put_json_number(out, "superseded", summary->counts.superseded);
	put_json_number(out, "lost_records", summary->lost_records);
	put_str(out, summary->cut ? ", \"cut\": true" : ", \"cut\": false");
}

int report_stats_json(const struct report *report, const struct stats_options *options)
{
	SCOPED(summary_fini) struct summary summary = { 0 };
	struct writer *out = report->out;
	size_t listed;

	int err = measure(report, options, &summary, &listed);
	if (err)
		return err;

	put_char(out, '{');
	put_totals_json(out, &summary);
	put_clock_json(out, summary.fidelity);
	put_latencies_json(out, &summary);
	put_str(out, ", \"functions\": [");
	for (size_t i = 0; i < listed; i++) {
		const struct function_sums *row = &summary.functions.at[i];

		put_str(out, i ? ", {\"name\": " : "{\"name\": ");
		put_json_string(out, row->name);
		if (row->is_inlined)
			put_str(out, ", \"inlined\": true");
		put_json_known(out, "calls", row->calls, !is_sampled(&summary) && !row->is_inlined);
		if (is_sampled(&summary))
			put_json_number(out, "samples", row->samples);
		put_json_number(out, "total_ns", row->total_ns);
		put_json_number(out, "self_ns", row->self_ns);
		put_json_known(out, "total_instructions", row->total_insns, !is_sampled(&summary));
		put_json_known(out, "self_instructions", row->self_insns, !is_sampled(&summary));
		put_char(out, '}');
	}
	put_str(out, "]}\n");
	return 0;
}
