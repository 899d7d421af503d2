/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An opened trace: its bytes, and what the file says of threads, code and windows. Everything
 * returned lives until trace_free(), and every function may be called from any thread.
 * Times are those of perf's clock. In a timeless trace, pass 0.
 */
#pragma once

#include "base/vec.h"
#include "etm/turns.h"
#include "perfdata/capture_format.h"
#include "pt/config.h"
#include "symbols/source.h"

struct code_source;
struct function;
struct trace;

struct trace_options {
	const char *path; /* a file, a folder from `perf record --kcore`, or "-" */
	const char *symfs; /* the root of the traced programs' files, or NULL */
	bool growing; /* it is still being written: do not warn that it was cut */
	bool raw; /* bare PT packets, which the following describe */
	const char *cpu; /* FAMILY/MODEL[/STEPPING], or NULL */
	const char *const *images; /* FILE:OFFSET:VADDR each */
	size_t images_len;
	const char *filters; /* FIRST-LAST[,FIRST-LAST...], or NULL */
};

enum trace_format { TRACE_INTEL_PT, TRACE_CORESIGHT, TRACE_SAMPLES };

/* A run of trace bytes. Unless there was a loss, it continues the last, perhaps in mid-packet. */
struct trace_span {
	const u8 *bytes;
	size_t size;
	u64 offset; /* among the bytes of its stream */
	u64 reference_tsc; /* from about when it was made, for the bits that TSC packets lack; or 0
			    */
	bool lost_before;
	const struct etm_turn *turn; /* in a CoreSight trace, where no span continues another */
};

/* An unbroken run of one CoreSight trace unit's packets, whichever threads they are of. */
struct trace_output {
	const struct etm_unit *unit;
	const u8 *bytes;
	size_t size;
};

struct trace_name {
	u64 time_ns;
	char comm[16];
};

/* What a thread or a CPU did at some time. */
enum trace_mark_kind { MARK_SWITCH_IN, MARK_SWITCH_OUT, MARK_TRACE_START, MARK_EXEC, MARK_EXIT };

struct trace_mark {
	u64 time_ns;
	const struct trace_thread *thread;
	s32 cpu; /* or -1 */
	u8 kind;
	bool preempted; /* a switch out of a thread that could have run on */
};

typedef VEC(struct trace_mark) trace_mark_vec;

/* A reused thread id makes a new thread. */
struct trace_thread {
	u32 index; /* in trace_info.threads */
	s32 pid, tid; /* -1 if unknown */
	const struct trace_thread *parent; /* that forked or cloned it, or NULL */
	u64 start_ns; /* of that fork, or 0 */
	trace_mark_vec marks; /* by time: its switches, execs and exit */
	VEC(struct trace_name) names; /* by time: use trace_comm() */
	struct process *process; /* private */
};

/* The output of one ring: a CPU's, or a thread's. */
struct trace_stream {
	s32 cpu; /* -1 for a thread's ring or a bare trace */
	const struct trace_thread *thread; /* NULL for a CPU's ring */
	VEC(struct trace_span) spans; /* none is empty */
	u64 size;
	bool lost_at_end;
	trace_mark_vec marks; /* by time: the switches and trace starts on a CPU */
	const struct code_source *code;
};

struct trace_sample {
	u64 time_ns;
	const u8 *chain; /* perf's call chain, innermost first; its u64 may not be aligned */
	u32 chain_len;
	struct note_sample note;
};

struct trace_stretch {
	struct note_stretch note;
	struct trace_span span; /* with PT; empty if note.size is 0 */
	const struct trace_sample *samples; /* with samples; note.size of them */
};

/* A window of a capture. Its strings end with a NUL. */
struct trace_window {
	struct note_window note;
	const char *name;
	const struct trace_thread *thread;
	const struct trace_stretch *stretches;
	size_t stretches_len;
	u64 samples_size; /* the bytes that its samples take in the file */
	const struct note_value *values; /* note.values_len of them */
	const u8 *callers; /* private: use trace_window_callers() */
};

struct trace_info {
	enum trace_format format;
	struct pt_config pt; /* of TRACE_INTEL_PT */
	u32 period_ns; /* of TRACE_SAMPLES */
	bool capture; /* ptsnap recorded it: it has windows and no streams */
	bool kernel; /* the kernel is traced */
	bool timeless; /* the trace has no times that can be set beside the sideband's */
	bool emulated; /* the machine's CPU was emulated */
	bool cut; /* the file ends early */
	char gate[20]; /* "" unless a capture with PT */
	struct note_counts counts; /* of a capture; opened = kept + discarded + lost even if cut */
	u64 trace_bytes;
	u64 lost_records; /* of sideband, by the kernel's count */
	VEC(struct trace_stream) streams;
	VEC(struct trace_output) outputs; /* of a CoreSight trace; its streams are cut from them */
	VEC(struct trace_window) windows; /* in the order of the file */
	VEC(struct trace_thread *) threads; /* the first is the unknown thread, with ids of -1 */
};

/* Reports its errors, and warns of a cut file and of lost sideband. */
int trace_open(const struct trace_options *options, struct trace **out);
void trace_free(struct trace *trace);
DEFINE_AUTO(trace_free)

/*
 * Reads what has been added to a capture that was opened as growing. Nothing else may use the trace
 * meanwhile. Afterwards only threads and functions are still valid: windows move, and graphs go.
 */
int trace_refresh(struct trace *trace);

const struct trace_info *trace_info(const struct trace *trace);

static inline bool trace_is_sampled(const struct trace *trace)
{
	return trace_info(trace)->format == TRACE_SAMPLES;
}

/* Says that @size more bytes of trace have been read, so that memory can be given back. */
void trace_release(const struct trace *trace, size_t size);
/*
 * Returns the offset in an Intel PT @stream of the last PSB whose time is before @time_ns, or 0.
 * It reads only a few pages of the trace.
 */
u64 trace_seek(const struct trace *trace, const struct trace_stream *stream, u64 time_ns);

/*
 * The thread whose trace @stream holds at @time_ns; never NULL. The time between a switch out and
 * the next switch in goes to the thread that comes in. The answer holds before *@until_ns.
 */
const struct trace_thread *trace_thread_at(const struct trace *trace,
					   const struct trace_stream *stream, u64 time_ns,
					   u64 *until_ns);
/* The name of @thread at @time_ns, or "". */
const char *trace_comm(const struct trace_thread *thread, u64 time_ns);
/* The code of @thread's process and of the kernel: what a window is decoded with. */
const struct code_source *trace_thread_code(const struct trace_thread *thread);

/* The function at @vaddr in @thread at @time_ns; never NULL. */
const struct function *trace_function_at(struct trace *trace, const struct trace_thread *thread,
					 u64 time_ns, u64 vaddr);
/* image_source() for the instruction at @vaddr in @thread at @time_ns. */
size_t trace_source_at(struct trace *trace, const struct trace_thread *thread, u64 time_ns,
		       u64 vaddr, struct source_frame *frames, size_t max);
/*
 * Where an exception thrown by the call that returns to @return_vaddr lands in the calling
 * function, by its exception table; 0 if it passes through.
 */
u64 trace_landing_pad(struct trace *trace, const struct trace_thread *thread, u64 time_ns,
		      u64 return_vaddr);

struct trace_caller {
	u64 return_vaddr;
	const struct function *function;
};

/* Fills up to @max of @window's callers, innermost first; returns how many. */
size_t trace_window_callers(struct trace *trace, const struct trace_window *window,
			    struct trace_caller *callers, size_t max);
