// SPDX-License-Identifier: GPL-2.0-only
/* Reads the notes of a capture. */
#include "load/capture.h"

#include <stdio.h>

#include "base/diag.h"

/* Larger than any real file or range of code, and small enough that sums cannot overflow. */
#define IMAGE_SIZE_MAX (1ULL << 40)

void capture_fini(struct capture *capture)
{
	vec_fini(&capture->images);
	vec_fini(&capture->process_notes);
	vec_fini(&capture->spans);
	vec_fini(&capture->samples);
	vec_fini(&capture->stretches);
}

bool capture_is_note(const struct perf_sample *sample)
{
	struct reader raw = sample->raw;

	return reader_u32(&raw) == CAPTURE_MAGIC &&
	       sample->event->attr.type != PERF_TYPE_TRACEPOINT;
}

/* Takes a structure that has @stored bytes in the file, and @size bytes today. */
static bool take_struct(struct reader *body, size_t stored, void *out, size_t size)
{
	const u8 *bytes = reader_take(body, stored);

	memset(out, 0, size);
	if (bytes)
		memcpy(out, bytes, MIN(stored, size));
	return bytes;
}

#define TAKE_STRUCT(body, stored, out) take_struct(body, stored, out, sizeof(*(out)))
/* The same for one that ends its note, and had @oldest bytes in version 1. */
#define TAKE_REST(body, oldest, out) TAKE_STRUCT(body, MAX(reader_left(body), oldest), out)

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
	capture->callers_are_unwound = note.version > 1;
	capture->trace->kernel = note.kernel;
	capture->trace->emulated = note.emulated;
	capture->trace->pt.cpu_family = note.cpu_family ?: 6;
	capture->trace->pt.cpu_model = note.cpu_model;
	capture->trace->pt.cpu_stepping = note.cpu_stepping;
	memcpy(capture->trace->gate, note.gate, sizeof(capture->trace->gate) - 1);
	capture->sizes = settle_sizes(note.sizes);
	return 0;
}

static struct object *image_with_id(const struct capture *capture, u32 id)
{
	return id && id <= capture->images.len ? capture->images.at[id - 1] : NULL;
}

static int read_image(struct capture *capture, struct reader body, const struct perf_sample *sample)
{
	struct note_image note;

	if (!TAKE_STRUCT(&body, capture->sizes.image, &note) || note.id != capture->images.len + 1)
		return 0;

	struct object *owner = image_with_id(capture, note.symbols_for);
	struct object *object =
		object_new(&capture->trace->spaces.catalog, OBJECT_SAVED, reader_string(&body));
	if (!object || vec_push(&capture->images, object))
		return -ENOMEM;
	object->size = note.size <= IMAGE_SIZE_MAX ? note.size : 0;
	object->is_elf = note.kind == SAVED_ELF || note.kind == SAVED_FUNCTIONS;
	object->is_function = note.kind == SAVED_COMPILED;
	if (note.kind == SAVED_MEMORY && !note.size)
		object->kind = OBJECT_UNKNOWN;
	if (owner)
		owner->debug = object;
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

static int read_sample(struct capture *capture, const struct perf_record *record,
		       const struct perf_sample *sample)
{
	struct trace_sample kept = { sample->time_ns,
				     trace_keep(capture->trace, record, sample->chain),
				     reader_left(&sample->chain) / sizeof(u64) };
	struct reader raw = sample->raw;

	if (capture->trace->format != TRACE_SAMPLES || !TAKE_REST(&raw, 4, &kept.note))
		return 0;
	if (kept.chain_len && !kept.chain)
		return -ENOMEM;
	capture->samples_size += record->header.size;
	return vec_push(&capture->samples, kept);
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

static int read_stretches(struct capture *capture, struct reader body)
{
	for (struct note_stretch note; TAKE_STRUCT(&body, capture->sizes.stretch, &note);)
		if (vec_push(&capture->stretches, note))
			return -ENOMEM;
	return 0;
}

/* Pairs the stretches with their trace. Where the two disagree, the trace counts as lost. */
static void give_spans(struct capture *capture, struct trace_stretch *stretches)
{
	size_t used = 0;
	u64 offset = 0;

	for (size_t i = 0; i < capture->stretches.len; i++) {
		struct note_stretch *note = &stretches[i].note;
		struct trace_span *span = &stretches[i].span;

		if (note->size && used < capture->spans.len)
			*span = capture->spans.at[used++];
		if (span->size < note->size) {
			note->size = span->size;
			note->flags |= STRETCH_LOST_AFTER;
		}
		span->size = note->size;
		span->offset = offset;
		span->lost_before = note->flags & STRETCH_LOST_BEFORE;
		offset += span->size;
	}
	capture->trace->trace_bytes += offset;
}

/* The same for samples. */
static int give_samples(struct capture *capture, struct trace_stretch *stretches)
{
	size_t left = capture->samples.len;
	struct trace_sample *samples = trace_allocate(capture->trace, left * sizeof(*samples));

	if (!samples)
		return -ENOMEM;
	if (left)
		memcpy(samples, capture->samples.at, left * sizeof(*samples));
	for (size_t i = 0; i < capture->stretches.len; i++) {
		struct note_stretch *note = &stretches[i].note;

		if (note->size > left) {
			note->size = left;
			note->flags |= STRETCH_LOST_AFTER;
		}
		stretches[i].samples = samples;
		samples += note->size;
		left -= note->size;
	}
	capture->trace->trace_bytes += capture->samples_size;
	return 0;
}

static int fill_stretches(struct capture *capture, struct trace_stretch *stretches)
{
	for (size_t i = 0; i < capture->stretches.len; i++) {
		struct note_stretch *note = &stretches[i].note;

		*note = capture->stretches.at[i];
		note->end_ns = MAX(note->end_ns, note->start_ns);
	}
	if (capture->trace->format == TRACE_SAMPLES)
		return give_samples(capture, stretches);
	give_spans(capture, stretches);
	return 0;
}

static bool window_is_valid(const struct note_window *note)
{
	return note->start <= START_LOOK_BACK && note->end <= END_DETACH &&
	       note->args_len <= ARRAY_SIZE(note->args) && note->start_ns <= note->end_ns;
}

static int read_window(struct capture *capture, struct reader body)
{
	struct trace_window window = { .stretches_len = capture->stretches.len };
	struct note_window *note = &window.note;

	const struct note_sizes *sizes = &capture->sizes;

	TAKE_STRUCT(&body, sizes->window, note);
	size_t stretches_size = window.stretches_len * sizeof(*window.stretches);
	size_t callers_size = note->callers_len * sizeof(u64);
	size_t name_at = callers_size + note->values_len * sizeof(struct note_value);
	struct reader rest = reader_split(&body, callers_size + note->values_len * sizes->value +
							 note->name_size);
	if (body.failed || !window_is_valid(note))
		return 0;

	u8 *memory = trace_allocate(capture->trace, stretches_size + name_at + note->name_size + 1);
	if (!memory)
		return -ENOMEM;
	u8 *copy = memory + stretches_size;
	struct note_value *values = (struct note_value *)(copy + callers_size);
	reader_copy(&rest, copy, callers_size);
	for (size_t i = 0; i < note->values_len; i++) {
		TAKE_STRUCT(&rest, sizes->value, &values[i]);
		values[i].name[sizeof(values->name) - 1] = '\0';
		values[i].text[sizeof(values->text) - 1] = '\0';
	}
	reader_copy(&rest, copy + name_at, note->name_size);
	note->comm[sizeof(note->comm) - 1] = '\0';
	note->number = capture->trace->windows.len + 1;
	window.callers = copy;
	window.callers_are_unwound = capture->callers_are_unwound;
	window.values = values;
	window.name = (const char *)copy + name_at;
	window.stretches = (struct trace_stretch *)memory;
	window.samples_size = capture->samples_size;
	return fill_stretches(capture, (struct trace_stretch *)memory) ?:
		       vec_push(&capture->trace->windows, window);
}

static int read_note(struct capture *capture, const struct perf_record *record,
		     const struct perf_sample *sample, u16 type, struct reader body)
{
	struct process_note pending = { 0 };
	int err;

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
	case NOTE_STRETCHES:
		return read_stretches(capture, body);
	case NOTE_WINDOW:
		err = read_window(capture, body);
		capture->spans.len = capture->samples.len = capture->stretches.len = 0;
		capture->samples_size = 0;
		return err;
	case NOTE_COUNTS:
		TAKE_REST(&body, 48, &capture->counts);
		return 0;
	default:
		return 0;
	}
}

int capture_add(struct capture *capture, const struct perf_record *record,
		const struct perf_sample *sample)
{
	struct reader raw = sample->raw;
	struct note_header header;

	if (record->header.type == RECORD_AUXTRACE) {
		struct record_auxtrace aux;

		perf_record_read(record, &aux, sizeof(aux));
		return vec_push(&capture->spans,
				(struct trace_span){ record->payload.at,
						     reader_left(&record->payload),
						     .reference_tsc = aux.reference });
	}
	if (!capture_is_note(sample))
		return read_sample(capture, record, sample);

	reader_copy(&raw, &header, sizeof(header));
	struct reader body = reader_split(&raw, header.size);
	if (header.type == NOTE_START)
		return read_start(capture, body);
	return capture->trace->capture ? read_note(capture, record, sample, header.type, body) : 0;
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

static int apply_window(struct trace *trace, struct trace_window *window)
{
	const struct note_window *note = &window->note;
	struct trace_thread *thread =
		thread_get(&trace->threads, note->pid, note->tid, note->start_ns);

	if (!thread)
		return -ENOMEM;
	window->thread = thread;
	if (!trace->pt.reference_tsc && window->stretches_len)
		trace->pt.reference_tsc = window->stretches->span.reference_tsc;
	return *note->comm ? thread_rename(thread, note->start_ns, note->comm) : 0;
}

/* In a cut file, the windows that were opened and are not accounted for count as lost. */
static void settle_counts(struct trace *trace, const struct note_counts *recorded)
{
	struct note_counts *counts = &trace->counts;

	*counts = *recorded;
	trace->cut |= !counts->final;
	if (counts->final && counts->kept == trace->windows.len)
		return;
	counts->kept = trace->windows.len;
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

	for (; capture->windows_applied < capture->trace->windows.len; capture->windows_applied++)
		if (apply_window(capture->trace,
				 &capture->trace->windows.at[capture->windows_applied]))
			return -ENOMEM;
	settle_counts(capture->trace, &capture->counts);
	return 0;
}
