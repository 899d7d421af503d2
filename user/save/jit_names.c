// SPDX-License-Identifier: GPL-2.0-only
/* Follows a perf map as it grows. */
#include "save/jit_names.h"

#include <stdio.h>
#include <sys/stat.h>

#define PERF_MAP_SIZE_MAX (256 << 20)
#define JOINT_NAME_MAX 1024

int jit_names_want(struct jit_names *names, u64 vaddr)
{
	names->has_new_wanted = true;
	return vaddr ? table_put(&names->wanted, vaddr, (void *)(uintptr_t)vaddr) : 0;
}

/* Returns 1 if the file has changed, 0 if not, or -ENOMEM. */
static int read_file(struct jit_names *names, struct traced_process *process)
{
	AUTO(close) int fd = perf_map_open(&process->perf_map, process->pid);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	    status.st_size > PERF_MAP_SIZE_MAX)
		return 0;

	/* The file of an earlier process with this id may be replaced by one of the same size. */
	u64 changed_ns = status.st_ctim.tv_sec * 1000000000ULL + status.st_ctim.tv_nsec;

	if ((u64)status.st_size == names->text.len && changed_ns == names->changed_ns)
		return 0;
	names->changed_ns = changed_ns;
	names->text.len = names->symbols.len = 0;
	if (vec_reserve(&names->text, (size_t)status.st_size + 1))
		return -ENOMEM;

	ssize_t len = pread(fd, names->text.at, status.st_size, 0);
	const char *last = len > 0 ? memrchr(names->text.at, '\n', len) : NULL;

	names->text.len = last ? last + 1 - names->text.at : 0;
	return symbols_from_perf_map(names->text.at, names->text.len, &names->symbols) ?: 1;
}

static int write_line(struct jit_names *names, FILE *lines, u64 vaddr, u64 end, char *name)
{
	if (!name || vec_push(&names->written, (struct symbol){ vaddr, end - vaddr, name })) {
		free(name);
		return -ENOMEM;
	}
	fprintf(lines, "%" PRIx64 " %" PRIx64 " %s\n", vaddr, end - vaddr, name);
	return 0;
}

/* A perf map has no times, so where two functions have run, each address names both. */
static int add_line(struct jit_names *names, const struct symbol *symbol, FILE *lines)
{
	u64 key = hash_bytes(symbol->vaddr, symbol->name, strlen(symbol->name));
	u64 end = symbol->vaddr + symbol->size;
	size_t earlier = names->written.len;

	if (table_get(&names->saved, key))
		return 0;

	int err = write_line(names, lines, symbol->vaddr, end, strdup(symbol->name));

	for (u64 covered = end; !err && earlier--;) {
		struct symbol old = names->written.at[earlier];
		u64 start = MAX(old.vaddr, symbol->vaddr);
		char *both;

		if (old.vaddr + old.size <= start || start >= end || start == covered)
			continue;
		if (asprintf(&both, "%.*s or %s", JOINT_NAME_MAX, old.name, symbol->name) < 0)
			return -ENOMEM;
		err = write_line(names, lines, start, MAX(end, old.vaddr + old.size), both);
		covered = start;
	}
	return err ?: table_put(&names->saved, key, names);
}

static int add_lines(struct jit_names *names, FILE *lines)
{
	struct table still_wanted = { 0 };
	size_t cursor = 0;
	int err = 0;

	for (void *wanted; !err && (wanted = table_next(&names->wanted, &cursor));) {
		const struct symbol *symbol = symbols_find(&names->symbols, (uintptr_t)wanted);

		err = symbol ? add_line(names, symbol, lines) :
			       table_put(&still_wanted, (uintptr_t)wanted, wanted);
	}
	table_fini(&names->wanted);
	names->wanted = still_wanted;
	return err;
}

int jit_names_save(struct jit_names *names, struct traced_process *process, struct notes *notes)
{
	int changed = names->wanted.len ? read_file(names, process) : 0;
	AUTO(free) char *text = NULL;
	size_t size = 0;

	if (changed < 0 || !names->symbols.len || !(changed || names->has_new_wanted))
		return MIN(changed, 0);
	names->has_new_wanted = false;

	FILE *lines = open_memstream(&text, &size);
	int err = lines ? add_lines(names, lines) : -ENOMEM;

	if (lines && fclose(lines))
		return -ENOMEM;
	if (size)
		notes_whole_image(notes, process->pid, SAVED_PERF_MAP, "perf map", text, size);
	return err;
}

void jit_names_restart(struct jit_names *names)
{
	vec_for_each(symbol, &names->written)
		free((char *)symbol->name);
	vec_fini(&names->written);
	table_fini(&names->wanted);
	table_fini(&names->saved);
}

void jit_names_fini(struct jit_names *names)
{
	jit_names_restart(names);
	vec_fini(&names->text);
	vec_fini(&names->symbols);
}
