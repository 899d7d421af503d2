// SPDX-License-Identifier: GPL-2.0-only
/* Finds and opens the very file that a mapping maps. */
#include "maps/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/sysfile.h"
#include "rules.h"

#define VDSO_SIZE_MAX (1 << 20)

static struct code_file *file_get(struct code_files *files, const struct stat *status)
{
	struct code_file *first = table_get(&files->by_inode, status->st_ino), *file;

	for (file = first; file; file = file->next)
		if (file->status.st_dev == status->st_dev &&
		    file->status.st_size == status->st_size &&
		    memcmp(&file->status.st_mtim, &status->st_mtim, sizeof(status->st_mtim)) == 0)
			return file;
	file = malloc(sizeof(*file));
	if (!file || table_put(&files->by_inode, status->st_ino, file)) {
		free(file);
		return NULL;
	}
	*file = (struct code_file){ first, *status, -1 };
	return file;
}

int code_files_add_probe(struct code_files *files, const char *path, u64 file_off)
{
	struct stat status;

	if (stat(path, &status))
		return 0;

	struct code_file *file = file_get(files, &status);

	if (file && file->fd < 0)
		file->fd = open(path, O_PATH | O_CLOEXEC);
	return file ? vec_push(&file->probe_offsets, file_off) : -ENOMEM;
}

static struct code_file *open_file(struct code_files *files, const struct mapping *mapping, u32 pid)
{
	char path[PATH_MAX], root[32];
	struct code_file *file;
	struct stat status;

	if (mapping_find_file(mapping, pid, path) && !stat(path, &status)) {
		file = file_get(files, &status);
	} else {
		/* The process and the path are gone, but a probe or another process may have it. */
		file = table_get(&files->by_inode, mapping->inode);
		while (file && file->status.st_dev != mapping->device)
			file = file->next;
		snprintf(path, sizeof(path), "/proc/self/fd/%d", file ? file->fd : -1);
	}
	if (!file || file->tried)
		return file;
	file->tried = true;
	/* Its separate debug file is looked for where the file itself was found. */
	snprintf(root, sizeof(root), "/proc/%u/root", pid);
	image_open(path, strncmp(path, root, strlen(root)) == 0 ? root : NULL, &file->image);
	return file;
}

/* The vDSO is in no file. All 64-bit processes have the same, so ours serves for them. */
static struct code_file *open_vdso(struct code_files *files, const struct mapping *mapping, u32 pid)
{
	bool is_32bit = mapping->vaddr <= UINT32_MAX;
	struct code_file *file = &files->vdsos[is_32bit];

	if (file->image || mapping->size > VDSO_SIZE_MAX)
		return file;
	free(file->vdso);
	file->vdso = malloc(mapping->size);

	AUTO(close) int fd = process_file_open(is_32bit ? pid : (u32)getpid(), "mem");

	if (file->vdso &&
	    pread(fd, file->vdso, mapping->size,
		  is_32bit ? mapping->vaddr : getauxval(AT_SYSINFO_EHDR)) == (ssize_t)mapping->size)
		image_from_memory(mapping->name, file->vdso, mapping->size, &file->image);
	return file;
}

void code_files_read_vdso(struct code_files *files, struct traced_process *process)
{
	if (process->vdso_version == process->version)
		return;
	process->vdso_version = process->version;
	vec_for_each(mapping, &process->mappings)
		if (!strcmp(mapping->name, "[vdso]"))
			open_vdso(files, mapping, process->pid);
}

/* Whether the file has @bytes at @offset, but for breakpoints. */
static bool file_holds(const struct code_file *file, u64 offset, const u8 *bytes, size_t size)
{
	size_t file_size;
	const u8 *original = image_bytes(file->image, &file_size);

	for (size_t i = 0; offset < file_size && i < MIN(size, file_size - offset); i++)
		if (bytes[i] != original[offset + i] && bytes[i] != BREAKPOINT)
			return false;
	return offset < file_size;
}

/*
 * Generated code may have taken the place of a library that was unloaded, but never the program's.
 * With lld, code lies a page earlier in the file than its neighbour in memory suggests.
 */
static bool confirm_copy(struct mapping *mapping, u32 pid)
{
	AUTO(close) int fd = process_file_open(pid, "mem");
	u8 bytes[PAGE_BYTES];

	if (!mapping->file || pread(fd, bytes, sizeof(bytes), mapping->vaddr) != sizeof(bytes))
		return mapping->file && mapping->is_program;
	if (!file_holds(mapping->file, mapping->offset, bytes, sizeof(bytes)))
		mapping->offset -= PAGE_BYTES;
	return file_holds(mapping->file, mapping->offset, bytes, sizeof(bytes));
}

struct code_file *code_files_get(struct code_files *files, struct mapping *mapping, u32 pid)
{
	if (mapping->file_sought)
		return mapping->file;
	mapping->file_sought = true;
	if (mapping->inode)
		mapping->file = open_file(files, mapping, pid);
	else if (strcmp(mapping->name, "[vdso]") == 0)
		mapping->file = open_vdso(files, mapping, pid);
	if (mapping->file && !mapping->file->image)
		mapping->file = NULL;
	if (mapping->is_copy && !confirm_copy(mapping, pid)) {
		mapping->file = NULL;
		mapping->is_copy = false;
		mapping->inode = mapping->offset = 0;
		snprintf(mapping->name, strlen(mapping->name) + 1, "%s", ANONYMOUS_NAME);
	}
	return mapping->file;
}

struct code_at code_files_locate(struct code_files *files, struct traced_process *process,
				 u64 time_ns, u64 vaddr)
{
	struct code_at at = { process_mapping_at(process, time_ns, vaddr) };

	at.file = at.mapping ? code_files_get(files, at.mapping, process->pid) : NULL;
	if (at.file &&
	    !image_offset_to_vaddr(at.file->image, vaddr - at.mapping->vaddr + at.mapping->offset,
				   &at.vaddr))
		at.file = NULL;
	return at;
}

void code_files_fini(struct code_files *files)
{
	size_t cursor = 0;

	for (struct code_file *file; (file = table_next(&files->by_inode, &cursor));)
		for (struct code_file *next; file; file = next) {
			next = file->next;
			close_auto(&file->fd);
			image_free(file->image);
			vec_fini(&file->probe_offsets);
			free(file);
		}
	table_fini(&files->by_inode);
	for (size_t i = 0; i < ARRAY_SIZE(files->vdsos); i++) {
		image_free(files->vdsos[i].image);
		free(files->vdsos[i].vdso);
	}
}
