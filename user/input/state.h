/* SPDX-License-Identifier: GPL-2.0-only */
/* The inside of an opened trace, shared by the files of this folder. */
#pragma once

#include <pthread.h>

#include "input/space.h"
#include "input/trace.h"
#include "perfdata/reader.h"

struct capture;
struct mmaps;
struct rings;
struct sideband;

struct thread {
	struct trace_thread public;
	struct trace *trace;
	struct thread *previous; /* that had its id, or NULL */
	bool exited;
	struct code_source code;
};

/* What the `code` of a stream points at. */
struct stream_code {
	struct code_source source;
	struct trace *trace;
	const struct trace_stream *stream;
};

#define RECENT_ADDRESSES 1021

struct named_address {
	const struct process *process;
	u32 generation;
	u64 vaddr;
	const struct function *function;
};

struct trace {
	struct trace_info info;
	struct perf_reader *file;
	char *path; /* of that file */
	char *symfs; /* or NULL */
	bool bare; /* the file is only packets */
	bool has_samples;
	bool callers_are_unwound; /* a capture of version 1 followed frame pointers instead */
	u32 auxtrace_type; /* 0 until the file names one */
	u32 pmu_type; /* of the trace's event */
	u64 tsc_bit, mtc_period_bits; /* masks of that event's config */
	const char *filter_text; /* of its address filters, or NULL */
	bool has_clock; /* the trace's TSC can be converted to the sideband's time */
	bool per_cpu, snapshots; /* the kind of its rings */
	VEC(void *) kept; /* memory to free with the trace */

	/* What the records are gathered in, until those that they depend on have been read. */
	struct sideband *sideband;
	struct mmaps *mmaps;
	struct rings *rings;
	struct capture *capture;

	struct table threads_by_id; /* the latest of each */
	VEC(struct process *) processes;
	struct process kernel;
	bool warned_of_reuse;
	bool kernel_missing; /* its code is nowhere to be found, and that has not been said yet */

	pthread_mutex_t lock; /* guards the rest, and the building of processes */
	struct catalog catalog;
	struct table views; /* by the hash of a generation */
	struct named_address recent[RECENT_ADDRESSES]; /* most windows ask for the same few */
};

/* Functions here return 0 or -ENOMEM, or NULL when out of memory, unless they say otherwise. */

/* trace.c */
/* Zeroed memory that lasts as long as the trace. */
void *trace_allocate(struct trace *trace, size_t size);
/* Returns the bytes of @part of @record, in memory that lasts as long as the trace. */
const u8 *trace_keep(struct trace *trace, const struct perf_record *record, struct reader part);

/* threads.c */
/* The thread that had this id at @time_ns; made if there is none. @pid may be -1. */
struct thread *thread_get(struct trace *trace, s32 pid, s32 tid, u64 time_ns);
/* Makes the thread that @parent forked or cloned at @time_ns. */
struct thread *thread_fork(struct trace *trace, struct thread *parent, s32 pid, s32 tid,
			   u64 time_ns, bool inherits_code);
int thread_rename(struct thread *thread, u64 time_ns, const char *comm);
/* The process that had this id at @time_ns; made if there is none. */
struct process *process_get(struct trace *trace, s32 pid, u64 time_ns);
/* Inserts @mark by its time. */
int marks_add(trace_mark_vec *marks, struct trace_mark mark);
void threads_fini(struct trace *trace);

/* sideband.c: the kernel's records of threads and mappings. */
int sideband_add(struct trace *trace, const struct perf_record *record,
		 const struct perf_sample *sample);
/* Plays the records added so far, in the order of time. Per-CPU streams must exist by now. */
int sideband_apply(struct trace *trace);
void sideband_free(struct sideband *sideband);

/* mmaps.c: what perf's files say of code. */
/* Takes in an MMAP, MMAP2, KSYMBOL, TEXT_POKE or build id record. */
int mmaps_add(struct trace *trace, const struct perf_record *record,
	      const struct perf_sample *sample);
/* Maps the code into the processes, which must exist by now. */
int mmaps_apply(struct trace *trace);
void mmaps_free(struct mmaps *mmaps);

/* rings.c: the trace in perf's files. */
/* Takes in an AUXTRACE or AUX record, or a sample with trace. */
int rings_add(struct trace *trace, const struct perf_record *record,
	      const struct perf_sample *sample);
/* Makes a stream of each ring. */
int rings_make_streams(struct trace *trace);
/* Gives the streams their threads, which must exist by now. */
int rings_bind_threads(struct trace *trace);
void rings_free(struct rings *rings);

/* capture.c: the notes in ptsnap's files. */
bool capture_is_note(const struct perf_sample *sample);
/* Takes in a note or, after the first, a sample or AUXTRACE record. Reports all but -ENOMEM. */
int capture_add(struct trace *trace, const struct perf_record *record,
		const struct perf_sample *sample);
/* Gives the windows added so far their threads and code, and settles the counts. */
int capture_apply(struct trace *trace);
void capture_free(struct capture *capture);

/* intel_pt.c */
/* Reads the private fields of AUXTRACE_INFO, which must last as long as the trace. */
void intel_pt_read_info(struct trace *trace, struct reader fields);
/* Adds what the events and the features say, once all records have been read. */
void intel_pt_configure(struct trace *trace);
/* About the TSC at @time_ns, or 0. */
u64 intel_pt_ns_to_tsc(const struct pt_config *config, u64 time_ns);

/* coresight.c: in place of rings.c and intel_pt.c. Reports all errors but -ENOMEM. */
int coresight_load(struct trace *trace);
/* trace_seek() in a CoreSight stream: the start of the last turn that began before @time_ns. */
u64 coresight_seek(const struct trace_stream *stream, u64 time_ns);

/* raw.c. Reports all errors but -ENOMEM. */
int raw_load(struct trace *trace, const struct trace_options *options);

/* code.c */
struct block_graph *thread_graph_at(void *thread, bool kernel, u64 time_ns, u64 *until_ns);
/* Gives each stream its `code`, once no more streams will be added. */
int code_bind_streams(struct trace *trace);
/* Frees the graphs. */
void code_forget(struct trace *trace);
