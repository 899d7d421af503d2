/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of make_trace. They share no code with the decoder, and exit on any error. */
#pragma once

#include <err.h>

#include "base/vec.h"

#define CPUS 2
#define PID 100
#define LOAD_VADDR 0x5500000000ULL

struct options {
	bool raw; /* ETE with no formatter, and thread ids in the VMID */
	bool shared_sink; /* the formatter interleaves both CPUs */
	bool per_thread; /* a ring for each thread, and no context ids */
	bool hw_id; /* both CPUs have the same trace id, from AUX_OUTPUT_HW_ID */
	bool timeless;
	bool clock; /* timestamps that TIME_CONV converts */
	bool snapshot; /* AUX records give the end of their data */
	bool overflow, truncated; /* once, part way through */
	bool empty_loss; /* the truncated AUX record is one of its own, with size 0 */
};

/* The output of one CPU's trace unit since the last drain. */
struct unit {
	const struct options *options;
	byte_vec bytes;
	size_t sync_at;
	u32 tid;
};

struct thread {
	u32 tid;
	u64 pc, x9;
	u64 stack[8];
	int depth;
	u64 random;
};

static inline void put_bytes(byte_vec *to, const void *bytes, size_t size)
{
	if (vec_append(to, bytes, size))
		errx(1, "out of memory");
}

static inline void put_uint(byte_vec *to, u64 value, size_t size)
{
	put_bytes(to, &value, size);
}

/* packets.c */
void put_trace_on(struct unit *unit, u32 tid, u64 vaddr);
void put_sync_if_due(struct unit *unit, u64 vaddr);
void put_atom(struct unit *unit, bool taken);
void put_address(struct unit *unit, u64 vaddr);
void put_exception(struct unit *unit, bool syscall, u64 return_vaddr);
void put_timestamp(struct unit *unit, u64 ticks);
void put_overflow(struct unit *unit);
/* Interleaves the bytes of @count units, whose trace ids are @ids. */
void put_frames(byte_vec *to, const struct unit *units, const u8 *ids, int count);

/* thread.c: runs up to a system call, or to an interrupt after @insns instructions. */
void thread_run(struct thread *thread, const u8 *image, int insns, struct unit *unit);

/* file.c */
struct file;
struct file *file_new(const struct options *options, const char *program, size_t program_size);
u8 file_trace_id(const struct file *file, int cpu);
void file_trace_start(struct file *file, int cpu, u32 tid);
void file_add_trace(struct file *file, int cpu, u32 tid, const byte_vec *trace, bool truncated);
/* Writes the file, and frees it. */
void file_save(struct file *file, const char *path);
