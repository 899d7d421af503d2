// SPDX-License-Identifier: GPL-2.0-only
/* The records in which perf's files describe code, and the mapping of user code. */
#include "load/mmaps.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/proc_maps.h"
#include "symbols/jitdump.h"

struct listed_file {
	struct build_id id;
	char name[];
};

void mmaps_fini(struct mmaps *mmaps)
{
	vec_fini(&mmaps->user);
	vec_fini(&mmaps->kernel);
	vec_fini(&mmaps->kernel_symbols);
	vec_fini(&mmaps->pokes);
	table_fini(&mmaps->listed);
}

static const char *keep_name(struct trace *trace, const struct perf_record *record,
			     const char *name)
{
	return (const char *)trace_keep(trace, record, reader_of(name, strlen(name) + 1));
}

static int add_mmap(struct mmaps *mmaps, const struct perf_record *record, u64 time_ns)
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

	struct mmap_event event = { time_ns,	  map.map.vaddr,
				    map.map.size, map.map.offset,
				    map.map.pid,  keep_name(mmaps->trace, record, name) };
	if (!event.name)
		return -ENOMEM;
	if (second && misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		event.build_id.size = MIN(map.build_id_size, BUILD_ID_MAX);
		memcpy(event.build_id.bytes, map.build_id, event.build_id.size);
	}
	return kernel ? vec_push(&mmaps->kernel, event) : vec_push(&mmaps->user, event);
}

static int add_kernel_symbol(struct mmaps *mmaps, const struct perf_record *record, u64 time_ns)
{
	struct record_ksymbol symbol;
	struct reader rest = perf_record_read(record, &symbol, sizeof(symbol));
	const char *name = reader_string(&rest);

	if (rest.failed || symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return 0;

	struct mmap_event event = { time_ns, symbol.vaddr, symbol.size,
				    .name = keep_name(mmaps->trace, record, name) };
	return event.name ? vec_push(&mmaps->kernel_symbols, event) : -ENOMEM;
}

static int add_poke(struct mmaps *mmaps, const struct perf_record *record, u64 time_ns)
{
	struct perf_event_header header;
	struct reader body = perf_record_read(record, &header, sizeof(header));
	struct text_poke poke = { time_ns, reader_u64(&body) };

	poke.old_size = reader_u16(&body);
	poke.new_size = reader_u16(&body);
	struct reader bytes = reader_split(&body, poke.old_size + poke.new_size);
	if (body.failed)
		return 0;
	poke.bytes = trace_keep(mmaps->trace, record, bytes);
	return poke.bytes ? vec_push(&mmaps->pokes, poke) : -ENOMEM;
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

static int add_build_id(struct mmaps *mmaps, struct reader entry)
{
	struct record_build_id record;

	reader_copy(&entry, &record, sizeof(record));
	const char *name = reader_string(&entry);
	if (entry.failed)
		return 0;

	struct listed_file *file = trace_allocate(mmaps->trace, sizeof(*file) + strlen(name) + 1);
	if (!file)
		return -ENOMEM;
	memcpy(file->name, name, strlen(name) + 1);
	file->id.size = record.header.misc & RECORD_MISC_BUILD_ID_SIZE ?
				MIN(record.size, BUILD_ID_MAX) :
				BUILD_ID_MAX;
	memcpy(file->id.bytes, record.id, file->id.size);
	return table_put(&mmaps->listed, file_key(mmaps, name), file);
}

static int add_build_id_feature(struct mmaps *mmaps)
{
	struct reader entries = mmaps->trace->file->features[FEATURE_BUILD_ID];
	struct perf_event_header header;

	for (struct reader peek = entries;
	     reader_copy(&peek, &header, sizeof(header)) && header.size; peek = entries)
		if (add_build_id(mmaps, reader_split(&entries, header.size)))
			return -ENOMEM;
	return 0;
}

int mmaps_add(struct mmaps *mmaps, const struct perf_record *record,
	      const struct perf_sample *sample)
{
	switch (record->header.type) {
	case RECORD_BUILD_ID:
		return add_build_id(mmaps, reader_of(record->bytes, record->header.size));
	case PERF_RECORD_KSYMBOL:
		return add_kernel_symbol(mmaps, record, sample->time_ns);
	case PERF_RECORD_TEXT_POKE:
		return add_poke(mmaps, record, sample->time_ns);
	default:
		return add_mmap(mmaps, record, sample->time_ns);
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
static int read_perf_map(struct trace *trace, struct space *space)
{
	SCOPED(mapped_fini) struct mapped text = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", space->pid);
	if (space->names || runtime_file_open(trace->spaces.catalog.symfs, path, &text))
		return 0;
	return name_list_take(&trace->spaces.catalog, &space->names, false, &text);
}

static struct object *file_object(struct mmaps *mmaps, const struct mmap_event *event)
{
	bool vdso = !strcmp(event->name, "[vdso]"), narrow = event->vaddr <= UINT32_MAX;
	const struct build_id *id = &event->build_id;
	char name[PATH_MAX];

	/* perf lists a 32-bit process's vDSO under another name. */
	snprintf(name, sizeof(name), "%s", vdso && narrow ? "[vdso32]" : event->name);
	if (!id->size)
		id = mmaps_build_id(mmaps, name) ?: id;
	if (*name == '[' && !vdso)
		return object_get(&mmaps->trace->spaces.catalog, OBJECT_UNKNOWN, name, id);

	/* Whatever has the path now is another file, unless the build id says otherwise. */
	if (id->size)
		cut_deleted(name);
	return object_get(&mmaps->trace->spaces.catalog, OBJECT_FILE, name, id);
}

static int map_user_code(struct mmaps *mmaps, const struct mmap_event *event)
{
	struct space *space = process_space(&mmaps->trace->threads, event->pid, event->time_ns);
	if (!space)
		return -ENOMEM;

	s32 named_pid;
	if (jitdump_is_named(event->name, &named_pid))
		return jitdump_map(mmaps, space, event, named_pid);
	if (is_anonymous(event->name))
		return read_perf_map(mmaps->trace, space) ?:
			       space_map(space, event->time_ns, event->vaddr, event->size,
					 object_get(&mmaps->trace->spaces.catalog, OBJECT_UNKNOWN,
						    "[anon]", &(struct build_id){ 0 }),
					 event->vaddr);
	/* perf makes up the offset of a vDSO, and it is not always 0. */
	return space_map(space, event->time_ns, event->vaddr, event->size,
			 file_object(mmaps, event), *event->name == '[' ? 0 : event->offset);
}

int mmaps_apply(struct mmaps *mmaps)
{
	struct utsname system;

	if (add_build_id_feature(mmaps))
		return -ENOMEM;
	mmaps->trace->spaces.catalog.same_kernel =
		!uname(&system) &&
		!strcmp(system.release, perf_feature_string(mmaps->trace->file, FEATURE_OSRELEASE));
	vec_for_each(event, &mmaps->user) {
		if (mmaps->trace->timeless)
			event->time_ns = 0;
		if (map_user_code(mmaps, event))
			return -ENOMEM;
	}
	return mmaps->trace->kernel ? kernel_map(mmaps) : 0;
}
