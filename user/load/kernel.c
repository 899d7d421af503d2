// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's code for a file from perf. The kernel patches itself, so vmlinux does not serve:
 * only a copy of /proc/kcore does, or /proc/kcore itself in the same boot.
 */
#include <glob.h>
#include <linux/bpf.h>
#include <stdio.h>

#include "load/mmaps.h"
#include "symbols/kernel.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define OBJECT_SIZE_MAX (1 << 30)

/* The record of the kernel proper. Its name ends with a symbol's, and its offset is the address. */
static const struct mmap_event *find_kernel(const struct mmaps *mmaps)
{
	vec_for_each(event, &mmaps->kernel)
		if (!strncmp(event->name, KERNEL_NAME, strlen(KERNEL_NAME)))
			return event;
	return NULL;
}

/* The kernel lies at a random address, so that address tells one boot from another. */
static bool is_same_boot(const struct mmap_event *kernel, const struct mapped *kallsyms)
{
	char line[128];
	size_t len = snprintf(line, sizeof(line), "%016" PRIx64 " T %.64s\n", kernel->offset,
			      kernel->name + strlen(KERNEL_NAME));

	return kernel->offset && kallsyms->size &&
	       memmem(kallsyms->bytes, kallsyms->size, line, len);
}

static int use_names(struct trace *trace, struct mapped *kallsyms)
{
	return name_list_take(&trace->spaces.catalog, &trace->spaces.kernel.names, true, kallsyms);
}

/*
 * Returns 1 if @folder holds a kcore and its kallsyms, of the boot of @kernel unless that is NULL.
 */
static int map_copy(struct trace *trace, const char *folder, const struct mmap_event *kernel)
{
	SCOPED(mapped_fini) struct mapped kallsyms = { 0 };
	AUTO(image_free) struct image *image = NULL;
	char path[PATH_MAX + 16];
	size_t len;

	snprintf(path, sizeof(path), "%s/kallsyms", folder);
	if (mapped_open(path, &kallsyms) || (kernel && !is_same_boot(kernel, &kallsyms)))
		return 0;

	struct object *core = object_new(&trace->spaces.catalog, OBJECT_BYTES, "[kernel]");
	if (!core)
		return -ENOMEM;
	snprintf(path, sizeof(path), "%s/kcore", folder);
	if (mapped_open(path, &core->memory) ||
	    image_from_memory(path, core->memory.bytes, core->memory.size, &image))
		return 0;
	core->bytes = core->memory.bytes;
	core->size = core->memory.size;

	const struct image_segment *segments = image_segments(image, &len);
	for (size_t i = 0; i < len; i++)
		if (space_map(&trace->spaces.kernel, 0, segments[i].vaddr, segments[i].file_size,
			      core, segments[i].file_off))
			return -ENOMEM;
	return use_names(trace, &kallsyms) ?: 1;
}

/* From `perf record --kcore`. */
static int map_copy_beside(struct trace *trace)
{
	char folder[PATH_MAX];

	if (strcmp(basename(trace->file->name), "data") != 0)
		return 0;
	snprintf(folder, sizeof(folder), "%.*skcore_dir",
		 (int)(basename(trace->file->name) - trace->file->name), trace->file->name);
	return map_copy(trace, folder, NULL);
}

/* From `perf buildid-cache --kcore`, which names its folders by date. */
static int map_cached_copy(struct trace *trace, const struct mmap_event *kernel,
			   const struct build_id *id)
{
	char cache[PATH_MAX], pattern[PATH_MAX + 64], text[2 * BUILD_ID_MAX + 1];
	glob_t found;
	int status = 0;

	build_id_format(id, text);
	if (!build_id_cache_path(trace->spaces.catalog.symfs, cache))
		return 0;
	snprintf(pattern, sizeof(pattern), "%s/\\[kernel.kcore\\]/%s/*", cache, text);
	if (glob(pattern, 0, NULL, &found))
		return 0;
	for (size_t i = found.gl_pathc; i-- && !status;)
		status = map_copy(trace, found.gl_pathv[i], kernel);
	globfree(&found);
	return status;
}

static int map_live(struct mmaps *mmaps, const struct mmap_event *kernel)
{
	SCOPED(mapped_fini) struct mapped kallsyms = { 0 };
	SCOPED(byte_vec_fini) byte_vec text = { 0 };

	if (!mmaps->trace->spaces.catalog.same_kernel || access("/proc/kcore", R_OK) ||
	    kallsyms_read(&text) || mapped_zeros(text.len, &kallsyms))
		return 0;
	memcpy(kallsyms.bytes, text.at, text.len);
	if (!is_same_boot(kernel, &kallsyms))
		return 0;
	vec_for_each(event, &mmaps->kernel) {
		struct object *object = object_new(&mmaps->trace->spaces.catalog, OBJECT_KCORE,
						   event == kernel ? "[kernel]" : event->name);

		if (!object || space_map(&mmaps->trace->spaces.kernel, 0, event->vaddr, event->size,
					 object, 0))
			return -ENOMEM;
		object->kcore_vaddr = event->vaddr;
		object->size = MIN(event->size, OBJECT_SIZE_MAX);
	}
	return use_names(mmaps->trace, &kallsyms) ?: 1;
}

/* Returns 1 if the code was found. */
static int map_text(struct mmaps *mmaps)
{
	const struct mmap_event *kernel = find_kernel(mmaps);
	int status = map_copy_beside(mmaps->trace);

	if (status || !kernel)
		return status;

	const struct build_id *id = mmaps_build_id(mmaps, KERNEL_NAME) ?: &kernel->build_id;
	return map_cached_copy(mmaps->trace, kernel, id) ?: map_live(mmaps, kernel);
}

/* Adds the functions of one BPF program to @code, by address. Its pointers are offsets in @data. */
static int add_bpf_program(struct trace *trace, const struct bpf_prog_info *info,
			   struct reader data, struct table *code)
{
	struct reader insns = data, addresses = data, sizes = data;

	reader_take(&insns, info->jited_prog_insns);
	reader_take(&addresses, info->jited_ksyms);
	reader_take(&sizes, info->jited_func_lens);
	insns = reader_split(&insns, info->jited_prog_len);
	for (u32 i = 0; i < MIN(info->nr_jited_ksyms, info->nr_jited_func_lens); i++) {
		u64 vaddr = reader_u64(&addresses);
		struct reader function = reader_split(&insns, reader_u32(&sizes));

		if (addresses.failed || !reader_left(&function))
			break;

		struct reader *kept = trace_allocate(trace, sizeof(*kept));
		if (!kept || table_put(code, vaddr, kept))
			return -ENOMEM;
		*kept = function;
	}
	return 0;
}

static int read_bpf_programs(struct trace *trace, struct table *code)
{
	struct reader feature = trace->file->features[FEATURE_BPF_PROG_INFO];

	for (u32 count = reader_u32(&feature); count && !feature.failed; count--) {
		u32 info_size = reader_u32(&feature), data_size = reader_u32(&feature);
		struct bpf_prog_info info = { 0 };

		reader_u64(&feature); /* which arrays there are: the others have no length */
		struct reader fields = reader_split(&feature, info_size);
		reader_copy(&fields, &info, MIN(info_size, sizeof(info)));
		if (add_bpf_program(trace, &info, reader_split(&feature, data_size), code))
			return -ENOMEM;
	}
	return 0;
}

/* BPF programs and trampolines. The code of the latter comes as a text poke. */
static int map_symbols(struct mmaps *mmaps)
{
	SCOPED(table_fini) struct table programs = { 0 };
	struct space *kernel = &mmaps->trace->spaces.kernel;

	if (read_bpf_programs(mmaps->trace, &programs) ||
	    name_list_add(&mmaps->trace->spaces.catalog, &kernel->names, true, NULL))
		return -ENOMEM;
	vec_for_each(event, &mmaps->kernel_symbols) {
		const struct reader *code = table_get(&programs, event->vaddr);

		if (vec_push(&kernel->names->extra,
			     (struct symbol){ event->vaddr, event->size, event->name }))
			return -ENOMEM;
		if (!code)
			continue;

		struct object *object = object_of_bytes(&mmaps->trace->spaces.catalog, event->name,
							code->at, reader_left(code));
		if (!object || space_map(kernel, mmaps->trace->timeless ? 0 : event->time_ns,
					 event->vaddr, object->size, object, 0))
			return -ENOMEM;
		object->is_function = true;
	}
	return 0;
}

static int compare_pokes(const void *left, const void *right)
{
	const struct text_poke *a = left, *b = right;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static int map_bytes(struct trace *trace, u64 time_ns, u64 vaddr, const u8 *bytes, size_t size)
{
	return space_map(&trace->spaces.kernel, time_ns, vaddr, size,
			 object_of_bytes(&trace->spaces.catalog, "[kernel]", bytes, size), 0);
}

/* The copy may be from any time, so each place starts with the bytes that its first poke found. */
static int map_pokes(struct mmaps *mmaps)
{
	struct text_poke *pokes = mmaps->pokes.at;
	size_t len = mmaps->trace->timeless ? 0 : mmaps->pokes.len;
	int err = 0;

	if (len)
		qsort(pokes, len, sizeof(*pokes), compare_pokes);
	for (size_t i = len; i-- && !err;)
		err = map_bytes(mmaps->trace, 0, pokes[i].vaddr, pokes[i].bytes, pokes[i].old_size);
	for (size_t i = 0; i < len && !err; i++)
		err = map_bytes(mmaps->trace, pokes[i].time_ns, pokes[i].vaddr,
				pokes[i].bytes + pokes[i].old_size, pokes[i].new_size);
	return err;
}

int kernel_map(struct mmaps *mmaps)
{
	int found = map_text(mmaps);

	if (found < 0)
		return found;
	mmaps->trace->spaces.kernel_missing = !found;
	return map_symbols(mmaps) ?: map_pokes(mmaps);
}
