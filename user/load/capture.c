// SPDX-License-Identifier: GPL-2.0-only
/* Reads the notes of a capture. */
#include "load/capture.h"

#include <stdio.h>

#include "base/diag.h"
#include "load/note_body.h"

/* Larger than any real file or range of code, and small enough that sums cannot overflow. */
#define IMAGE_SIZE_MAX (1ULL << 40)
/* More than any script has. */
#define WINDOW_NAMES_MAX 64

void capture_fini(struct capture *capture)
{
	table_fini(&capture->images);
	table_fini(&capture->identities);
	vec_fini(&capture->process_notes);
	window_notes_fini(&capture->windows);
}

static struct note_sizes settle_sizes(struct note_sizes sizes)
{
	return (struct note_sizes){
		sizes.image ?: 24, sizes.image_bytes ?: 16, sizes.window ?: 128,
		sizes.value ?: 96, sizes.stretch ?: 32,	    sizes.symbol ?: 32
	};
}

static int read_start(struct capture *capture, struct reader body)
{
	struct note_start note;

	if (capture->trace->capture || !TAKE_REST(&body, 32, &note))
		return 0;
	if (!note.version || note.version > CAPTURE_VERSION) {
		diag("%s is a capture of version %u, and this ptsnap reads up to version %u",
		     capture->trace->file->name, note.version, CAPTURE_VERSION);
		diag_hint("read it with the ptsnap that recorded it, or a later one");
		return -ENOTSUP;
	}
	capture->trace->capture = capture->trace->threads.forks_are_made_up =
		capture->trace->spaces.catalog.hides_probes = true;
	capture->trace->format = note.period_ns ? TRACE_SAMPLES : TRACE_INTEL_PT;
	capture->trace->period_ns = note.period_ns;
	capture->trace->kernel = note.kernel;
	capture->trace->emulated = note.emulated;
	capture->trace->pt.cpu_family = note.cpu_family ?: 6;
	capture->trace->pt.cpu_model = note.cpu_model;
	capture->trace->pt.cpu_stepping = note.cpu_stepping;
	memcpy(capture->trace->gate, note.gate, sizeof(capture->trace->gate) - 1);
	memcpy(capture->trace->host, note.host, sizeof(capture->trace->host) - 1);
	capture->sizes = note.sizes = settle_sizes(note.sizes);
	capture->windows.trace = capture->trace;
	capture->windows.start = note;
	return 0;
}

static struct object *image_with_id(const struct capture *capture, u32 id)
{
	return table_get(&capture->images, id);
}

static int read_image(struct capture *capture, struct reader body, const struct perf_sample *sample)
{
	struct note_image note;

	if (!TAKE_STRUCT(&body, capture->sizes.image, &note) || !note.id ||
	    image_with_id(capture, note.id))
		return 0;

	struct object *owner = image_with_id(capture, note.symbols_for);
	struct object *object = table_get(&capture->identities, note.identity);

	if (object)
		return table_put(&capture->images, note.id, object);
	object = object_new(&capture->trace->spaces.catalog, OBJECT_SAVED, reader_string(&body));
	if (!object || table_put(&capture->images, note.id, object) ||
	    (note.identity && table_put(&capture->identities, note.identity, object)))
		return -ENOMEM;
	object->size = note.size <= IMAGE_SIZE_MAX ? note.size : 0;
	object->is_elf = note.kind == SAVED_ELF || note.kind == SAVED_FUNCTIONS;
	object->is_function = note.kind == SAVED_COMPILED;
	if (note.kind == SAVED_MEMORY && !note.size)
		object->kind = OBJECT_UNKNOWN;
	if (owner)
		owner->debug = object;
	if (note.kind == SAVED_KERNEL_BUILD && !capture->trace->spaces.kernel_build.object)
		capture->trace->spaces.kernel_build.object = object;
	if (note.kind != SAVED_KALLSYMS && note.kind != SAVED_PERF_MAP)
		return 0;

	u32 pid = note.kind == SAVED_KALLSYMS ? NOTE_KERNEL_PID : (u32)sample->pid;
	return vec_push(&capture->process_notes,
			(struct process_note){ { pid, .time_ns = sample->time_ns }, object });
}

static int read_image_bytes(struct capture *capture, const struct perf_record *record,
			    struct reader body)
{
	struct note_image_bytes note;

	TAKE_STRUCT(&body, capture->sizes.image_bytes, &note);
	struct object *object = image_with_id(capture, note.id);
	struct reader bytes = reader_split(&body, note.size);
	if (!object || !reader_left(&bytes) || !range_fits(note.offset, note.size, object->size))
		return 0;

	struct saved_part part = { note.offset, note.size,
				   trace_keep(capture->trace, record, bytes) };
	capture->code_changed = true;
	return part.bytes ? vec_push(&object->new_parts, part) : -ENOMEM;
}

static int read_symbol(struct capture *capture, const struct perf_record *record,
		       struct reader body)
{
	struct note_symbol note;

	TAKE_STRUCT(&body, capture->sizes.symbol, &note);
	struct object *object = image_with_id(capture, note.image);
	struct reader name = reader_split(&body, note.name_size);
	if (!object || !reader_left(&name) || name.at[reader_left(&name) - 1] ||
	    !range_fits(note.vaddr, note.size, UINT64_MAX))
		return 0;

	const char *kept = (const char *)trace_keep(capture->trace, record, name);
	capture->code_changed = object->has_new_symbols = true;
	return kept ? vec_push(&object->symbols, (struct symbol){ note.vaddr, note.size, kept,
								  note.flags, note.unit }) :
		      -ENOMEM;
}

static int read_probe(struct capture *capture, struct reader body)
{
	struct note_probe note;

	TAKE_REST(&body, 16, &note);
	struct object *object = image_with_id(capture, note.image);
	capture->code_changed = true;
	return object ? table_put(&object->probes, note.offset, object) : 0;
}

static int read_landing(struct capture *capture, struct reader body)
{
	struct note_landing note;

	TAKE_REST(&body, 24, &note);
	struct object *object = image_with_id(capture, note.image);
	return object && note.pad_vaddr ? table_put(&object->landings, note.return_vaddr,
						    (void *)(uintptr_t)note.pad_vaddr) :
					  0;
}

static int read_durations(struct trace *trace, const struct perf_record *record, struct reader body)
{
	struct note_durations note;
	struct note_bucket bucket;
	size_t at = 0;

	TAKE_STRUCT(&body, sizeof(note), &note);
	struct reader buckets = reader_split(&body, note.buckets_len * sizeof(bucket));
	struct reader name = reader_split(&body, note.name_size);
	if (!reader_left(&name) || name.at[reader_left(&name) - 1])
		return 0;

	while (at < trace->durations.len &&
	       strcmp(trace->durations.at[at].name, (const char *)name.at) != 0)
		at++;
	if (at == WINDOW_NAMES_MAX)
		return 0;
	if (at == trace->durations.len) {
		const char *kept = (const char *)trace_keep(trace, record, name);

		if (!kept || vec_reserve(&trace->durations, 1))
			return -ENOMEM;
		trace->durations.at[trace->durations.len++].name = kept;
	}

	struct histogram *histogram = &trace->durations.at[at].histogram;

	*histogram = (struct histogram){ .unknown = note.unknown };
	while (reader_copy(&buckets, &bucket, sizeof(bucket)))
		histogram->counts[bucket_of(bucket.start_ns)] =
			MIN(bucket.count, UINT64_MAX / BUCKETS);
	return 0;
}

static int read_note(struct capture *capture, const struct perf_record *record,
		     const struct perf_sample *sample, u16 type, struct reader body)
{
	struct process_note pending = { 0 };

	switch (type) {
	case NOTE_IMAGE:
		return read_image(capture, body, sample);
	case NOTE_IMAGE_BYTES:
		return read_image_bytes(capture, record, body);
	case NOTE_MAPPING:
		if (!TAKE_REST(&body, 40, &pending.mapping))
			return 0;
		return vec_push(&capture->process_notes, pending);
	case NOTE_SYMBOL:
		return read_symbol(capture, record, body);
	case NOTE_LANDING:
		return read_landing(capture, body);
	case NOTE_PROBE:
		return read_probe(capture, body);
	case NOTE_DURATIONS:
		return read_durations(capture->trace, record, body);
	case NOTE_COUNTS:
		TAKE_REST(&body, 48, &capture->counts);
		return 0;
	default:
		return window_notes_add(&capture->windows, record, type, body);
	}
}

int capture_add(struct capture *capture, const struct perf_record *record,
		const struct perf_sample *sample)
{
	struct note note;

	if (record->header.type == RECORD_AUXTRACE)
		return window_notes_add_span(&capture->windows, record);
	if (!note_of_sample(sample, &note))
		return capture->trace->capture ?
			       window_notes_add_sample(&capture->windows, record, sample) :
			       0;
	if (note.type == NOTE_START)
		return read_start(capture, note.body);
	return capture->trace->capture ? read_note(capture, record, sample, note.type, note.body) :
					 0;
}

static int apply_process_note(struct capture *capture, const struct process_note *pending)
{
	const struct note_mapping *note = &pending->mapping;
	struct object *object = image_with_id(capture, note->image);
	struct space *space =
		note->pid == NOTE_KERNEL_PID ?
			&capture->trace->spaces.kernel :
			process_space(&capture->trace->threads, note->pid, note->time_ns);

	if (!space)
		return -ENOMEM;
	if (pending->names)
		return name_list_add(&capture->trace->spaces.catalog, &space->names,
				     space == &capture->trace->spaces.kernel, pending->names);
	if (!object)
		object = object_get(&capture->trace->spaces.catalog, OBJECT_UNKNOWN, "[not saved]",
				    &(struct build_id){ 0 });
	return space_map(space, note->time_ns, note->vaddr, note->size, object, note->offset);
}

/* In a cut file, the windows that were opened and are not accounted for count as lost. */
static void settle_counts(struct trace *trace, const struct note_counts *recorded, u64 windows)
{
	struct note_counts *counts = &trace->counts;

	*counts = *recorded;
	trace->cut |= !counts->final;
	if (counts->final && counts->kept == windows)
		return;
	counts->kept = windows;
	counts->opened = MAX(counts->opened, counts->kept + counts->discarded + counts->lost);
	counts->lost = counts->opened - counts->kept - counts->discarded;
	counts->hits = MAX(counts->hits, counts->opened);
}

int capture_apply(struct capture *capture)
{
	if (capture->code_changed || capture->process_notes.len)
		spaces_forget(&capture->trace->spaces);
	capture->code_changed = false;
	vec_for_each(pending, &capture->process_notes)
		if (apply_process_note(capture, pending))
			return -ENOMEM;
	vec_fini(&capture->process_notes);

	if (window_notes_apply(&capture->windows))
		return -ENOMEM;
	settle_counts(capture->trace, &capture->counts,
		      capture->windows.windows_skipped + capture->trace->windows.len);
	return 0;
}
