// SPDX-License-Identifier: GPL-2.0-only
/* Goes through a capture of our own three times: for its windows, for their code, and to copy. */
#include "save/compact.h"

#include <fcntl.h>

/* A window or a call, with all its records since the last one. */
struct part {
	struct note_window note;
	bool is_kept;
};

struct compaction {
	const number_vec *dropped;
	struct user_code *code;
	struct notes *notes;
	struct table pids, images; /* that are needed */
	VEC(struct part) parts;
	VEC(u32) pending_pids; /* of the window that is being read */
	size_t part; /* that is being copied */
	bool has_thread; /* perf has been told of its thread */
};

/* One record, and its note if `note.type` is not 0. */
struct item {
	struct perf_record record;
	struct perf_sample sample;
	struct note note;
};

#define NOTE_AS(item, type)                                 \
	({                                                  \
		struct reader body_ = (item)->note.body;    \
		type copy_;                                 \
		reader_copy(&body_, &copy_, sizeof(copy_)); \
		copy_;                                      \
	})

static void compaction_fini(struct compaction *compaction)
{
	table_fini(&compaction->pids);
	table_fini(&compaction->images);
	vec_fini(&compaction->parts);
	vec_fini(&compaction->pending_pids);
}

static bool is_dropped(const struct compaction *compaction, u64 number)
{
	const number_vec *dropped = compaction->dropped;
	size_t at = vec_partition(dropped, other, *other < number);

	return at < dropped->len && dropped->at[at] == number;
}

static int find_windows(struct compaction *compaction, const struct item *item)
{
	if (item->note.type == NOTE_WAKER)
		return vec_push(&compaction->pending_pids, NOTE_AS(item, struct note_waker).pid);
	if (item->note.type != NOTE_WINDOW && item->note.type != NOTE_CALL)
		return 0;

	struct part part = { NOTE_AS(item, struct note_window) };
	int err = vec_push(&compaction->pending_pids, part.note.pid);

	part.is_kept = !is_dropped(compaction, part.note.number);
	vec_for_each(pid, &compaction->pending_pids)
		if (!err && part.is_kept)
			err = table_put(&compaction->pids, *pid, compaction);
	compaction->pending_pids.len = 0;
	return err ?: vec_push(&compaction->parts, part);
}

static bool needs_process(const struct compaction *compaction, u32 pid)
{
	return pid == NOTE_KERNEL_PID || table_get(&compaction->pids, pid) ||
	       (compaction->code && processes_find(compaction->code->processes, pid));
}

static int find_images(struct compaction *compaction, const struct item *item)
{
	u32 id = 0;

	if (item->note.type == NOTE_MAPPING) {
		struct note_mapping mapping = NOTE_AS(item, struct note_mapping);

		id = needs_process(compaction, mapping.pid) ? mapping.image : 0;
	} else if (item->note.type == NOTE_IMAGE) {
		struct note_image image = NOTE_AS(item, struct note_image);

		if (image.kind == SAVED_KALLSYMS || image.kind == SAVED_KERNEL_BUILD ||
		    (image.kind == SAVED_PERF_MAP && needs_process(compaction, item->sample.pid)))
			id = image.id;
	}
	return id ? table_put(&compaction->images, id, compaction) : 0;
}

static int copy_part(struct compaction *compaction, const struct item *item)
{
	const struct part *part = &compaction->parts.at[compaction->part];
	const struct perf_record *record = &item->record;
	bool is_last = item->note.type == NOTE_WINDOW || item->note.type == NOTE_CALL;
	struct record_auxtrace aux;

	if (part->is_kept && !compaction->has_thread &&
	    notes_thread(compaction->notes, &part->note))
		return -ENOMEM;
	compaction->has_thread = !is_last;
	compaction->part += is_last;
	if (!part->is_kept)
		return 0;
	if (record->header.type == RECORD_AUXTRACE) {
		perf_record_read(record, &aux, sizeof(aux));
		notes_aux_trace(compaction->notes, &part->note, aux.reference, record->payload.at,
				reader_left(&record->payload));
	} else if (is_last) {
		notes_copy_window(compaction->notes, record, &item->note);
	} else {
		notes_copy(compaction->notes, record);
	}
	return 0;
}

static bool is_of_window(const struct item *item)
{
	enum note_type type = item->note.type;

	return item->record.header.type == RECORD_AUXTRACE ||
	       (item->record.header.type == PERF_RECORD_SAMPLE && !type) || note_is_of_window(type);
}

static bool is_needed_code(const struct compaction *compaction, const struct item *item)
{
	struct record_mmap2 mapping;

	switch (item->note.type) {
	case NOTE_IMAGE:
	case NOTE_IMAGE_BYTES:
	case NOTE_SYMBOL:
	case NOTE_LANDING:
	case NOTE_PROBE:
		/* Each of these starts with the id. */
		return table_get(&compaction->images, NOTE_AS(item, u32));
	case NOTE_MAPPING:
		return needs_process(compaction, NOTE_AS(item, struct note_mapping).pid);
	default:
		if (item->record.header.type != PERF_RECORD_MMAP2)
			return false;
		perf_record_read(&item->record, &mapping, sizeof(mapping));
		return needs_process(compaction, mapping.map.pid);
	}
}

static int copy(struct compaction *compaction, const struct item *item)
{
	if (is_of_window(item))
		return compaction->part < compaction->parts.len ? copy_part(compaction, item) : 0;
	if (is_needed_code(compaction, item))
		notes_copy(compaction->notes, &item->record);
	return 0;
}

static int each_item(struct perf_input *input, struct compaction *compaction,
		     int (*visit)(struct compaction *compaction, const struct item *item))
{
	struct item item;
	int status;

	perf_input_rewind(input);
	while ((status = perf_input_next(input, &item.record)) > 0) {
		if (!note_of_record(input, &item.record, &item.sample, &item.note))
			item.note.type = 0;
		status = visit(compaction, &item);
		if (status)
			break;
	}
	return status;
}

int capture_compact(int from_fd, const number_vec *dropped, struct user_code *code,
		    struct notes *notes)
{
	SCOPED(compaction_fini) struct compaction compaction = { dropped, code, notes };
	AUTO(perf_input_free) struct perf_input *input = NULL;
	int fd = fcntl(from_fd, F_DUPFD_CLOEXEC, 0);
	int err = fd < 0 ? -errno : perf_input_new(fd, "the capture", false, &input);

	err = err ?: perf_input_start(input);
	err = err ?: each_item(input, &compaction, find_windows);
	err = err ?: each_item(input, &compaction, find_images);
	err = err ?: each_item(input, &compaction, copy);
	if (!err && code)
		user_code_keep_images(code, &compaction.images);
	return err;
}
