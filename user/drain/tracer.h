/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the recorder knows of a tracer: the thing that says what a thread did inside a window.
 * A tracer owns its events, its rings, its clock and the form in which its trace is saved.
 */
#pragma once

#include "marks.h"
#include "save/notes.h"
#include "stack_record.h"

struct kernel_names;
struct programs;
struct target;
struct traced_code;
struct tracefs;
struct unwinder;

/* Ties the time after a stretch to the sightings, which have a clock of their own. */
struct absence {
	u64 sighting_ns; /* of its start, or 0 if there is none */
	s64 offset_ns; /* from that clock to the tracer's */
	u32 tid;
	u32 stretch; /* the index of the one that it follows, in a window */
	u64 goroutine_id; /* if a goroutine is away, and not the thread */
};

/* The time that one thread spends on one CPU without a break, and what was traced meanwhile. */
struct stretch {
	u32 tid; /* 0 while no thread is traced */
	struct note_stretch note;
	byte_vec bytes; /* only the tracer can read them */
	struct absence absence;
};

/* What a recording asks of its tracer. The pointers outlive the tracer's events. */
struct tracer_demands {
	const struct target *target;
	const struct tracefs *tracefs;
	struct traced_code *code;
	struct unwinder *unwinder;
	bool kernel;
	bool windows_use_tracepoints;
};

/* An implementation puts this at the start of its own structure. */
struct tracer {
	const struct tracer_ops *ops;

	/* configure() sets these. */
	char description[96]; /* for the summary */
	char fallback[256]; /* why a better way was not taken, or "" */
	const char *loss_hint; /* how to lose less */
	size_t marks_size, stacks_size; /* of each CPU's rings of those */
	size_t wakeup_size; /* so many bytes of marks wake the recorder */
	bool uses_monotonic_clock; /* and not perf's own */
	bool fails_after_suspend; /* its clock jumps then */
	bool needs_code; /* its trace can be read only with the code that ran, and not just names */
};

/* A tracer's part of one CPU. An implementation puts this at the start of its own structure. */
struct cpu_trace {
	struct tracer *tracer;
	int cpu;
	int poll_fd; /* can be read when its rings should be drained; or -1 */
	u64 backlog; /* the bytes that begin_round() will copy, if before_round() knows */

	/* What the marks have told in this round, for end_round() to mend. */
	bool stalled; /* the gate would not open */
	bool unpaused; /* the gate would not close */
	bool lost_marks;
};

/* Those that return an int give 0 or -errno, and report all errors but -ENOMEM. */
struct tracer_ops {
	/* Fills in the tracer's part of @settings, before the BPF programs are loaded. */
	int (*configure)(struct tracer *tracer, const struct tracer_demands *demands,
			 struct settings *settings);
	void (*free)(struct tracer *tracer);

	/* An offline CPU gives -ENODEV, silently. */
	int (*open_cpu)(struct tracer *tracer, struct programs *programs, int cpu,
			struct cpu_trace **out);
	void (*close_cpu)(struct cpu_trace *trace);
	/* The clock of the marks. Like describe(), it works once a CPU has been opened. */
	u64 (*now_ns)(const struct tracer *tracer);

	/*
	 * A round of draining calls: before_round(); now_ns(); begin_round(); end_stretch() for
	 * each mark from before that time; end_round(). The last two add what was traced up to
	 * @time_ns to @stretch, and flag what it lacks. A tracer with no ring of its own leaves the
	 * next three fields NULL, and gets its samples through take_stack(). The begin_round() of
	 * several CPUs may run at once.
	 */
	void (*before_round)(struct cpu_trace *trace);
	int (*begin_round)(struct cpu_trace *trace, bool has_marks);
	int (*end_stretch)(struct cpu_trace *trace, struct stretch *stretch, u64 time_ns);
	int (*end_round)(struct cpu_trace *trace, struct stretch *stretch, u64 time_ns);
	int (*take_stack)(struct cpu_trace *trace, struct stretch *stretch,
			  const struct stack_record *record);

	/*
	 * For looking back. recall() fills a past stretch from what the CPU's ring still holds.
	 * last_ran() finds when in that stretch traced code last ran, or leaves *@time_ns alone.
	 * end_recall() follows any number of those two. All are NULL if past stretches hold their
	 * trace already.
	 */
	int (*recall)(struct cpu_trace *trace, struct stretch *stretch);
	int (*last_ran)(struct cpu_trace *trace, const struct note_stretch *stretch, bool user_only,
			u64 *time_ns);
	void (*end_recall)(struct cpu_trace *trace);

	void (*describe)(const struct tracer *tracer, struct capture_origin *origin);
	/* Writes the trace of @window, and the code that it needs. Returns the trace's size. */
	s64 (*save)(struct tracer *tracer, struct notes *notes, struct kept_window *window);
};

static inline void tracer_free(struct tracer *tracer)
{
	tracer->ops->free(tracer);
}
DEFINE_AUTO(tracer_free)

static inline u64 tracer_now_ns(const struct tracer *tracer)
{
	return tracer->ops->now_ns(tracer);
}
