// SPDX-License-Identifier: GPL-2.0-only
/* Decides where the code at each address comes from: a file, a jitdump file, or memory. */
#include "save/user_code.h"

#include "save/compiled.h"
#include "save/elf_parts.h"
#include "save/jit_names.h"

/* What one program has generated. */
struct runtime {
	u32 pid;
	u64 program_ns; /* when it was started */
	u64 round; /* in which `compiled` was last refreshed */
	struct pages pages;
	struct compiled compiled;
	struct jit_names names;
};

static void runtime_free(struct runtime *runtime)
{
	if (!runtime)
		return;
	pages_fini(&runtime->pages);
	compiled_fini(&runtime->compiled);
	jit_names_fini(&runtime->names);
	free(runtime);
}

/* NULL when out of memory. */
static struct runtime *runtime_of(struct user_code *code, const struct traced_process *process)
{
	struct runtime *runtime = table_get(&code->runtimes, process->pid);

	if (!runtime || runtime->program_ns != process->program_ns) {
		runtime_free(table_remove(&code->runtimes, process->pid));
		runtime = calloc(1, sizeof(*runtime));
		if (!runtime || table_put(&code->runtimes, process->pid, runtime)) {
			free(runtime);
			return NULL;
		}
		runtime->pid = process->pid;
		runtime->program_ns = process->program_ns;
	}
	if (runtime->round == code->reading.round)
		return runtime;
	runtime->round = code->reading.round;
	return compiled_refresh(&runtime->compiled, process, code->reading.now_ns) ? NULL : runtime;
}

/* Declares the image of @file, which is first seen as @name. NULL when out of memory. */
static struct saved_file *saved_file_of(struct user_code *code, struct code_file *file,
					const char *name)
{
	struct saved_file *saved = table_get(&code->saved_files, (uintptr_t)file);

	if (saved)
		return saved;
	saved = malloc(sizeof(*saved));
	if (!saved || table_put(&code->saved_files, (uintptr_t)file, saved)) {
		free(saved);
		return NULL;
	}
	saved_file_init(saved, code->notes, file, name);
	return saved;
}

/* Tells of @mapping, once, and gives its file's image if it has one. */
static int declare(struct user_code *code, struct mapping *mapping, u32 pid,
		   struct saved_file **saved)
{
	struct note_mapping note = {
		pid, 0, mapping->from_ns, mapping->vaddr, mapping->size, mapping->offset,
	};

	*saved = mapping->file ? saved_file_of(code, mapping->file, mapping->name) : NULL;
	if (mapping->file && !*saved)
		return -ENOMEM;
	if (mapping->is_declared)
		return 0;
	mapping->is_declared = true;
	note.image = *saved ? (*saved)->id :
			      notes_image(code->notes, 0, (struct note_image){ 0, SAVED_MEMORY },
					  mapping->name);
	notes_perf_mapping(code->notes, note, mapping->name);
	notes_mapping(code->notes, note);
	return 0;
}

int user_code_locate(struct user_code *code, struct traced_process *process, u64 time_ns, u64 vaddr,
		     struct code_place *place)
{
	struct code_at at = code_files_locate(code->files, process, time_ns, vaddr);
	struct saved_file *saved;

	if (!at.mapping)
		return 0;
	if (at.file) {
		place->bytes = image_at(at.file->image, at.vaddr, &place->size);
		place->size = MIN(place->size, at.mapping->vaddr + at.mapping->size - vaddr);
		return 0;
	}
	place->is_probe_page = !strcmp(at.mapping->name, PROBE_PAGE_NAME);
	if (declare(code, at.mapping, process->pid, &saved))
		return -ENOMEM;
	if (place->is_probe_page)
		return 0;

	struct runtime *runtime = runtime_of(code, process);

	if (!runtime)
		return -ENOMEM;

	const struct compiled_function *function =
		compiled_find(&runtime->compiled, code->reading.window->end_ns, vaddr);

	if (!function)
		return pages_read(&runtime->pages, process->pid, at.mapping, &code->reading, vaddr, &place->bytes, &place->size) ?:
			       1;
	place->bytes = function->code + (vaddr - function->vaddr);
	place->size = function->vaddr + function->size - vaddr;
	return 1;
}

static int save_generated(struct user_code *code, struct traced_process *process,
			  const struct mapping *mapping, const struct code_run *run, u64 *stable_ns)
{
	const struct note_window *window = code->reading.window;
	struct runtime *runtime = runtime_of(code, process);

	if (!runtime)
		return -ENOMEM;

	u64 time_ns = run->size ? window->end_ns : run->time_ns;
	struct compiled_function *function = compiled_find(&runtime->compiled, time_ns, run->vaddr);

	if (!function) {
		pages_save(&runtime->pages, code->notes, mapping, window, run->vaddr, run->size,
			   stable_ns);
		return compiled_await(&runtime->compiled, time_ns, run->vaddr, mapping->from_ns) ?:
			       jit_names_want(&runtime->names, run->vaddr);
	}
	compiled_save(function, code->notes, process->pid, mapping->from_ns, code->needs_code);
	if (function->replaces_another)
		*stable_ns = MAX(*stable_ns, function->time_ns);
	return 0;
}

int user_code_save(struct user_code *code, struct traced_process *process,
		   const struct code_run *run, u64 *stable_ns)
{
	struct code_at at = code_files_locate(code->files, process, run->time_ns, run->vaddr);
	struct saved_file *saved = NULL;
	int err = at.mapping ? declare(code, at.mapping, process->pid, &saved) : 0;

	if (err || !at.mapping)
		return err;
	if (!saved || !at.file)
		return save_generated(code, process, at.mapping, run, stable_ns);
	if (!run->size)
		return saved_file_add_name(saved, at.vaddr);
	err = saved_file_add_code(saved, at.vaddr, run->size);
	return err || !run->ends_in_call ? err : saved_file_add_call(saved, at.vaddr + run->size);
}

int user_code_name(struct user_code *code, struct traced_process *process, u64 time_ns, u64 vaddr)
{
	return user_code_save(code, process, &(struct code_run){ time_ns, vaddr }, &(u64){ 0 });
}

int user_code_finish_window(struct user_code *code, struct traced_process *process)
{
	struct runtime *runtime = table_get(&code->runtimes, process->pid);

	vec_for_each(mapping, &process->mappings) {
		struct saved_file *saved = table_get(&code->saved_files, (uintptr_t)mapping->file);

		if (saved && code->needs_code)
			saved_file_add_probes(saved);
	}
	return runtime && runtime->names.has_new_wanted ?
		       jit_names_save(&runtime->names, process, code->notes) :
		       0;
}

static int save_late_names(struct user_code *code, struct runtime *runtime,
			   struct traced_process *process, u64 now_ns)
{
	int err = compiled_refresh(&runtime->compiled, process, now_ns);

	compiled_save_awaited(&runtime->compiled, code->notes, runtime->pid, code->needs_code);
	return err ?: jit_names_save(&runtime->names, process, code->notes);
}

int user_code_review(struct user_code *code, u64 now_ns)
{
	struct runtime *forgotten = NULL;
	size_t cursor = 0;
	int err = 0;

	for (struct runtime *runtime; !err && (runtime = table_next(&code->runtimes, &cursor));) {
		struct traced_process *process = processes_find(code->processes, runtime->pid);

		if (process)
			err = save_late_names(code, runtime, process, now_ns);
		else
			forgotten = runtime;
	}
	if (err || !forgotten)
		return err;
	runtime_free(table_remove(&code->runtimes, forgotten->pid));
	return user_code_review(code, now_ns);
}

void user_code_keep_images(struct user_code *code, const struct table *images)
{
	size_t cursor = 0;

	for (struct saved_file *saved; (saved = table_next(&code->saved_files, &cursor));) {
		if (table_get(images, saved->id))
			continue;
		table_remove(&code->saved_files, (uintptr_t)saved->file);
		saved_file_fini(saved);
		free(saved);
		cursor = 0;
	}
}

void user_code_restart(struct user_code *code)
{
	size_t cursor = 0;

	code->restarts++;
	user_code_keep_images(code, &(struct table){ 0 });
	for (struct runtime *runtime; (runtime = table_next(&code->runtimes, &cursor));) {
		pages_restart(&runtime->pages);
		compiled_restart(&runtime->compiled);
		jit_names_restart(&runtime->names);
	}
	cursor = 0;
	for (struct traced_process *process;
	     (process = table_next(&code->processes->by_pid, &cursor));)
		vec_for_each(mapping, &process->mappings)
			mapping->is_declared = false;
}

void user_code_fini(struct user_code *code)
{
	size_t cursor = 0;

	user_code_keep_images(code, &(struct table){ 0 });
	table_fini(&code->saved_files);
	for (struct runtime *runtime; (runtime = table_next(&code->runtimes, &cursor));)
		runtime_free(runtime);
	table_fini(&code->runtimes);
}
