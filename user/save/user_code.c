// SPDX-License-Identifier: GPL-2.0-only
/* Decides how each mapping is saved, and saves each file once. */
#include "save/user_code.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/sysfile.h"
#include "maps/vdso.h"
#include "save/elf_parts.h"
#include "save/snapshot.h"

#define PERF_MAP_SIZE_MAX (256 << 20)
#define VDSO_SIZE_MAX (1 << 20)

/* A file that is rewritten, or whose inode is reused, is another file. */
struct file {
	struct file *next; /* with the same inode number */
	struct stat status;
	int fd; /* of a probed file, which may go with its mount namespace before it is saved */
	bool tried;
	u32 image;
	VEC(u64) probe_offsets;
};

static struct file *file_get(struct user_code *code, const struct stat *status)
{
	struct file *first = table_get(&code->files, status->st_ino), *file;

	for (file = first; file; file = file->next)
		if (file->status.st_dev == status->st_dev &&
		    file->status.st_size == status->st_size &&
		    memcmp(&file->status.st_mtim, &status->st_mtim, sizeof(status->st_mtim)) == 0)
			return file;
	file = malloc(sizeof(*file));
	if (!file || table_put(&code->files, status->st_ino, file)) {
		free(file);
		return NULL;
	}
	*file = (struct file){ first, *status, -1 };
	return file;
}

int user_code_add_probe(struct user_code *code, const struct uprobe_site *site)
{
	struct stat status;

	if (stat(site->path, &status))
		return 0;

	struct file *file = file_get(code, &status);

	if (file && file->fd < 0)
		file->fd = open(site->path, O_PATH | O_CLOEXEC);
	if (file && file->image)
		notes_probe(code->notes, file->image, site->file_off);
	return file ? vec_push(&file->probe_offsets, site->file_off) : -ENOMEM;
}

static u32 file_image(struct user_code *code, const struct mapping *mapping, u32 pid)
{
	char path[PATH_MAX];
	struct stat status;

	struct file *file;

	if (mapping_find_file(mapping, pid, path) && !stat(path, &status)) {
		file = file_get(code, &status);
	} else {
		/* The process and the path are gone, but a probe or another process may have had
		 * the file. */
		file = table_get(&code->files, mapping->inode);
		while (file && file->status.st_dev != mapping->device)
			file = file->next;
		snprintf(path, sizeof(path), "/proc/self/fd/%d", file ? file->fd : -1);
	}

	if (!file || file->tried)
		return file ? file->image : 0;
	file->tried = true;
	file->image = elf_parts_save(code->notes, path, mapping->name, pid);
	vec_for_each(offset, &file->probe_offsets)
		if (file->image)
			notes_probe(code->notes, file->image, *offset);
	return file->image;
}

static u32 vdso_image(struct user_code *code, const struct mapping *mapping, u32 pid)
{
	u32 *image = &code->vdso_images[vdso_is_narrow(mapping->vaddr)];

	if (*image || mapping->size > VDSO_SIZE_MAX)
		return *image;

	AUTO(free) u8 *bytes = malloc(mapping->size);

	if (bytes && vdso_read(pid, mapping->vaddr, bytes, mapping->size))
		*image = notes_whole_image(code->notes, 0, SAVED_ELF, mapping->name, bytes,
					   mapping->size);
	return *image;
}

static u32 image_of(struct user_code *code, const struct mapping *mapping, u32 pid)
{
	if (strcmp(mapping->name, "[vdso]") == 0)
		return vdso_image(code, mapping, pid);
	if (strcmp(mapping->name, "[uprobes]") != 0)
		return mapping->inode ? file_image(code, mapping, pid) : 0;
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
		if (!mapping->inode && note.image)
			note.offset = 0;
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
	char name[48];
	struct stat status;

	snprintf(name, sizeof(name), "root/tmp/perf-%u.map", process->pid);

	AUTO(close) int fd = process_file_open(process->pid, name);

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    (u64)status.st_size <= process->perf_map_size || status.st_size > PERF_MAP_SIZE_MAX)
		return;

	size_t size = status.st_size - process->perf_map_size;
	AUTO(free) char *text = malloc(size);
	ssize_t len = text ? pread(fd, text, size, process->perf_map_size) : 0;
	const char *last = len > 0 ? memrchr(text, '\n', len) : NULL;

	if (!last)
		return;
	notes_whole_image(code->notes, process->pid, SAVED_PERF_MAP, name + strlen("root"), text,
			  last + 1 - text);
	process->perf_map_size += last + 1 - text;
}

int user_code_save(struct user_code *code, struct traced_process *process, u64 start_ns, u64 end_ns,
		   u64 round)
{
	bool new_round = process->saved_round != round, has_jit = false;

	process->saved_round = round;
	vec_for_each(mapping, &process->mappings) {
		if (mapping->state == MAPPING_SAVED || mapping->from_ns > end_ns ||
		    mapping->until_ns <= start_ns ||
		    (mapping->state == MAPPING_SAVED_BY_PAGE && !new_round))
			continue;

		int err = save_mapping(code, mapping, process->pid, start_ns);

		if (err)
			return err;
		has_jit |= mapping->state == MAPPING_SAVED_BY_PAGE;
	}
	if (has_jit)
		save_perf_map(code, process);
	return 0;
}

void user_code_fini(struct user_code *code)
{
	size_t cursor = 0;

	for (struct file *file; (file = table_next(&code->files, &cursor));)
		for (struct file *next; file; file = next) {
			next = file->next;
			close_auto(&file->fd);
			vec_fini(&file->probe_offsets);
			free(file);
		}
	table_fini(&code->files);
}
