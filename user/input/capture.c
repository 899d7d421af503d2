// SPDX-License-Identifier: GPL-2.0-only
/* The notes of a capture: its code, its windows and its counts. */
#include <stdio.h>

#include "base/diag.h"
#include "input/state.h"

/* Larger than any real file or range of code, and small enough that sums cannot overflow. */
#define IMAGE_SIZE_MAX (1ULL << 40)

/* A note that names a process, and waits for the sideband to say which one had that id. */
struct process_note {
	struct note_mapping mapping;
	struct module *names; /* in place of a mapping: more of its perf map, or of kallsyms */
};

struct capture {
	struct note_sizes sizes;
	VEC(struct module *) images; /* by id, from 1 */
	VEC(struct process_note) process_notes;
	bool code_changed;
	struct note_counts counts; /* the last on record */
	size_t windows_applied;

	/* The parts of the next window. */
	VEC(struct trace_span) spans;
	VEC(struct trace_sample) samples;
	u64 samples_size; /* of their records */
	VEC(struct note_stretch) stretches;
};

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	vec_fini(&capture->images);
	vec_fini(&capture->process_notes);
	vec_fini(&capture->spans);
	vec_fini(&capture->samples);
	vec_fini(&capture->stretches);
	free(capture);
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

static int read_start(struct trace *trace, struct reader body)
{
	struct trace_info *info = &trace->info;
	struct note_start note;

	if (trace->capture || !TAKE_REST(&body, 32, &note))
		return 0;
	if (!note.version || note.version > CAPTURE_VERSION) {
		diag("%s is a capture of version %u, and this ptsnap reads up to version %u",
		     trace->file->name, note.version, CAPTURE_VERSION);
		diag_hint("read it with the ptsnap that recorded it, or a later one");
		return -ENOTSUP;
	}
	info->capture = trace->catalog.hides_probes = true;
	info->format = note.period_ns ? TRACE_SAMPLES : TRACE_INTEL_PT;
	info->period_ns = note.period_ns;
	trace->callers_are_unwound = note.version > 1;
	info->kernel = note.kernel;
	info->emulated = note.emulated;
	info->pt.cpu_family = note.cpu_family ?: 6;
	info->pt.cpu_model = note.cpu_model;
	info->pt.cpu_stepping = note.cpu_stepping;
	memcpy(info->gate, note.gate, sizeof(info->gate) - 1);
	trace->capture = calloc(1, sizeof(*trace->capture));
	if (!trace->capture)
		return -ENOMEM;
	trace->capture->sizes = settle_sizes(note.sizes);
	return 0;
}

static struct module *image_with_id(const struct capture *capture, u32 id)
{
	return id && id <= capture->images.len ? capture->images.at[id - 1] : NULL;
}

static int read_image(struct trace *trace, struct reader body, const struct perf_sample *sample)
{
	struct capture *capture = trace->capture;
	struct note_image note;

	if (!TAKE_STRUCT(&body, capture->sizes.image, &note) || note.id != capture->images.len + 1)
		return 0;

	struct module *owner = image_with_id(capture, note.symbols_for);
	struct module *module = module_new(&trace->catalog, MODULE_SAVED, reader_string(&body));
	if (!module || vec_push(&capture->images, module))
		return -ENOMEM;
	module->size = note.size <= IMAGE_SIZE_MAX ? note.size : 0;
	module->is_elf = note.kind == SAVED_ELF || note.kind == SAVED_FUNCTIONS;
	module->is_function = note.kind == SAVED_COMPILED;
	if (note.kind == SAVED_MEMORY && !note.size)
		module->kind = MODULE_UNKNOWN;
	if (owner)
		owner->debug = module;
	if (note.kind != SAVED_KALLSYMS && note.kind != SAVED_PERF_MAP)
		return 0;

	u32 pid = note.kind == SAVED_KALLSYMS ? NOTE_KERNEL_PID : (u32)sample->pid;
	return vec_push(&capture->process_notes,
			(struct process_note){ { pid, .time_ns = sample->time_ns }, module });
}

static int read_image_bytes(struct trace *trace, const struct perf_record *record,
			    struct reader body)
{
	struct note_image_bytes note;

	TAKE_STRUCT(&body, trace->capture->sizes.image_bytes, &note);
	struct module *module = image_with_id(trace->capture, note.id);
	struct reader bytes = reader_split(&body, note.size);
	if (!module || !reader_left(&bytes) || !range_fits(note.offset, note.size, module->size))
		return 0;

	struct chunk chunk = { note.offset, note.size, trace_keep(trace, record, bytes) };
	trace->capture->code_changed = true;
	return chunk.bytes ? vec_push(&module->new_chunks, chunk) : -ENOMEM;
}

static int read_symbol(struct trace *trace, const struct perf_record *record, struct reader body)
{
	struct note_symbol note;

	TAKE_STRUCT(&body, trace->capture->sizes.symbol, &note);
	struct module *module = image_with_id(trace->capture, note.image);
	struct reader name = reader_split(&body, note.name_size);
	if (!module || !reader_left(&name) || name.at[reader_left(&name) - 1] ||
	    !range_fits(note.vaddr, note.size, UINT64_MAX))
		return 0;

	const char *kept = (const char *)trace_keep(trace, record, name);
	trace->capture->code_changed = module->has_new_symbols = true;
	return kept ? vec_push(&module->symbols, (struct symbol){ note.vaddr, note.size, kept,
								  note.flags, note.unit }) :
		      -ENOMEM;
}

static int read_sample(struct trace *trace, const struct perf_record *record,
		       const struct perf_sample *sample)
{
	struct trace_sample kept = { sample->time_ns, trace_keep(trace, record, sample->chain),
				     reader_left(&sample->chain) / sizeof(u64) };
	struct reader raw = sample->raw;

	if (trace->info.format != TRACE_SAMPLES || !TAKE_REST(&raw, 4, &kept.note))
		return 0;
	if (kept.chain_len && !kept.chain)
		return -ENOMEM;
	trace->capture->samples_size += record->header.size;
	return vec_push(&trace->capture->samples, kept);
}

static int read_probe(struct capture *capture, struct reader body)
{
	struct note_probe note;

	TAKE_REST(&body, 16, &note);
	struct module *module = image_with_id(capture, note.image);
	capture->code_changed = true;
	return module ? table_put(&module->probes, note.offset, module) : 0;
}

static int read_landing(struct capture *capture, struct reader body)
{
	struct note_landing note;

	TAKE_REST(&body, 24, &note);
	struct module *module = image_with_id(capture, note.image);
	return module && note.pad_vaddr ? table_put(&module->landings, note.return_vaddr,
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
static void give_spans(struct trace *trace, struct trace_stretch *stretches)
{
	const struct capture *capture = trace->capture;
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
	trace->info.trace_bytes += offset;
}

/* The same for samples. */
static int give_samples(struct trace *trace, struct trace_stretch *stretches)
{
	const struct capture *capture = trace->capture;
	size_t left = capture->samples.len;
	struct trace_sample *samples = trace_allocate(trace, left * sizeof(*samples));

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
	trace->info.trace_bytes += capture->samples_size;
	return 0;
}

static int fill_stretches(struct trace *trace, struct trace_stretch *stretches)
{
	for (size_t i = 0; i < trace->capture->stretches.len; i++) {
		struct note_stretch *note = &stretches[i].note;

		*note = trace->capture->stretches.at[i];
		note->end_ns = MAX(note->end_ns, note->start_ns);
	}
	if (trace->info.format == TRACE_SAMPLES)
		return give_samples(trace, stretches);
	give_spans(trace, stretches);
	return 0;
}

static bool window_is_valid(const struct note_window *note)
{
	return note->start <= START_LOOK_BACK && note->end <= END_DETACH &&
	       note->args_len <= ARRAY_SIZE(note->args) && note->start_ns <= note->end_ns;
}

static int read_window(struct trace *trace, struct reader body)
{
	struct trace_window window = { .stretches_len = trace->capture->stretches.len };
	struct note_window *note = &window.note;

	const struct note_sizes *sizes = &trace->capture->sizes;

	TAKE_STRUCT(&body, sizes->window, note);
	size_t stretches_size = window.stretches_len * sizeof(*window.stretches);
	size_t callers_size = note->callers_len * sizeof(u64);
	size_t name_at = callers_size + note->values_len * sizeof(struct note_value);
	struct reader rest = reader_split(&body, callers_size + note->values_len * sizes->value +
							 note->name_size);
	if (body.failed || !window_is_valid(note))
		return 0;

	u8 *memory = trace_allocate(trace, stretches_size + name_at + note->name_size + 1);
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
	note->number = trace->info.windows.len + 1;
	window.callers = copy;
	window.values = values;
	window.name = (const char *)copy + name_at;
	window.stretches = (struct trace_stretch *)memory;
	window.samples_size = trace->capture->samples_size;
	return fill_stretches(trace, (struct trace_stretch *)memory) ?:
		       vec_push(&trace->info.windows, window);
}

static int read_note(struct trace *trace, const struct perf_record *record,
		     const struct perf_sample *sample, u16 type, struct reader body)
{
	struct capture *capture = trace->capture;
	struct process_note pending = { 0 };
	int err;

	switch (type) {
	case NOTE_IMAGE:
		return read_image(trace, body, sample);
	case NOTE_IMAGE_BYTES:
		return read_image_bytes(trace, record, body);
	case NOTE_MAPPING:
		if (!TAKE_REST(&body, 40, &pending.mapping))
			return 0;
		return vec_push(&capture->process_notes, pending);
	case NOTE_SYMBOL:
		return read_symbol(trace, record, body);
	case NOTE_LANDING:
		return read_landing(capture, body);
	case NOTE_PROBE:
		return read_probe(capture, body);
	case NOTE_STRETCHES:
		return read_stretches(capture, body);
	case NOTE_WINDOW:
		err = read_window(trace, body);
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

int capture_add(struct trace *trace, const struct perf_record *record,
		const struct perf_sample *sample)
{
	struct reader raw = sample->raw;
	struct note_header header;

	if (record->header.type == RECORD_AUXTRACE) {
		struct record_auxtrace aux;

		perf_record_read(record, &aux, sizeof(aux));
		return vec_push(&trace->capture->spans,
				(struct trace_span){ record->payload.at,
						     reader_left(&record->payload),
						     .reference_tsc = aux.reference });
	}
	if (!capture_is_note(sample))
		return read_sample(trace, record, sample);

	reader_copy(&raw, &header, sizeof(header));
	struct reader body = reader_split(&raw, header.size);
	if (header.type == NOTE_START)
		return read_start(trace, body);
	return trace->capture ? read_note(trace, record, sample, header.type, body) : 0;
}

static int apply_process_note(struct trace *trace, const struct process_note *pending)
{
	const struct note_mapping *note = &pending->mapping;
	struct module *module = image_with_id(trace->capture, note->image);
	struct process *process = note->pid == NOTE_KERNEL_PID ?
					  &trace->kernel :
					  process_get(trace, note->pid, note->time_ns);

	if (!process)
		return -ENOMEM;
	if (pending->names)
		return name_list_add(&trace->catalog, &process->names, process == &trace->kernel,
				     pending->names);
	if (!module)
		module = module_get(&trace->catalog, MODULE_UNKNOWN, "[not saved]",
				    &(struct build_id){ 0 });
	return process_map(process, note->time_ns, note->vaddr, note->size, module, note->offset);
}

static int apply_window(struct trace *trace, struct trace_window *window)
{
	const struct note_window *note = &window->note;
	struct thread *thread = thread_get(trace, note->pid, note->tid, note->start_ns);

	if (!thread)
		return -ENOMEM;
	window->thread = &thread->public;
	if (!trace->info.pt.reference_tsc && window->stretches_len)
		trace->info.pt.reference_tsc = window->stretches->span.reference_tsc;
	return *note->comm ? thread_rename(thread, note->start_ns, note->comm) : 0;
}

/* In a cut file, the windows that were opened and are not accounted for count as lost. */
static void settle_counts(struct trace_info *info, const struct note_counts *recorded)
{
	struct note_counts *counts = &info->counts;

	*counts = *recorded;
	info->cut |= !counts->final;
	if (counts->final && counts->kept == info->windows.len)
		return;
	counts->kept = info->windows.len;
	counts->opened = MAX(counts->opened, counts->kept + counts->discarded + counts->lost);
	counts->lost = counts->opened - counts->kept - counts->discarded;
	counts->hits = MAX(counts->hits, counts->opened);
}

int capture_apply(struct trace *trace)
{
	struct capture *capture = trace->capture;
	struct trace_info *info = &trace->info;

	if (capture->code_changed || capture->process_notes.len)
		code_forget(trace);
	capture->code_changed = false;
	vec_for_each(pending, &capture->process_notes)
		if (apply_process_note(trace, pending))
			return -ENOMEM;
	vec_fini(&capture->process_notes);

	for (; capture->windows_applied < info->windows.len; capture->windows_applied++)
		if (apply_window(trace, &info->windows.at[capture->windows_applied]))
			return -ENOMEM;
	settle_counts(info, &capture->counts);
	return 0;
}
