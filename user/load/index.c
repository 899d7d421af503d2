// SPDX-License-Identifier: GPL-2.0-only
/* Finds a capture's index, and reads the runs that it lists. */
#include "load/index.h"

#include <zlib.h>

#include "base/parallel.h"
#include "perfdata/note.h"

/* No window takes fewer bytes of a file. */
#define WINDOW_SIZE_MIN 128
#define RUNS_PER_JOB_MIN 4

struct reading {
	struct capture_index *index;
	const struct window_notes *notes;
	size_t next;
	struct arena memory[JOBS_MAX];
};

static bool next_note(struct perf_input *part, enum note_type type, struct note *note)
{
	struct perf_record record;
	struct perf_sample sample;

	return perf_input_next_stored(part, &record) &&
	       note_of_record(part, &record, &sample, note) && note->type == type;
}

static bool may_follow(const struct note_run *last, const struct note_run *run, u64 end)
{
	return run->offset >= last->offset + last->size &&
	       range_fits(run->offset, run->size, end) && run->windows &&
	       run->windows <= run->size / WINDOW_SIZE_MIN &&
	       run->first_number >= last->first_number + last->windows &&
	       run->first_number <= run->offset / WINDOW_SIZE_MIN + 1;
}

int capture_index_init(struct capture_index *index, const struct perf_input *file,
		       const struct trace_options *options)
{
	struct perf_input part = perf_input_part(file, file->data_end - INDEX_END_RECORD_SIZE);
	struct note_run last = { .first_number = 1 }, run;
	struct note_index_end end;
	struct note note;
	bool is_sound = true;
	u64 crc = 0;

	index->options = options;
	if (file->piped || options->growing || !next_note(&part, NOTE_INDEX_END, &note) ||
	    !reader_copy(&note.body, &end, sizeof(end)))
		return 0;
	for (part = perf_input_part(file, end.offset); next_note(&part, NOTE_INDEX, &note);) {
		for (; reader_copy(&note.body, &run, sizeof(run)); last = run) {
			if (vec_push(&index->runs, (struct indexed_run){ run }))
				return -ENOMEM;
			is_sound &= may_follow(&last, &run, end.offset);
			crc = crc32_z(crc, (const u8 *)&run, sizeof(run));
			index->longest_sure_ns = MAX(index->longest_sure_ns, run.longest_sure_ns);
		}
	}
	if (!is_sound || crc != end.crc)
		index->runs.len = 0;
	return 0;
}

/* Returns 1 if the run held its windows and nothing else, else 0 or -ENOMEM. */
static int read_records(struct window_notes *notes, const struct note_run *run)
{
	struct perf_input part = perf_input_part(notes->trace->file, run->offset);
	struct perf_record record;
	int err = 0;

	while (!err && notes->trace->windows.len < run->windows) {
		struct perf_sample sample;
		struct note note;

		if (!perf_input_next_stored(&part, &record))
			return 0;
		if (record.header.type == RECORD_AUXTRACE) {
			err = window_notes_add_span(notes, &record);
			continue;
		}
		if (record.header.type != PERF_RECORD_SAMPLE ||
		    !perf_sample_read(&part, &record, &sample))
			return 0;
		if (!note_of_sample(&sample, &note))
			err = window_notes_add_sample(notes, &record, &sample);
		else if (note_is_of_window(note.type))
			err = window_notes_add(notes, &record, note.type, note.body);
		else
			return 0;
	}
	return err ?: part.next == run->offset + run->size;
}

/* A job reads into a trace of its own, whose `windows` point at one run's part of the real one. */
static int read_runs(void *context, size_t job)
{
	struct reading *reading = context;
	const struct trace *whole = reading->notes->trace;
	struct trace trace = { whole->file, whole->format };
	SCOPED(window_notes_fini) struct window_notes notes = { &trace, reading->notes->start };
	int status = 1;

	for (size_t i;
	     status > 0 && (i = parallel_take(&reading->next)) < reading->index->runs.len;) {
		struct indexed_run *run = &reading->index->runs.at[i];

		notes.windows_skipped = run->note.first_number - 1;
		trace.windows.at = whole->windows.at + notes.windows_skipped;
		trace.windows.cap = run->note.windows;
		trace.windows.len = trace.trace_bytes = 0;
		status = read_records(&notes, &run->note);
		run->is_read = status > 0;
		run->trace_bytes = trace.trace_bytes;
		run->inner = notes.inner;
		notes.inner = (inner_vec){ 0 };
		perf_input_release(whole->file, run->note.size);
	}
	reading->memory[job] = trace.memory;
	return MIN(status, 0);
}

static int read_all_runs(struct capture_index *index, struct window_notes *notes)
{
	const struct note_run *last = &index->runs.at[index->runs.len - 1].note;
	size_t jobs =
		MIN(jobs_or_cpus(index->options->jobs), 1 + index->runs.len / RUNS_PER_JOB_MIN);
	struct reading reading = { index, notes };
	struct trace *trace = notes->trace;
	/* With room for those after the last run, which are fewer than would make one. */
	size_t cap = MAX(last->first_number + last->windows, trace->windows.len) +
		     RUN_SIZE_MIN / WINDOW_SIZE_MIN;
	struct trace_window *windows = allocate_large(cap * sizeof(*windows));

	if (!windows)
		return -ENOMEM;

	size_t len = trace->windows.len;

	if (len)
		memcpy(windows, trace->windows.at, len * sizeof(*windows));
	free(trace->windows.at);
	trace->windows.at = windows;
	trace->windows.cap = cap;
	if (len >= index->runs.at->note.first_number)
		return 0;

	int err = parallel_run(jobs, read_runs, &reading);

	for (size_t i = 0; i < jobs; i++)
		arena_adopt(&trace->memory, &reading.memory[i]);
	return err;
}

static bool is_wanted(const struct capture_index *index, const struct note_run *run)
{
	const struct trace_options *options = index->options;

	if (options->only_slowest)
		return run->longest_ns >= index->longest_sure_ns;
	return !options->first_window ||
	       (run->first_number + run->windows > options->first_window &&
		run->first_number <= (options->last_window ?: UINT64_MAX));
}

int capture_index_advance(struct capture_index *index, struct window_notes *notes)
{
	const struct trace_options *options = index->options;
	struct trace *trace = notes->trace;

	for (; index->next < index->runs.len; index->next++) {
		const struct indexed_run *run = &index->runs.at[index->next];

		if (trace->file->next < run->note.offset)
			break;
		if (!index->is_prepared && !options->only_slowest && !options->first_window &&
		    read_all_runs(index, notes))
			return -ENOMEM;
		index->is_prepared = true;
		if (trace->file->next > run->note.offset ||
		    run->note.first_number != window_notes_count(notes) + 1 ||
		    (is_wanted(index, &run->note) && !run->is_read))
			continue;
		if (vec_append(&notes->inner, run->inner.at, run->inner.len))
			return -ENOMEM;
		*(run->is_read ? &trace->windows.len : &notes->windows_skipped) +=
			run->note.windows;
		trace->trace_bytes += run->trace_bytes;
		trace->file->next += run->note.size;
	}
	return 0;
}

void capture_index_fini(struct capture_index *index)
{
	vec_for_each(run, &index->runs)
		vec_fini(&run->inner);
	vec_fini(&index->runs);
}
