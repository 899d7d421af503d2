/* SPDX-License-Identifier: GPL-2.0-only */
/* What a file from perf says of code, until the processes are known. */
#pragma once

#include "input/state.h"

/* An MMAP, MMAP2 or KSYMBOL record. */
struct mmap_event {
	u64 time_ns, vaddr, size, offset;
	s32 pid;
	const char *name;
	struct build_id build_id;
};

struct text_poke {
	u64 time_ns, vaddr;
	const u8 *bytes; /* the old ones, then the new */
	u16 old_size, new_size;
};

struct mmaps {
	VEC(struct mmap_event) user, kernel, kernel_symbols;
	VEC(struct text_poke) pokes;
	struct table listed; /* the files that have a build id record, by a hash of the name */
};

/* The build id that the file lists for @name, or NULL. */
const struct build_id *mmaps_build_id(const struct mmaps *mmaps, const char *name);

/* filters.c: gives the decoder the address filters. */
int filters_resolve(struct trace *trace);
/* kernel.c: maps the kernel's code, from wherever it can be had. */
int kernel_map(struct trace *trace);
/* jitdump.c: maps the code listed in the jitdump file that @marker maps. */
int jitdump_map(struct trace *trace, struct process *process, const struct mmap_event *marker,
		s32 named_pid);
/* files.c: maps a file that a runtime wrote about its code, from under @symfs or else in place. */
int runtime_file_open(const char *symfs, const char *name, struct mapped *out);
