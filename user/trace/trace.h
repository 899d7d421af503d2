/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A trace in memory, whatever file it came from: see load/load.h. Any thread may read it. Times are
 * those of perf's clock, and 0 in a timeless trace.
 */
#pragma once

#include "base/arena.h"
#include "base/histogram.h"
#include "code/decoder.h"
#include "etm/unit.h"
#include "perfdata/capture_format.h"
#include "perfdata/input.h"
#include "perfdata/values.h"
#include "pt/config.h"
#include "threads/threads.h"

struct script;

enum trace_format { TRACE_INTEL_PT, TRACE_CORESIGHT, TRACE_SAMPLES };

/* An unbroken run of one CoreSight trace unit's packets, whichever threads they are of. */
struct trace_output {
	const struct etm_unit *unit;
	const u8 *bytes;
	size_t size;
};

/* The output of one ring: a CPU's, or a thread's. */
struct trace_stream {
	s32 cpu; /* -1 for a thread's ring or a bare trace */
	const struct trace_thread *thread; /* NULL for a CPU's ring */
	span_vec spans; /* none is empty */
	u64 size;
	bool lost_at_end;
	thread_event_vec *events; /* of its CPU, and not empty; NULL if `thread` is set */
	struct code_source code; /* of whichever thread runs */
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
	const struct trace_waker *waker; /* of the time off CPU after it, or NULL */
};

struct trace_watched {
	struct note_watched note; /* within its window, and within the call that it is inside */
	struct values values;
};

/* A window of a capture. Its strings end with a NUL. */
struct trace_window {
	struct note_window note;
	const char *name;
	const struct trace_thread *thread;
	const struct trace_stretch *stretches;
	size_t stretches_len;
	u64 bytes; /* of its trace or its samples in the file, or those of its calls */
	struct values values;
	const struct trace_watched *watched;
	size_t watched_len;
	const u8 *callers; /* private: use trace_window_callers() */
	bool callers_are_unwound; /* a capture of version 1 followed frame pointers instead */
	bool is_call; /* of a request */
	const struct trace_window *calls; /* of a request, in order of time */
	size_t calls_len;
};

/* What ended a wait. */
struct trace_waker {
	struct note_waker note;
	/* What it did meanwhile, as a sampled window. Without stretches or callers, no thread. */
	struct trace_window story;
	u32 depth; /* of the longest chain of wakers that it starts */
};

/* The windows that hold @window's trace: its calls, or itself. */
static inline const struct trace_window *window_parts(const struct trace_window *window,
						      size_t *len)
{
	*len = window->note.start == START_REQUEST ? window->calls_len : 1;
	return window->note.start == START_REQUEST ? window->calls : window;
}

/* The durations of all windows of one name, kept or not. */
struct trace_durations {
	const char *name;
	struct histogram histogram;
};

struct trace {
	struct perf_input *file;
	enum trace_format format;
	const struct decoder_ops *decoder; /* NULL for TRACE_SAMPLES */
	struct pt_config pt; /* of TRACE_INTEL_PT */
	u32 period_ns; /* of TRACE_SAMPLES */
	bool capture; /* ptsnap recorded it: it has windows and no streams */
	bool kernel; /* the kernel is traced */
	bool timeless; /* the trace has no times that can be set beside the sideband's */
	bool emulated; /* the machine's CPU was emulated */
	bool cut; /* the file ends early */
	char gate[20]; /* "" unless a capture with PT */
	char host[72]; /* "" unless a capture that names it */
	VEC(struct trace_durations) durations;
	struct note_counts counts; /* of a capture; opened = kept + discarded + lost even if cut */
	u64 trace_bytes;
	u64 resolution_ns; /* shorter times are estimates; 0 if there are no times at all */
	u64 lost_records; /* of sideband, by the kernel's count */
	VEC(struct trace_stream) streams;
	VEC(struct trace_output) outputs; /* of a CoreSight trace; its streams are cut from them */
	VEC(struct trace_window) windows; /* in the order of the file; see struct trace_options */
	struct threads threads;
	struct spaces spaces;
	struct arena memory;
};

/* What is done to each tree before anything sees it. A zeroed one leaves it as it is. */
struct shape {
	const char *focus; /* only the calls of this function, or of those of this pattern */
	const char *const *hidden; /* patterns of functions that count as part of their callers */
	size_t hidden_len;
	bool inlines; /* inlined functions get nodes */
	const struct function *inlines_of; /* only those in this one do; or NULL */
	bool never_inlines; /* and no report may choose such a function */
	bool marks_samples; /* each sample ends in a NODE_PLACE */
	/* With these two, only the durations of nodes mean anything, and not their times. */
	bool drops_probes; /* our own time goes to the tree's probe_ns */
	bool counts_instructions; /* each counts as a nanosecond */
};

/* Whether @shape has nodes for what was inlined in the real @function. */
static inline bool shape_opens(const struct shape *shape, const struct function *function)
{
	return shape->inlines || shape->inlines_of == function;
}

/* The part of a trace that a command is about. A zeroed one selects everything. */
struct selection {
	u64 first_window, last_window; /* numbers, inclusive; 0 for no bound */
	u64 from_ns, to_ns; /* 0 for no bound. A window that overlaps the range is taken whole. */
	bool is_wall_clock; /* from_ns and to_ns are on it; only windows have such times */
	u32 tid; /* if has_tid */
	bool has_tid;
	const struct script *where; /* a query, or NULL */
	bool by_instructions; /* windows are ranked by those, and not by their durations */
	struct shape shape;
	/*
	 * The trees will only be added up. Windows too short for several samples then pool their
	 * time on the CPU, which each sample has an equal share of; their own durations are not
	 * kept.
	 */
	bool adds_up;
	bool condenses; /* a huge window may lose the order of its calls; see `repeats` in tree.h */
	unsigned int jobs; /* threads to decode it with; 0 for one on each CPU */
	/* Optional. Called now and then with the trace bytes done, and selected in all. */
	void (*progress)(void *context, u64 done, u64 total);
	void *progress_context;
};

/* For loaders. The first two return memory that lasts as long as the trace, or NULL. */

void *trace_allocate(struct trace *trace, size_t size);
/* The bytes of @part of @record, which are copied only if they were unpacked. */
const u8 *trace_keep(struct trace *trace, const struct perf_record *record, struct reader part);
/* Works out the rest, once the streams and windows are there. */
void trace_complete(struct trace *trace);
void trace_fini(struct trace *trace);

static inline bool trace_is_sampled(const struct trace *trace)
{
	return trace->format == TRACE_SAMPLES;
}

/* Says that @size more bytes of trace have been read, so that memory can be given back. */
static inline void trace_release(const struct trace *trace, size_t size)
{
	perf_input_release(trace->file, size);
}

/* The thread whose trace @stream holds at @time_ns. Lowers *@until_ns to when that may change. */
static inline const struct trace_thread *stream_thread_at(const struct trace_stream *stream,
							  u64 time_ns, u64 *until_ns)
{
	return stream->thread ?: thread_on_cpu(stream->events, time_ns, until_ns);
}

struct trace_caller {
	u64 return_vaddr;
	const struct function *function;
};

/* The first window of this @number or a higher one, or NULL. */
const struct trace_window *trace_window_from(const struct trace *trace, u64 number);
/* That of the file with the function or the probe that opened @window, in hex; or "". */
const char *trace_window_build_id(const struct trace_window *window,
				  char text[2 * BUILD_ID_MAX + 1]);

/* Fills up to @max of @window's callers, innermost first; returns how many. */
size_t trace_window_callers(const struct trace_window *window, struct trace_caller *callers,
			    size_t max);
