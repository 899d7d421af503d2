/* SPDX-License-Identifier: GPL-2.0-only */
/* The file in which a JIT lists the code that it compiles (perf's jitdump-specification.txt). */
#pragma once

#include "base/reader.h"

struct jitdump {
	struct reader rest; /* from the first record not yet read, which may be incomplete */
	bool tsc_times; /* else the records have nanoseconds of CLOCK_MONOTONIC */
	u64 created; /* in no certain clock: V8 and CPython write microseconds since 1970 */
};

/* New code, or a move of the code that was loaded with the same index. */
struct jit_record {
	u64 time, vaddr, size, index;
	const u8 *code; /* NULL in a move, as is the name */
	const char *name;
};

/* Whether @path has the name of a jitdump file. *@pid is the process in that name. */
bool jitdump_is_named(const char *path, s32 *pid);
/* Reads the header. Returns false if @bytes, which records will point into, are no such file. */
bool jitdump_start(const void *bytes, size_t size, struct jitdump *out);
/* Returns false after the last whole record. */
bool jitdump_next(struct jitdump *dump, struct jit_record *out);
