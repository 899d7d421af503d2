// SPDX-License-Identifier: GPL-2.0-only
/* Follows a jitdump file as it grows. */
#include "save/compiled.h"

#include "base/clock.h"
#include <fcntl.h>
#include <sys/stat.h>

#include "symbols/jitdump.h"

#define DUMP_SIZE_MAX (1 << 30)
#define FUNCTION_SIZE_MAX (64 << 20)

/* The functions that have had a part of one page, oldest first. */
typedef VEC(struct compiled_function *) function_vec;

struct sighting {
	u64 vaddr, mapped_ns, first_ns, last_ns;
};

static void open_dump(struct compiled *compiled, const struct traced_process *process)
{
	char path[PATH_MAX];
	s32 pid;

	vec_for_each(mapping, &process->mappings) {
		/* A child has its parent's mapping of the file, but not its later code. */
		if (compiled->is_open || !jitdump_is_named(mapping->name, &pid) ||
		    (u32)pid != (process->perf_map.inner_pid ?: process->pid) ||
		    !mapping_find_file(mapping, process->pid, path))
			continue;
		compiled->fd = open(path, O_RDONLY | O_CLOEXEC);
		compiled->is_open = compiled->fd >= 0;
	}
}

static int add_to_page(struct compiled *compiled, struct compiled_function *function, u64 page)
{
	function_vec *functions = table_get(&compiled->by_page, page);

	if (!functions) {
		functions = calloc(1, sizeof(*functions));
		if (!functions || table_put(&compiled->by_page, page, functions)) {
			free(functions);
			return -ENOMEM;
		}
	}
	vec_for_each(old, functions)
		function->replaces_another |= (*old)->vaddr < function->vaddr + function->size &&
					      function->vaddr < (*old)->vaddr + (*old)->size;
	return vec_push(functions, function);
}

static int add_function(struct compiled *compiled, const struct jit_record *record, u64 time_ns)
{
	const struct compiled_function *moved = table_get(&compiled->by_index, record->index);

	if (!record->size || record->size > FUNCTION_SIZE_MAX || is_kernel_vaddr(record->vaddr) ||
	    (!record->code && (!moved || moved->size != record->size)))
		return 0;

	struct compiled_function *function = malloc(sizeof(*function));

	if (!function || vec_push(&compiled->parts, (u8 *)function)) {
		free(function);
		return -ENOMEM;
	}
	*function = (struct compiled_function){ time_ns, record->vaddr, record->size,
						record->code ?: moved->code,
						record->code ? record->name : moved->name };

	int err = table_put(&compiled->by_index, record->index, function);

	for (u64 page = record->vaddr / PAGE_BYTES;
	     !err && page * PAGE_BYTES < record->vaddr + record->size; page++)
		err = add_to_page(compiled, function, page);
	return err;
}

/* Without a time that can be used, a function counts from when it was read. */
static int add_functions(struct compiled *compiled, struct jitdump *dump, u64 now_ns)
{
	u64 monotonic_ns = clock_ns(CLOCK_MONOTONIC);
	int err = 0;

	for (struct jit_record record; !err && jitdump_next(dump, &record);) {
		u64 age_ns = dump->tsc_times ? 0 : monotonic_ns - MIN(record.time, monotonic_ns);

		err = add_function(compiled, &record, now_ns - MIN(age_ns, now_ns));
	}
	return err;
}

int compiled_refresh(struct compiled *compiled, const struct traced_process *process, u64 now_ns)
{
	struct stat status;

	open_dump(compiled, process);
	if (!compiled->is_open || fstat(compiled->fd, &status) || status.st_size > DUMP_SIZE_MAX ||
	    (u64)status.st_size <= compiled->seen_size)
		return 0;
	compiled->seen_size = status.st_size;

	size_t size = status.st_size - compiled->read_size;
	u8 *part = malloc(size);

	if (!part || vec_push(&compiled->parts, part)) {
		free(part);
		return -ENOMEM;
	}

	ssize_t len = pread(compiled->fd, part, size, compiled->read_size);
	struct jitdump dump = { reader_of(part, MAX(len, 0)), compiled->has_tsc_times };

	if (!compiled->read_size && (!jitdump_start(part, MAX(len, 0), &dump) || dump.rest.failed))
		return 0;
	compiled->has_tsc_times = dump.tsc_times;

	int err = add_functions(compiled, &dump, now_ns);

	compiled->read_size += dump.rest.at - part;
	return err;
}

struct compiled_function *compiled_find(const struct compiled *compiled, u64 time_ns, u64 vaddr)
{
	const function_vec *functions = table_get(&compiled->by_page, vaddr / PAGE_BYTES);
	struct compiled_function *found = NULL;

	for (size_t i = 0; functions && i < functions->len; i++) {
		struct compiled_function *function = functions->at[i];

		if (vaddr - function->vaddr < function->size &&
		    (function->time_ns <= time_ns || (!found && !function->replaces_another)))
			found = function;
	}
	return found;
}

void compiled_save(struct compiled_function *function, struct notes *notes, u32 pid, u64 mapped_ns,
		   bool with_code)
{
	if (function->is_saved)
		return;
	function->is_saved = true;

	u32 image =
		notes_image(notes, pid, (struct note_image){ 0, SAVED_COMPILED, function->size },
			    function->name);

	notes_image_bytes(notes, image, 0, function->code, with_code ? function->size : 0);
	notes_mapping(notes, (struct note_mapping){ pid, image, MAX(function->time_ns, mapped_ns),
						    function->vaddr, function->size });
}

int compiled_await(struct compiled *compiled, u64 time_ns, u64 vaddr, u64 mapped_ns)
{
	struct sighting *seen = table_get(&compiled->unlisted, vaddr);

	if (!compiled->is_open)
		return 0;
	if (!seen) {
		seen = malloc(sizeof(*seen));
		if (!seen || table_put(&compiled->unlisted, vaddr, seen)) {
			free(seen);
			return -ENOMEM;
		}
		*seen = (struct sighting){ vaddr, mapped_ns, time_ns };
	}
	seen->last_ns = time_ns;
	return 0;
}

void compiled_save_awaited(struct compiled *compiled, struct notes *notes, u32 pid, bool with_code)
{
	size_t cursor = 0;

	for (const struct sighting *seen; (seen = table_next(&compiled->unlisted, &cursor));) {
		struct compiled_function *first =
			compiled_find(compiled, seen->first_ns, seen->vaddr);
		struct compiled_function *last =
			compiled_find(compiled, seen->last_ns, seen->vaddr);

		if (first)
			compiled_save(first, notes, pid, seen->mapped_ns, with_code);
		while (last && last != first && last->time_ns > seen->first_ns) {
			struct compiled_function *before =
				compiled_find(compiled, last->time_ns - 1, seen->vaddr);

			compiled_save(last, notes, pid, seen->mapped_ns, with_code);
			last = before == last ? NULL : before;
		}
	}
}

void compiled_restart(struct compiled *compiled)
{
	size_t cursor = 0;

	for (function_vec *functions; (functions = table_next(&compiled->by_page, &cursor));)
		vec_for_each(function, functions)
			(*function)->is_saved = false;
	table_fini_owned(&compiled->unlisted);
}

void compiled_fini(struct compiled *compiled)
{
	size_t cursor = 0;

	for (function_vec *functions; (functions = table_next(&compiled->by_page, &cursor));
	     free(functions))
		vec_fini(functions);
	table_fini_owned(&compiled->unlisted);
	vec_for_each(part, &compiled->parts)
		free(*part);
	vec_fini(&compiled->parts);
	table_fini(&compiled->by_page);
	table_fini(&compiled->by_index);
	if (compiled->is_open)
		close(compiled->fd);
}
