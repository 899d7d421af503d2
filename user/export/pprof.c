// SPDX-License-Identifier: GPL-2.0-only
/*
 * Exports a profile in pprof's format: a sample for each call path and set of labels. The field
 * numbers are those of its profile.proto.
 */
#include <stdio.h>

#include "base/names.h"
#include "export/export.h"
#include "export/protobuf.h"
#include "export/rows.h"
#include "report/clock.h"
#include "report/labels.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2 };

/* A call path. Those without a label are roots, each of one set of labels, and have no time. */
struct path {
	const struct label *label;
	u32 parent; /* of a root: the size of its labels */
	u64 self_ns; /* of a root: where its labels start, in `label_sets` */
};

struct exporter {
	const struct report *report; /* of the trace at hand */
	struct node_filter filter;
	struct fidelity fidelity;
	struct labels labels;
	struct rows rows;
	struct names strings;
	struct protobuf message, label_sets;
	VEC(struct path) paths;
	struct table roots, children; /* an index into `paths`, plus 1 */
	VEC(u32) row_paths;
	u32 described; /* the labels up to this id have their locations */
	u64 first_ns, last_ns; /* on the wall clock */
	bool is_cut;
};

static void exporter_fini(struct exporter *exporter)
{
	labels_fini(&exporter->labels);
	rows_fini(&exporter->rows);
	names_fini(&exporter->strings);
	vec_fini(&exporter->message.bytes);
	vec_fini(&exporter->label_sets.bytes);
	vec_fini(&exporter->paths);
	table_fini(&exporter->roots);
	table_fini(&exporter->children);
	vec_fini(&exporter->row_paths);
}

static void add_string(struct exporter *exporter, struct protobuf *message, u32 field,
		       const char *text)
{
	const struct name *name = names_get(&exporter->strings, text);

	if (name)
		protobuf_uint(message, field, name->index);
	else
		message->err = -ENOMEM;
}

static int flush(struct exporter *exporter, struct writer *out)
{
	if (!exporter->message.err)
		put_bytes(out, exporter->message.bytes.at, exporter->message.bytes.len);
	exporter->message.bytes.len = 0;
	return exporter->message.err ?: out->err;
}

static void add_label(struct exporter *exporter, const char *key, const char *text)
{
	struct protobuf *sets = &exporter->label_sets;
	size_t begun = protobuf_begin(sets, SAMPLE_LABEL);

	add_string(exporter, sets, LABEL_KEY, key);
	add_string(exporter, sets, LABEL_TEXT, text);
	protobuf_end(sets, begun);
}

static void add_labels(struct exporter *exporter, const struct tree *tree)
{
	const struct trace_window *window = tree->window;
	char build[2 * BUILD_ID_MAX + 1], key[64];

	if (!window)
		return add_label(exporter, "comm", tree->comm);
	add_label(exporter, "window", window->name);
	if (*exporter->report->trace->host)
		add_label(exporter, "host", exporter->report->trace->host);
	if (*trace_window_build_id(window, build))
		add_label(exporter, "build", build);

	struct values rest = window->values;

	for (struct value note; values_next(&rest, VALUE_NOTE, &note);) {
		bool is_taken = !strcmp(note.name, "window") || !strcmp(note.name, "host") ||
				!strcmp(note.name, "build");

		snprintf(key, sizeof(key), "%s%s", is_taken ? "note_" : "", note.name);
		if (*note.text)
			add_label(exporter, key, note.text);
	}
}

/* Gives the index of the path with @key, which is made like @path if it is new. */
static int find_path(struct exporter *exporter, struct table *index, u64 key, struct path path,
		     u32 *out)
{
	uintptr_t found = (uintptr_t)table_get(index, key);

	*out = found ? found - 1 : exporter->paths.len;
	return found				? 0 :
	       vec_push(&exporter->paths, path) ?:
						  table_put(index, key, (void *)exporter->paths.len);
}

static int find_root(struct exporter *exporter, const struct tree *tree, u32 *root)
{
	byte_vec *sets = &exporter->label_sets.bytes;
	size_t start = sets->len, paths_len = exporter->paths.len;

	add_labels(exporter, tree);

	int err = exporter->label_sets.err ?:
					     find_path(exporter, &exporter->roots,
						       hash_bytes(HASH_START, sets->at + start, sets->len - start),
						       (struct path){ NULL, sets->len - start, start }, root);

	if (paths_len == exporter->paths.len)
		sets->len = start;
	return err;
}

/* A function and its one location have the id of its label. */
static void describe(struct exporter *exporter, const struct label *label)
{
	struct protobuf *message = &exporter->message;
	size_t begun = protobuf_begin(message, PROFILE_FUNCTION);

	exporter->described = label->id;
	protobuf_uint(message, FUNCTION_ID, label->id);
	add_string(exporter, message, FUNCTION_NAME, label->text);
	protobuf_end(message, begun);

	begun = protobuf_begin(message, PROFILE_LOCATION);
	protobuf_uint(message, LOCATION_ID, label->id);
	protobuf_uint(message, LOCATION_MAPPING, 1);

	size_t line = protobuf_begin(message, LOCATION_LINE);

	protobuf_uint(message, LINE_FUNCTION, label->id);
	protobuf_end(message, line);
	protobuf_end(message, begun);
}

static int add_row(struct exporter *exporter, const struct tree *tree, const struct row *row,
		   u32 root)
{
	const struct label *label = label_of(&exporter->labels, tree, row->node);
	u32 parent = row->parent == NO_PARENT ? root : exporter->row_paths.at[row->parent], path;

	if (!label || find_path(exporter, &exporter->children, (u64)parent << 32 | label->id,
				(struct path){ label, parent }, &path))
		return -ENOMEM;
	if (label->id > exporter->described)
		describe(exporter, label);
	exporter->paths.at[path].self_ns += row->self_ns;
	exporter->is_cut |= row->node->depth == exporter->filter.max_depth && row->node->size > 1;
	return vec_push(&exporter->row_paths, path);
}

static int add_tree(void *context, const struct tree *tree)
{
	struct exporter *exporter = context;
	u64 unix_ns = tree->window ? tree->window->note.unix_ns : 0;
	u32 root = 0;
	int err = rows_fill(&exporter->rows, tree, &exporter->filter) ?:
			  find_root(exporter, tree, &root);

	if (unix_ns) {
		exporter->first_ns = MIN(exporter->first_ns ?: unix_ns, unix_ns);
		exporter->last_ns = MAX(exporter->last_ns, unix_ns + tree->end_ns - tree->start_ns);
	}
	exporter->row_paths.len = 0;
	vec_for_each(row, &exporter->rows.all)
		err = err ?: add_row(exporter, tree, row, root);
	return err;
}

static int add_trace(void *context, const struct report *report)
{
	struct exporter *exporter = context;

	exporter->report = report;
	return rows_visit_trees(report, &exporter->fidelity, &exporter->labels, add_tree, exporter);
}

static void add_sample(struct exporter *exporter, const struct path *leaf)
{
	struct protobuf *message = &exporter->message;
	size_t sample = protobuf_begin(message, PROFILE_SAMPLE);
	size_t list = protobuf_begin(message, SAMPLE_LOCATIONS);
	const struct path *path = leaf;

	for (; path->label; path = &exporter->paths.at[path->parent])
		protobuf_item(message, path->label->id);
	protobuf_end(message, list);
	list = protobuf_begin(message, SAMPLE_VALUES);
	protobuf_item(message, node_is_exact(leaf->label->kind) || leaf->label->kind == NODE_GAP ?
				       0 :
				       leaf->self_ns);
	protobuf_item(message, leaf->self_ns);
	protobuf_end(message, list);
	message->err =
		message->err ?:
			vec_append(&message->bytes, exporter->label_sets.bytes.at + path->self_ns,
				   path->parent);
	protobuf_end(message, sample);
}

static void add_type(struct exporter *exporter, u32 field, const char *name)
{
	size_t begun = protobuf_begin(&exporter->message, field);

	add_string(exporter, &exporter->message, TYPE_NAME, name);
	add_string(exporter, &exporter->message, TYPE_UNIT,
		   exporter->fidelity.clock == CLOCK_INSTRUCTIONS ? "count" : "nanoseconds");
	protobuf_end(&exporter->message, begun);
}

static void add_header(struct exporter *exporter)
{
	struct protobuf *message = &exporter->message;
	size_t mapping = protobuf_begin(message, PROFILE_MAPPING);
	char note[CLOCK_NOTE_SIZE];

	protobuf_uint(message, MAPPING_ID, 1);
	protobuf_uint(message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_end(message, mapping);
	add_type(exporter, PROFILE_SAMPLE_TYPE, "cpu");
	add_type(exporter, PROFILE_SAMPLE_TYPE, "wall");
	add_type(exporter, PROFILE_PERIOD_TYPE, "wall");
	protobuf_uint(message, PROFILE_PERIOD, MAX(exporter->fidelity.period_ns, 1));
	add_string(exporter, message, PROFILE_DEFAULT_TYPE, "wall");
	protobuf_uint(message, PROFILE_TIME, exporter->first_ns);
	protobuf_uint(message, PROFILE_DURATION, exporter->last_ns - exporter->first_ns);
	if (clock_note(note, exporter->fidelity))
		add_string(exporter, message, PROFILE_COMMENT, note);
}

static int put_profile(struct exporter *exporter, struct writer *out)
{
	int err = 0;

	add_header(exporter);
	vec_for_each(path, &exporter->paths) {
		if (path->label && path->self_ns)
			add_sample(exporter, path);
		err = err ?: flush(exporter, out);
	}
	vec_for_each(name, &exporter->strings.all)
		protobuf_text(&exporter->message, PROFILE_STRING, (*name)->text);
	return err ?: flush(exporter, out);
}

int report_pprof(const struct report *report, const struct node_filter *filter)
{
	SCOPED(exporter_fini)
	struct exporter exporter = { report,
				     *filter,
				     fidelity_of(report->trace),
				     { .escaping = ESCAPE_TEXT, .merges_names = true } };
	bool default_depth = filter->max_depth == ALL_NODES.max_depth;

	if (default_depth)
		exporter.filter.max_depth = STACK_DEPTH_MAX;

	/* The first string must be the empty one. */
	int err = names_get(&exporter.strings, "") ? report_each(report, add_trace, &exporter) :
						     -ENOMEM;

	err = err ?: put_profile(&exporter, report->out);
	if (!err)
		diag_clock_note(exporter.fidelity);
	if (!err && default_depth && exporter.is_cut)
		diag_depth_cut();
	return err;
}
