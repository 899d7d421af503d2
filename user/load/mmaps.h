/* SPDX-License-Identifier: GPL-2.0-only */
/* What a file from perf says of code, until the processes are known. */
#pragma once

#include "trace/trace.h"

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

/* Set `trace`, and zero the rest. Functions return 0 or -ENOMEM. */
struct mmaps {
	struct trace *trace;
	VEC(struct mmap_event) user, kernel, kernel_symbols;
	VEC(struct text_poke) pokes;
	struct table listed; /* the files that have a build id record, by a hash of the name */
};

/* The build id that the file lists for @name, or NULL. */
const struct build_id *mmaps_build_id(const struct mmaps *mmaps, const char *name);

/* Takes in an MMAP, MMAP2, KSYMBOL, TEXT_POKE or build id record. */
int mmaps_add(struct mmaps *mmaps, const struct perf_record *record,
	      const struct perf_sample *sample);
/* Maps the code into the processes, which must exist by now. */
int mmaps_apply(struct mmaps *mmaps);
void mmaps_fini(struct mmaps *mmaps);

/* filters.c: gives the PT decoder the address filters that @filters lists, unless it is NULL. */
int filters_resolve(struct mmaps *mmaps, const char *filters);
/* kernel.c: maps the kernel's code, from wherever it can be had. */
int kernel_map(struct mmaps *mmaps);
/* jitdump.c: maps the code listed in the jitdump file that @marker maps. */
int jitdump_map(struct mmaps *mmaps, struct space *space, const struct mmap_event *marker,
		s32 named_pid);
