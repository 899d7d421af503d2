// SPDX-License-Identifier: GPL-2.0-only
/* Exports a JSON object a line for each window, or for each call. No value is nested. */
#include "analysis/latency.h"
#include "export/export.h"
#include "export/rows.h"
#include "report/clock.h"
#include "report/labels.h"

struct exporter {
	const struct node_filter *filter;
	const struct report *report; /* of the trace at hand */
	struct fidelity fidelity;
	struct labels labels;
	struct rows rows;
};

static void exporter_fini(struct exporter *exporter)
{
	labels_fini(&exporter->labels);
	rows_fini(&exporter->rows);
}

static void put_flag(struct writer *out, const char *key, bool value)
{
	put_str(out, ", \"");
	put_str(out, key);
	put_str(out, value ? "\": true" : "\": false");
}

/* The columns that the two tables are joined by, and the build. */
static void begin_row(const struct report *report, const struct trace_window *window,
		      const char *build)
{
	struct writer *out = report->out;

	put_str(out, "{\"capture\": ");
	put_json_string(out, report->trace->file->name);
	put_json_text(out, "host", *report->trace->host ? report->trace->host : NULL);
	put_json_number(out, "window", window->note.number);
	put_json_text(out, "build", *build ? build : NULL);
}

static void put_window(const struct report *report, const struct window_profile *profile)
{
	const struct trace_window *window = profile->window;
	const struct note_window *note = &window->note;
	bool is_sampled = trace_is_sampled(report->trace);
	struct values rest = window->values;
	char build[2 * BUILD_ID_MAX + 1];
	struct writer *out = report->out;

	begin_row(report, window, trace_window_build_id(window, build));
	put_json_text(out, "name", window->name);
	put_json_known(out, "duration_ns", window_duration_ns(profile),
		       window_duration_is_known(profile));
	put_json_known(out, "unix_ns", note->unix_ns, note->unix_ns);
	put_json_number(out, "pid", note->pid);
	put_json_number(out, "tid", note->tid);
	put_json_text(out, "comm", note->comm);
	put_json_text(out, "end", window_end_name(profile->end));
	put_flag(out, "typical", note->is_typical);
	put_json_text(out, "tracer", tracer_name(report->trace->format));
	put_json_text(out, "clock", clock_name(fidelity_of(report->trace).clock));
	put_json_known(out, "instructions", profile->insns, !is_sampled);
	put_json_known(out, "samples", profile->insns, is_sampled);
	put_json_number(out, "gaps", profile->gaps);
	for (struct value value; values_next(&rest, VALUE_NOTE, &value);) {
		put_str(out, ", \"note_");
		put_escaped(out, value.name, ESCAPE_JSON);
		put_str(out, "\": ");
		put_json_string(out, value.text);
	}
	put_str(out, "}\n");
}

static int put_windows(void *context, const struct report *report)
{
	SCOPED(profile_fini) struct profile profile = { 0 };
	const struct node_filter *filter = context;
	int err = report_check_capture(report) ?:
			  flow_profile(report->trace, &report->selection, &profile);

	vec_for_each(window, &profile.windows)
		if (window_duration_ns(window) >= filter->min_duration_ns)
			put_window(report, window);
	return err ?: report->out->err;
}

int report_windows_table(const struct report *report, const struct node_filter *filter)
{
	return report_each(report, put_windows, (void *)filter);
}

static int put_call(struct exporter *exporter, const struct tree *tree, const struct row *row,
		    const char *build)
{
	const struct label *label = label_of(&exporter->labels, tree, row->node);
	const struct node *node = row->node;
	struct writer *out = exporter->report->out;

	if (!label)
		return -ENOMEM;
	begin_row(exporter->report, tree->window, build);
	put_json_number(out, "id", row - exporter->rows.all.at);
	put_json_known(out, "parent", row->parent, row->parent != NO_PARENT);
	put_json_number(out, "depth", row->depth);
	put_json_text(out, "kind", node_kind_name(node->kind));
	put_str(out, ", \"name\": \"");
	put_label(out, label);
	put_char(out, '"');
	put_json_number(out, "duration_ns", node->end_ns - node->start_ns);
	put_json_number(out, "self_ns", row->self_ns);
	put_flag(out, "recursive", row->is_recursive);
	put_flag(out, "inlined", node_is_inlined(node));
	put_flag(out, "estimated", tree->sampled && !node_is_exact(node->kind));
	put_json_known(out, "instructions", node->insns, !tree->sampled);
	put_str(out, "}\n");
	return out->err;
}

static int put_tree(void *context, const struct tree *tree)
{
	struct exporter *exporter = context;
	char build[2 * BUILD_ID_MAX + 1];
	int err = rows_fill(&exporter->rows, tree, exporter->filter);

	trace_window_build_id(tree->window, build);
	vec_for_each(row, &exporter->rows.all)
		err = err ?: put_call(exporter, tree, row, build);
	return err;
}

static int put_calls(void *context, const struct report *report)
{
	struct exporter *exporter = context;

	exporter->report = report;
	return report_check_capture(report) ?:
		       rows_visit_trees(report, &exporter->fidelity, &exporter->labels, put_tree,
					exporter);
}

int report_calls_table(const struct report *report, const struct node_filter *filter)
{
	SCOPED(exporter_fini)
	struct exporter exporter = { filter,
				     report,
				     fidelity_of(report->trace),
				     { .escaping = ESCAPE_JSON, .merges_names = true } };
	int err = report_each(report, put_calls, &exporter);

	if (!err)
		diag_clock_note(exporter.fidelity);
	return err;
}
