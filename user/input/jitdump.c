// SPDX-License-Identifier: GPL-2.0-only
/* Code compiled at run time, from a jitdump file (perf's jitdump-specification.txt). */
#include <stdio.h>

#include "base/diag.h"
#include "input/mmaps.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_TSC_TIMES 1

enum { JIT_CODE_LOAD, JIT_CODE_MOVE };

struct jit_header {
	u32 magic, version, size, machine, padding, pid;
	u64 time, flags;
};

struct jit_record {
	u32 type, size;
	u64 time;
};

/* The name and the code follow. */
struct jit_load {
	u32 pid, tid;
	u64 vma, vaddr, size, index;
};

struct jit_move {
	u32 pid, tid;
	u64 vma, old_vaddr, vaddr, size, index;
};

struct jitdump {
	struct trace *trace;
	struct process *process;
	struct jit_header header;
	u64 marker_ns;
	struct table functions; /* by index */
};

/*
 * Times are the TSC or CLOCK_MONOTONIC, which perf cannot use with Intel PT. The header is written
 * about when the file is mapped, and that sets the two clocks side by side.
 */
static u64 time_of(const struct jitdump *dump, u64 time)
{
	if (dump->trace->info.timeless)
		return 0;
	if (dump->header.flags & JITDUMP_TSC_TIMES)
		return pt_tsc_to_ns(&dump->trace->info.pt, time);
	return dump->marker_ns + (time - MIN(time, dump->header.time));
}

static int load_code(struct jitdump *dump, u64 time_ns, struct reader body)
{
	struct jit_load load;

	reader_copy(&body, &load, sizeof(load));
	const char *name = reader_string(&body);
	const u8 *code = reader_take(&body, load.size);
	if (body.failed)
		return 0;

	struct module *module = module_of_bytes(&dump->trace->catalog, name, code, load.size);
	if (!module || table_put(&dump->functions, load.index, module))
		return -ENOMEM;
	module->is_function = true;
	return process_map(dump->process, time_ns, load.vaddr, load.size, module, 0);
}

static int move_code(struct jitdump *dump, u64 time_ns, struct reader body)
{
	struct jit_move move;

	if (!reader_copy(&body, &move, sizeof(move)))
		return 0;

	struct module *module = table_get(&dump->functions, move.index);
	return module ? process_map(dump->process, time_ns, move.vaddr, module->size, module, 0) :
			0;
}

static int read_records(struct jitdump *dump, struct reader file)
{
	struct jit_record record;
	int err = 0;

	reader_take(&file, MAX(dump->header.size, sizeof(dump->header)));
	while (!err && reader_copy(&file, &record, sizeof(record))) {
		struct reader body = reader_split(&file, (u64)record.size - sizeof(record));

		if (record.type == JIT_CODE_LOAD)
			err = load_code(dump, time_of(dump, record.time), body);
		else if (record.type == JIT_CODE_MOVE)
			err = move_code(dump, time_of(dump, record.time), body);
	}
	table_fini(&dump->functions);
	return err;
}

int jitdump_map(struct trace *trace, struct process *process, const struct mmap_event *marker)
{
	struct jitdump dump = { trace, process, .marker_ns = marker->time_ns };
	struct module *file =
		module_get(&trace->catalog, MODULE_BYTES, marker->name, &(struct build_id){ 0 });
	char path[PATH_MAX];

	if (!file)
		return -ENOMEM;
	if (file->loaded)
		return 0;
	file->loaded = true;

	snprintf(path, sizeof(path), "%s%s", trace->symfs ?: "", marker->name);
	int err = mapped_open(path, &file->memory);
	struct reader whole = reader_of(file->memory.bytes, file->memory.size), start = whole;
	reader_copy(&start, &dump.header, sizeof(dump.header));
	if (dump.header.magic != JITDUMP_MAGIC) {
		diag("cannot read %s (%s), so the code that it lists is not decoded", path,
		     err ? strerror(-err) : "not a jitdump file");
		return 0;
	}
	process->has_jitdump = true;
	return read_records(&dump, whole);
}
