// SPDX-License-Identifier: GPL-2.0-only
/* The records in which perf's files describe code, and the mapping of user code. */
#include "input/mmaps.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/proc_maps.h"
#include "symbols/jitdump.h"

struct listed_file {
	struct build_id id;
	char name[];
};

void mmaps_free(struct mmaps *mmaps)
{
	if (!mmaps)
		return;
	vec_fini(&mmaps->user);
	vec_fini(&mmaps->kernel);
	vec_fini(&mmaps->kernel_symbols);
	vec_fini(&mmaps->pokes);
	table_fini(&mmaps->listed);
	free(mmaps);
}

static int mmaps_need(struct trace *trace)
{
	return trace->mmaps || (trace->mmaps = calloc(1, sizeof(*trace->mmaps))) ? 0 : -ENOMEM;
}

static const char *keep_name(struct trace *trace, const struct perf_record *record,
			     const char *name)
{
	return (const char *)trace_keep(trace, record, reader_of(name, strlen(name) + 1));
}

static int add_mmap(struct trace *trace, const struct perf_record *record, u64 time_ns)
{
	bool second = record->header.type == PERF_RECORD_MMAP2;
	u16 misc = record->header.misc;
	struct record_mmap2 map = { 0 };
	struct reader rest = perf_record_read(record, &map, second ? sizeof(map) : sizeof(map.map));
	const char *name = reader_string(&rest);
	bool kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

	if (rest.failed ||
	    (!kernel && (misc & PERF_RECORD_MISC_MMAP_DATA || (second && !(map.prot & PROT_EXEC)))))
		return 0;

	struct mmap_event event = { time_ns,	    map.map.vaddr, map.map.size,
				    map.map.offset, map.map.pid,   keep_name(trace, record, name) };
	if (!event.name)
		return -ENOMEM;
	if (second && misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		event.build_id.size = MIN(map.build_id_size, BUILD_ID_MAX);
		memcpy(event.build_id.bytes, map.build_id, event.build_id.size);
	}
	return kernel ? vec_push(&trace->mmaps->kernel, event) :
			vec_push(&trace->mmaps->user, event);
}

static int add_kernel_symbol(struct trace *trace, const struct perf_record *record, u64 time_ns)
{
	struct record_ksymbol symbol;
	struct reader rest = perf_record_read(record, &symbol, sizeof(symbol));
	const char *name = reader_string(&rest);

	if (rest.failed || symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return 0;

	struct mmap_event event = { time_ns, symbol.vaddr, symbol.size,
				    .name = keep_name(trace, record, name) };
	return event.name ? vec_push(&trace->mmaps->kernel_symbols, event) : -ENOMEM;
}

static int add_poke(struct trace *trace, const struct perf_record *record, u64 time_ns)
{
	struct perf_event_header header;
	struct reader body = perf_record_read(record, &header, sizeof(header));
	struct text_poke poke = { time_ns, reader_u64(&body) };

	poke.old_size = reader_u16(&body);
	poke.new_size = reader_u16(&body);
	struct reader bytes = reader_split(&body, poke.old_size + poke.new_size);
	if (body.failed)
		return 0;
	poke.bytes = trace_keep(trace, record, bytes);
	return poke.bytes ? vec_push(&trace->mmaps->pokes, poke) : -ENOMEM;
}

/* Returns the key that @name has, or would get. */
static u64 file_key(const struct mmaps *mmaps, const char *name)
{
	u64 key = hash_bytes(HASH_START, name, strlen(name));

	for (const struct listed_file *file; (file = table_get(&mmaps->listed, key)); key++)
		if (!strcmp(file->name, name))
			break;
	return key;
}

const struct build_id *mmaps_build_id(const struct mmaps *mmaps, const char *name)
{
	const struct listed_file *file = table_get(&mmaps->listed, file_key(mmaps, name));

	return file ? &file->id : NULL;
}

static int add_build_id(struct trace *trace, struct reader entry)
{
	struct record_build_id record;

	reader_copy(&entry, &record, sizeof(record));
	const char *name = reader_string(&entry);
	if (entry.failed)
		return 0;

	struct listed_file *file = trace_allocate(trace, sizeof(*file) + strlen(name) + 1);
	if (!file)
		return -ENOMEM;
	memcpy(file->name, name, strlen(name) + 1);
	file->id.size = record.header.misc & RECORD_MISC_BUILD_ID_SIZE ?
				MIN(record.size, BUILD_ID_MAX) :
				BUILD_ID_MAX;
	memcpy(file->id.bytes, record.id, file->id.size);
	return table_put(&trace->mmaps->listed, file_key(trace->mmaps, name), file);
}

static int add_build_id_feature(struct trace *trace)
{
	struct reader entries = trace->file->features[FEATURE_BUILD_ID];
	struct perf_event_header header;

	for (struct reader peek = entries;
	     reader_copy(&peek, &header, sizeof(header)) && header.size; peek = entries)
		if (add_build_id(trace, reader_split(&entries, header.size)))
			return -ENOMEM;
	return 0;
}

int mmaps_add(struct trace *trace, const struct perf_record *record,
	      const struct perf_sample *sample)
{
	if (mmaps_need(trace))
		return -ENOMEM;

	switch (record->header.type) {
	case RECORD_BUILD_ID:
		return add_build_id(trace, reader_of(record->bytes, record->header.size));
	case PERF_RECORD_KSYMBOL:
		return add_kernel_symbol(trace, record, sample->time_ns);
	case PERF_RECORD_TEXT_POKE:
		return add_poke(trace, record, sample->time_ns);
	default:
		return add_mmap(trace, record, sample->time_ns);
	}
}

static bool is_anonymous(const char *name)
{
	static const char *const prefixes[] = { "//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
						"/memfd:", "[heap]",	"[stack",	  "[anon" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return !*name;
}

/* A compiler may list the names of its code, though not the code, in /tmp/perf-PID.map. */
static int read_perf_map(struct trace *trace, struct process *process)
{
	SCOPED(mapped_fini) struct mapped text = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", process->pid);
	if (process->names || runtime_file_open(trace->symfs, path, &text))
		return 0;
	return name_list_take(&trace->catalog, &process->names, false, &text);
}

static struct module *file_module(struct trace *trace, const struct mmap_event *event)
{
	bool vdso = !strcmp(event->name, "[vdso]"), narrow = event->vaddr <= UINT32_MAX;
	const struct build_id *id = &event->build_id;
	char name[PATH_MAX];

	/* perf lists a 32-bit process's vDSO under another name. */
	snprintf(name, sizeof(name), "%s", vdso && narrow ? "[vdso32]" : event->name);
	if (!id->size)
		id = mmaps_build_id(trace->mmaps, name) ?: id;
	if (*name == '[' && !vdso)
		return module_get(&trace->catalog, MODULE_UNKNOWN, name, id);

	/* Whatever has the path now is another file, unless the build id says otherwise. */
	if (id->size)
		cut_deleted(name);
	return module_get(&trace->catalog, MODULE_FILE, name, id);
}

static int map_user_code(struct trace *trace, const struct mmap_event *event)
{
	struct process *process = process_get(trace, event->pid, event->time_ns);
	if (!process)
		return -ENOMEM;

	s32 named_pid;
	if (jitdump_is_named(event->name, &named_pid))
		return jitdump_map(trace, process, event, named_pid);
	if (is_anonymous(event->name))
		return read_perf_map(trace, process) ?:
			       process_map(process, event->time_ns, event->vaddr, event->size,
					   module_get(&trace->catalog, MODULE_UNKNOWN, "[anon]",
						      &(struct build_id){ 0 }),
					   event->vaddr);
	/* perf makes up the offset of a vDSO, and it is not always 0. */
	return process_map(process, event->time_ns, event->vaddr, event->size,
			   file_module(trace, event), *event->name == '[' ? 0 : event->offset);
}

int mmaps_apply(struct trace *trace)
{
	struct utsname system;

	if (mmaps_need(trace) || add_build_id_feature(trace))
		return -ENOMEM;
	trace->catalog.same_kernel =
		!uname(&system) &&
		!strcmp(system.release, perf_feature_string(trace->file, FEATURE_OSRELEASE));
	vec_for_each(event, &trace->mmaps->user) {
		if (trace->info.timeless)
			event->time_ns = 0;
		if (map_user_code(trace, event))
			return -ENOMEM;
	}
	return filters_resolve(trace) ?: trace->info.kernel ? kernel_map(trace) : 0;
}
