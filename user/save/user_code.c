// SPDX-License-Identifier: GPL-2.0-only
/* Decides how each mapping is saved, and saves each file once. */
#include "save/user_code.h"

#include "save/elf_parts.h"
#include "save/snapshot.h"

#define PERF_MAP_SIZE_MAX (256 << 20)

/* Declares the image of @file, which is first seen as @name. NULL when out of memory. */
static struct saved_file *saved_file_of(struct user_code *code, struct code_file *file,
					const char *name, bool whole)
{
	struct saved_file *saved = table_get(&code->saved_files, (uintptr_t)file);

	if (saved)
		return saved;
	saved = malloc(sizeof(*saved));
	if (!saved || table_put(&code->saved_files, (uintptr_t)file, saved)) {
		free(saved);
		return NULL;
	}
	saved_file_init(saved, code->notes, file, name, whole);
	return saved;
}

static u32 image_of(struct user_code *code, struct mapping *mapping, u32 pid)
{
	struct code_file *file = code_files_get(code->files, mapping, pid);
	struct saved_file *saved = file ? saved_file_of(code, file, mapping->name, true) : NULL;

	if (strcmp(mapping->name, "[uprobes]") != 0)
		return saved ? saved->id : 0;
	/* The page cannot be read, and its name is all that the decoder needs. */
	if (!code->uprobes_image)
		code->uprobes_image = notes_image(
			code->notes, 0, (struct note_image){ 0, SAVED_MEMORY, mapping->size },
			mapping->name);
	return code->uprobes_image;
}

static int save_mapping(struct user_code *code, struct mapping *mapping, u32 pid, u64 start_ns)
{
	struct note_mapping note = {
		pid, 0, mapping->from_ns, mapping->vaddr, mapping->size, mapping->offset,
	};
	bool first = mapping->state == MAPPING_UNSAVED;

	if (first) {
		note.image = image_of(code, mapping, pid);
		notes_perf_mapping(code->notes, note, mapping->name);
		mapping->state = note.image ? MAPPING_SAVED : MAPPING_SAVED_BY_PAGE;
	}

	/* What is at the address of a mapping that was replaced is not its code. */
	int err = note.image || mapping->until_ns != UINT64_MAX ?
			  -ESRCH :
			  snapshot_update(&mapping->checksums, code->notes, note, mapping->name,
					  start_ns);

	if (first && err)
		notes_mapping(code->notes, note);
	return err == -ESRCH ? 0 : err;
}

/* Saves the lines that a JIT has added to its /tmp/perf-PID.map. */
static void save_perf_map(struct user_code *code, struct traced_process *process)
{
	AUTO(close) int fd = perf_map_open(&process->perf_map, process->pid);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    (u64)status.st_size <= process->perf_map_size || status.st_size > PERF_MAP_SIZE_MAX)
		return;

	size_t size = status.st_size - process->perf_map_size;
	AUTO(free) char *text = malloc(size);
	ssize_t len = text ? pread(fd, text, size, process->perf_map_size) : 0;
	const char *last = len > 0 ? memrchr(text, '\n', len) : NULL;

	if (!last)
		return;
	notes_whole_image(code->notes, process->pid, SAVED_PERF_MAP, "perf map", text,
			  last + 1 - text);
	process->perf_map_size += last + 1 - text;
}

int user_code_save(struct user_code *code, struct traced_process *process, u64 start_ns, u64 end_ns,
		   u64 round)
{
	bool new_round = process->saved_round != round;

	process->saved_round = round;
	vec_for_each(mapping, &process->mappings) {
		struct saved_file *saved = table_get(&code->saved_files, (uintptr_t)mapping->file);

		if (saved)
			saved_file_add_probes(saved);
		if (mapping->state == MAPPING_SAVED || mapping->from_ns > end_ns ||
		    mapping->until_ns <= start_ns ||
		    (mapping->state == MAPPING_SAVED_BY_PAGE && !new_round))
			continue;

		int err = save_mapping(code, mapping, process->pid, start_ns);

		if (err)
			return err;
		code->needs_perf_map |= mapping->state == MAPPING_SAVED_BY_PAGE;
	}
	return 0;
}

int user_code_name(struct user_code *code, struct traced_process *process, u64 time_ns, u64 vaddr)
{
	struct code_at at = code_files_locate(code->files, process, time_ns, vaddr);
	struct mapping *mapping = at.mapping;

	if (!mapping)
		return 0;

	struct saved_file *saved =
		mapping->file ? saved_file_of(code, mapping->file, mapping->name, false) : NULL;
	struct note_mapping note = { process->pid,   saved ? saved->id : 0, mapping->from_ns,
				     mapping->vaddr, mapping->size,	    mapping->offset };

	if (mapping->file && !saved)
		return -ENOMEM;
	if (mapping->state == MAPPING_UNSAVED) {
		mapping->state = MAPPING_SAVED;
		if (!saved)
			note.image =
				notes_image(code->notes, 0, (struct note_image){ 0, SAVED_MEMORY },
					    mapping->name);
		notes_perf_mapping(code->notes, note, mapping->name);
		notes_mapping(code->notes, note);
	}
	code->needs_perf_map |= !saved;
	return saved && at.file ? saved_file_add_name(saved, at.vaddr) : 0;
}

void user_code_finish_window(struct user_code *code, struct traced_process *process)
{
	if (code->needs_perf_map)
		save_perf_map(code, process);
	code->needs_perf_map = false;
}

void user_code_fini(struct user_code *code)
{
	size_t cursor = 0;

	for (struct saved_file *saved; (saved = table_next(&code->saved_files, &cursor));
	     free(saved))
		saved_file_fini(saved);
	table_fini(&code->saved_files);
}
