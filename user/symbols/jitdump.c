// SPDX-License-Identifier: GPL-2.0-only
/* Parses a jitdump file. */
#include "symbols/jitdump.h"

#include <fnmatch.h>

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_TSC_TIMES 1ULL

enum { JIT_CODE_LOAD, JIT_CODE_MOVE };

struct file_header {
	u32 magic, version, size, machine, padding, pid;
	u64 time, flags;
};

struct record_header {
	u32 type, size;
	u64 time;
};

/* The name and the code follow. */
struct code_load {
	u32 pid, tid;
	u64 vma, vaddr, size, index;
};

struct code_move {
	u32 pid, tid;
	u64 vma, old_vaddr, vaddr, size, index;
};

bool jitdump_is_named(const char *path, s32 *pid)
{
	if (fnmatch("jit-[0-9]*.dump", basename(path), 0))
		return false;
	*pid = strtol(basename(path) + strlen("jit-"), NULL, 10);
	return true;
}

bool jitdump_start(const void *bytes, size_t size, struct jitdump *out)
{
	struct reader file = reader_of(bytes, size), start = file;
	struct file_header header;

	reader_copy(&start, &header, sizeof(header));
	if (header.magic != JITDUMP_MAGIC || header.flags & ~JITDUMP_TSC_TIMES)
		return false;
	*out = (struct jitdump){ reader_from(file, MAX(header.size, sizeof(header))), header.flags,
				 header.time };
	return true;
}

static bool read_load(struct reader body, u64 time, struct jit_record *out)
{
	struct code_load load;

	reader_copy(&body, &load, sizeof(load));
	const char *name = reader_string(&body);
	if (body.failed || load.size > reader_left(&body))
		return false;
	/* As in perf, the code ends the record, so that a name may be padded. */
	*out = (struct jit_record){ time,	load.vaddr,	      load.size,
				    load.index, body.end - load.size, name };
	return true;
}

static bool read_move(struct reader body, u64 time, struct jit_record *out)
{
	struct code_move move;

	if (!reader_copy(&body, &move, sizeof(move)))
		return false;
	*out = (struct jit_record){ time, move.vaddr, move.size, move.index };
	return true;
}

bool jitdump_next(struct jitdump *dump, struct jit_record *out)
{
	for (struct reader rest = dump->rest;;) {
		struct record_header header;

		reader_copy(&rest, &header, sizeof(header));
		struct reader body = reader_split(&rest, (u64)header.size - sizeof(header));
		if (rest.failed)
			return false;
		dump->rest = rest;
		if ((header.type == JIT_CODE_LOAD && read_load(body, header.time, out)) ||
		    (header.type == JIT_CODE_MOVE && read_move(body, header.time, out)))
			return true;
	}
}
