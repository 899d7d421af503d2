// SPDX-License-Identifier: GPL-2.0-only
/* Lays a capture out as a per-thread perf.data; docs/format.md describes it. */
#include "save/notes.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "base/table.h"
#include "perfdata/writer.h"
#include "save/index.h"

#define TRACER_EVENT_ID 1
#define NOTE_EVENT_ID 2
#define NOTE_PARTS_MAX 4
#define WINDOW_NAME_SIZE 1024
#define NOTE_CHUNK_SIZE (60 << 10)

/* perf decodes a queue of trace for each thread. */
struct queue {
	u32 index;
	u64 size;
	char comm[16];
};

struct notes {
	struct perf_writer *writer;
	bool piped;
	struct capture_origin origin;
	u64 time_ns;
	struct table queues; /* by process and thread id */
	u32 images_len;
	u32 wakers_len; /* of the next window or call */
	u64 windows_len;
	struct run_finder index;
};

struct sample_id {
	u32 pid, tid;
	u64 time_ns;
	u32 cpu, unused;
	u64 id;
};

static void put_note(struct notes *notes, u32 pid, enum note_type type, const struct iovec *parts,
		     size_t len)
{
	struct {
		u64 id, ip;
		u32 pid, tid;
		u64 time_ns;
		u32 cpu, unused, raw_size;
		struct note_header header;
	} __attribute__((packed)) sample = {
		NOTE_EVENT_ID, 0, pid, pid, notes->time_ns, .header = { CAPTURE_MAGIC, type },
	};
	struct iovec all[1 + NOTE_PARTS_MAX] = { { &sample, sizeof(sample) } };

	for (size_t i = 0; i < len; i++) {
		all[1 + i] = parts[i];
		sample.header.size += parts[i].iov_len;
	}
	sample.raw_size =
		roundup(sizeof(u32) + sizeof(sample.header) + sample.header.size, 8) - sizeof(u32);
	notes->index.is_unbroken &= note_is_of_window(type);
	perf_writer_record(notes->writer, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, all, 1 + len);
}

#define PART(object) ((struct iovec){ (void *)&(object), sizeof(object) })
#define PUT_NOTE(notes, pid, type, ...)                                   \
	put_note(notes, pid, type, (const struct iovec[]){ __VA_ARGS__ }, \
		 ARRAY_SIZE(((const struct iovec[]){ __VA_ARGS__ })))

/* Writes @record, from after its header, then @name and a sample id. */
static void put_sideband(struct notes *notes, u32 type, struct iovec record, const char *name,
			 struct sample_id id)
{
	static const u8 zeros[8];
	size_t name_len = strnlen(name, PATH_MAX - 1);
	struct iovec parts[] = {
		{ (u8 *)record.iov_base + sizeof(struct perf_event_header),
		  record.iov_len - sizeof(struct perf_event_header) },
		{ (void *)name, name_len },
		{ (void *)zeros, 8 - name_len % 8 },
		PART(id),
	};

	id.id = NOTE_EVENT_ID;
	notes->index.is_unbroken = false;
	perf_writer_record(notes->writer, type, PERF_RECORD_MISC_USER, parts, ARRAY_SIZE(parts));
}

static void put_start(struct notes *notes)
{
	struct capture_origin *origin = &notes->origin;
	u32 type[2] = { origin->auxtrace_type };
	struct iovec info[] = {
		PART(type), { origin->auxtrace_fields, origin->auxtrace_fields_len * sizeof(u64) }
	};

	if (origin->auxtrace_type)
		perf_writer_record(notes->writer, RECORD_AUXTRACE_INFO, 0, info, ARRAY_SIZE(info));
	origin->start.version = CAPTURE_VERSION;
	origin->start.sizes = NOTE_SIZES;
	origin->start.waker_size = sizeof(struct note_waker);
	origin->start.stack_size = sizeof(struct note_stack);
	origin->start.watched_size = sizeof(struct note_watched);
	gethostname(origin->start.host, sizeof(origin->start.host) - 1);
	PUT_NOTE(notes, 0, NOTE_START, PART(origin->start));
}

int notes_restart(struct notes *notes, int fd)
{
	const struct capture_origin *origin = &notes->origin;
	struct perf_writer *writer;
	struct perf_event_attr attrs[2] = { {
		.type = origin->attr.type,
		.size = sizeof(*attrs),
		.config = origin->attr.config,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
		.sample_id_all = true,
		.exclude_kernel = !origin->start.kernel,
		.exclude_hv = true,
	} };

	attrs[1] = attrs[0];
	attrs[0].sample_type |= origin->attr.sample_type;
	attrs[1].type = PERF_TYPE_SOFTWARE;
	attrs[1].config = PERF_COUNT_SW_DUMMY;
	attrs[1].sample_type |= PERF_SAMPLE_RAW;
	attrs[1].mmap = attrs[1].mmap2 = attrs[1].comm = true;

	int err = perf_writer_new(fd, notes->piped, attrs, ARRAY_SIZE(attrs), &writer);

	if (err)
		return err;
	perf_writer_free(notes->writer);
	notes->writer = writer;
	table_fini_owned(&notes->queues);
	run_finder_fini(&notes->index);
	notes->windows_len = 0;
	put_start(notes);
	return 0;
}

int notes_new(int fd, bool piped, const struct capture_origin *origin, u64 time_ns,
	      struct notes **out)
{
	AUTO(free) struct notes *notes = malloc(sizeof(*notes));

	if (!notes) {
		close(fd);
		return -ENOMEM;
	}
	*notes = (struct notes){ .piped = piped, .origin = *origin, .time_ns = time_ns };

	int err = notes_restart(notes, fd);

	if (!err)
		*out = TAKE(notes);
	return err;
}

void notes_free(struct notes *notes)
{
	if (!notes)
		return;
	table_fini_owned(&notes->queues);
	run_finder_fini(&notes->index);
	perf_writer_free(notes->writer);
	free(notes);
}

void notes_set_time(struct notes *notes, u64 time_ns)
{
	notes->time_ns = time_ns;
}

u32 notes_image(struct notes *notes, u32 pid, struct note_image image, const char *name)
{
	image.id = ++notes->images_len;
	image.name_size = strnlen(name, PATH_MAX) + 1;
	PUT_NOTE(notes, pid, NOTE_IMAGE, PART(image), { (void *)name, image.name_size - 1 },
		 { "", 1 });
	return image.id;
}

void notes_image_bytes(struct notes *notes, u32 id, u64 offset, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += NOTE_CHUNK_SIZE) {
		struct note_image_bytes chunk = { id, MIN(size - done, NOTE_CHUNK_SIZE),
						  offset + done };

		PUT_NOTE(notes, 0, NOTE_IMAGE_BYTES, PART(chunk),
			 { (u8 *)bytes + done, chunk.size });
	}
}

u32 notes_whole_image(struct notes *notes, u32 pid, enum saved_image_kind kind, const char *name,
		      const void *bytes, size_t size)
{
	u32 id = notes_image(notes, pid, (struct note_image){ .kind = kind, .size = size }, name);

	notes_image_bytes(notes, id, 0, bytes, size);
	return id;
}

void notes_symbol(struct notes *notes, struct note_symbol symbol, const char *name)
{
	symbol.name_size = strnlen(name, NOTE_CHUNK_SIZE) + 1;
	PUT_NOTE(notes, 0, NOTE_SYMBOL, PART(symbol), { (void *)name, symbol.name_size - 1 },
		 { "", 1 });
}

void notes_landing(struct notes *notes, struct note_landing landing)
{
	PUT_NOTE(notes, 0, NOTE_LANDING, PART(landing));
}

void notes_probe(struct notes *notes, u32 image, u64 offset)
{
	struct note_probe probe = { .image = image, .offset = offset };

	PUT_NOTE(notes, 0, NOTE_PROBE, PART(probe));
}

void notes_mapping(struct notes *notes, struct note_mapping mapping)
{
	PUT_NOTE(notes, 0, NOTE_MAPPING, PART(mapping));
}

void notes_perf_mapping(struct notes *notes, struct note_mapping mapping, const char *name)
{
	struct record_mmap2 record = {
		.map = { {},
			 mapping.pid,
			 mapping.pid,
			 mapping.vaddr,
			 mapping.size,
			 mapping.offset },
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};

	put_sideband(notes, PERF_RECORD_MMAP2, PART(record), name,
		     (struct sample_id){ mapping.pid, mapping.pid, mapping.time_ns });
}

static u64 queue_key(const struct note_window *window)
{
	return (u64)window->pid << 32 | window->tid;
}

int notes_thread(struct notes *notes, const struct note_window *window)
{
	struct queue *queue = table_get(&notes->queues, queue_key(window));
	struct record_thread record = { {}, window->pid, window->tid };

	if (queue && strcmp(queue->comm, window->comm) == 0)
		return 0;
	if (!queue) {
		queue = calloc(1, sizeof(*queue));
		if (!queue || table_put(&notes->queues, queue_key(window), queue)) {
			free(queue);
			return -ENOMEM;
		}
		queue->index = notes->queues.len - 1;
	}
	memcpy(queue->comm, window->comm, sizeof(queue->comm));
	put_sideband(notes, PERF_RECORD_COMM, PART(record), window->comm,
		     (struct sample_id){ window->pid, window->tid, window->start_ns });
	return 0;
}

void notes_aux_trace(struct notes *notes, const struct note_window *window, u64 reference,
		     const void *bytes, size_t size)
{
	struct queue *queue = table_get(&notes->queues, queue_key(window));
	struct record_auxtrace record = {
		.offset = queue->size,
		.reference = reference,
		.idx = queue->index,
		.tid = window->tid,
		.cpu = -1,
	};

	queue->size += perf_writer_trace(notes->writer, record, bytes, size);
}

void notes_sample(struct notes *notes, const struct note_window *window,
		  const struct kept_sample *sample)
{
	bool in_kernel = sample->chain_len && *sample->chain == PERF_CONTEXT_KERNEL;
	struct {
		u64 id, ip;
		u32 pid, tid;
		u64 time_ns, cpu, period_ns, chain_len;
	} head = { TRACER_EVENT_ID,   sample->chain_len > 1 ? sample->chain[1] : 0,
		   window->pid,	      window->tid,
		   sample->time_ns,   sample->cpu,
		   sample->period_ns, sample->chain_len };
	u32 raw_size = roundup(sizeof(u32) + sizeof(sample->note), 8) - sizeof(u32);
	struct iovec parts[] = { PART(head),
				 { (void *)sample->chain, sample->chain_len * sizeof(u64) },
				 PART(raw_size),
				 PART(sample->note) };

	perf_writer_record(notes->writer, PERF_RECORD_SAMPLE,
			   in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, parts,
			   ARRAY_SIZE(parts));
}

static void put_stretches(struct notes *notes, u32 pid, const struct note_stretch *stretches,
			  size_t len)
{
	const size_t per_note = NOTE_CHUNK_SIZE / sizeof(*stretches);

	for (size_t i = 0; i < len; i += per_note)
		PUT_NOTE(notes, pid, NOTE_STRETCHES,
			 { (void *)&stretches[i], MIN(len - i, per_note) * sizeof(*stretches) });
}

static void put_window(struct notes *notes, enum note_type type, const struct kept_window *window)
{
	struct note_window note = window->note;
	char name[WINDOW_NAME_SIZE];

	put_stretches(notes, note.pid, window->stretches, window->stretches_len);
	snprintf(name, sizeof(name), "%s", window->name);
	note.number = notes->windows_len + 1;
	note.name_size = strlen(name) + 1;
	note.values_size = window->values.size;
	PUT_NOTE(notes, note.pid, type, PART(note),
		 { (void *)window->callers, note.callers_len * sizeof(u64) },
		 { name, note.name_size }, { (void *)window->values.at, note.values_size });
	notes->wakers_len = 0;
	if (type == NOTE_WINDOW && !notes->piped)
		run_finder_add(&notes->index, &note, notes_file_size(notes));
}

u64 notes_window(struct notes *notes, const struct kept_window *window)
{
	put_window(notes, NOTE_WINDOW, window);
	return ++notes->windows_len;
}

void notes_call(struct notes *notes, const struct kept_window *call)
{
	put_window(notes, NOTE_CALL, call);
}

void notes_watched(struct notes *notes, struct note_watched call, struct values values)
{
	call.values_size = values.size;
	PUT_NOTE(notes, 0, NOTE_WATCHED, PART(call), { (void *)values.at, values.size });
}

void notes_stack(struct notes *notes, struct note_stack stack, const u64 *chain)
{
	PUT_NOTE(notes, 0, NOTE_STACK, PART(stack),
		 { (void *)chain, stack.chain_len * sizeof(*chain) });
}

u32 notes_waker(struct notes *notes, const struct note_waker *waker, const u64 *callers,
		const struct note_stretch *stretches, size_t stretches_len)
{
	put_stretches(notes, 0, stretches, stretches_len);
	PUT_NOTE(notes, 0, NOTE_WAKER, PART(*waker),
		 { (void *)callers, waker->callers_len * sizeof(*callers) });
	return ++notes->wakers_len;
}

void notes_durations(struct notes *notes, const char *name, const struct histogram *durations)
{
	struct note_durations note = { durations->unknown, 0,
				       strnlen(name, WINDOW_NAME_SIZE - 1) + 1 };
	struct note_bucket buckets[BUCKETS];

	for (int bucket = 0; bucket < BUCKETS; bucket++)
		if (durations->counts[bucket])
			buckets[note.buckets_len++] =
				(struct note_bucket){ bucket_start_ns(bucket),
						      durations->counts[bucket] };
	PUT_NOTE(notes, 0, NOTE_DURATIONS, PART(note),
		 { buckets, note.buckets_len * sizeof(*buckets) },
		 { (void *)name, note.name_size - 1 }, { "", 1 });
}

static struct iovec part_between(const u8 *start, const u8 *end)
{
	return (struct iovec){ (void *)start, end - start };
}

void notes_copy(struct notes *notes, const struct perf_record *record)
{
	struct iovec rest = part_between(record->bytes + sizeof(record->header),
					 record->bytes + record->header.size);

	notes->index.is_unbroken = false;
	perf_writer_record(notes->writer, record->header.type, record->header.misc, &rest, 1);
}

void notes_copy_window(struct notes *notes, const struct perf_record *record,
		       const struct note *note)
{
	struct note_window window;
	struct iovec parts[] = {
		part_between(record->bytes + sizeof(record->header), note->body.at),
		PART(window),
		part_between(note->body.at + sizeof(window), record->bytes + record->header.size),
	};

	memcpy(&window, note->body.at, sizeof(window));
	window.number = notes->windows_len + 1;
	window.replaces = 0;
	notes->windows_len += note->type == NOTE_WINDOW;
	notes->index.is_unbroken = false;
	perf_writer_record(notes->writer, record->header.type, record->header.misc, parts,
			   ARRAY_SIZE(parts));
}

u64 notes_file_size(const struct notes *notes)
{
	return perf_writer_size(notes->writer);
}

static void put_index(struct notes *notes)
{
	const size_t per_note = NOTE_CHUNK_SIZE / sizeof(struct note_run);
	struct note_index_end end = { notes_file_size(notes) };

	run_finder_finish(&notes->index);
	for (size_t i = 0, len = notes->index.runs.len; i < len; i += per_note)
		PUT_NOTE(notes, 0, NOTE_INDEX,
			 { &notes->index.runs.at[i],
			   MIN(len - i, per_note) * sizeof(struct note_run) });
	end.crc = crc32_z(0, (const u8 *)notes->index.runs.at,
			  notes->index.runs.len * sizeof(struct note_run));
	if (notes->index.runs.len)
		PUT_NOTE(notes, 0, NOTE_INDEX_END, PART(end));
}

int notes_flush(struct notes *notes, struct note_counts counts)
{
	struct utsname system;

	PUT_NOTE(notes, 0, NOTE_COUNTS, PART(counts));
	if (!counts.final)
		return perf_writer_flush(notes->writer);
	put_index(notes);
	uname(&system);
	return perf_writer_finish(notes->writer, system.machine, notes->origin.cpuid);
}
