/* SPDX-License-Identifier: GPL-2.0-only */
/* Builds perf.data files record by record, for the tests of user/load. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "load/load.h"
#include "perfdata/records.h"

/* Two events: Intel PT, and one whose samples carry notes or trace. A TSC tick is a nanosecond. */
struct perf_file {
	/* Set these before perf_file_start(). */
	bool timeless, per_thread, snapshots, aux_samples, kernel;
	u64 time_ns; /* these four go into the records added next */
	s32 pid, tid, cpu;
	byte_vec bytes;
	size_t data_start;
	char folder[32], path[64]; /* a temporary folder, and the file in it */
	char messages[4096]; /* from opening the file, and from perf_file_code_at() since */
	struct trace *trace;
};

/* cmocka fixtures: the state is a zeroed struct perf_file. */
int perf_file_setup(void **state);
int perf_file_teardown(void **state);
#define perf_file_test(test) \
	cmocka_unit_test_setup_teardown(test, perf_file_setup, perf_file_teardown)

void perf_file_start(struct perf_file *file);
/* Adds @head, @tail and, to a record of the kernel's, the sample id. */
void perf_file_record(struct perf_file *file, u32 type, u16 misc, const void *head,
		      size_t head_size, const void *tail, size_t tail_size);
void perf_file_comm(struct perf_file *file, const char *comm, u16 misc);
/* The current thread is the child. */
void perf_file_fork(struct perf_file *file, s32 parent_pid, s32 parent_tid);
void perf_file_exit(struct perf_file *file);
void perf_file_switch(struct perf_file *file, u16 misc);
/* @id may be NULL. */
void perf_file_mmap(struct perf_file *file, u64 vaddr, u64 size, u64 offset, const char *name,
		    const struct build_id *id);
void perf_file_trace(struct perf_file *file, u64 offset, const void *bytes, size_t size);
void perf_file_aux_sample(struct perf_file *file, const void *bytes, size_t size);
void perf_file_note(struct perf_file *file, enum note_type type, const void *head, size_t head_size,
		    const void *tail, size_t tail_size);
/* Fills in the header's data size, as a recorder does last. */
void perf_file_finish(struct perf_file *file);

/* Writes a file into the folder, and returns its path, which lasts until the next call. */
const char *perf_file_beside(struct perf_file *file, const char *name, const void *bytes,
			     size_t size);
/* Opens the first @size bytes as file->trace, and returns what trace_open() does. */
int perf_file_open_part(struct perf_file *file, size_t size, struct trace_options options);
/* Finishes the file and opens it, which must work. */
const struct trace *perf_file_open(struct perf_file *file);

const struct trace_thread *perf_file_thread(struct perf_file *file, s32 tid);
/* The first byte of code at @vaddr, as a decoder gets it, or -1. */
int perf_file_code_at(struct perf_file *file, s32 tid, u64 time_ns, u64 vaddr);
const char *perf_file_name_at(struct perf_file *file, s32 tid, u64 time_ns, u64 vaddr);
