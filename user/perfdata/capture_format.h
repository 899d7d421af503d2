/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a capture holds beyond perf's own records: notes. A note is the raw data of a sample of the
 * capture's second event, whose sample type is IDENTIFIER | IP | TID | TIME | CPU | RAW. The raw
 * data starts at a 4-byte boundary and is padded, so copy structures out of it and trust the sizes
 * within them. docs/format.md describes the file.
 */
#pragma once

#include "base/base.h"

#define CAPTURE_MAGIC 0x6e737470 /* "ptsn" */
#define CAPTURE_VERSION 3

enum note_type {
	NOTE_START = 1,
	NOTE_IMAGE,
	NOTE_IMAGE_BYTES,
	NOTE_MAPPING,
	NOTE_PROBE,
	NOTE_WINDOW,
	NOTE_STRETCHES,
	NOTE_COUNTS,
	NOTE_SYMBOL,
	NOTE_LANDING,
	NOTE_CALL,
	NOTE_WAKER,
	NOTE_STACK,
	NOTE_DURATIONS,
	NOTE_WATCHED,
	NOTE_INDEX,
	NOTE_INDEX_END,
};

/* Whether such a note is a window, or a part of the next one. */
static inline bool note_is_of_window(enum note_type type)
{
	return type == NOTE_WINDOW || type == NOTE_CALL || type == NOTE_STRETCHES ||
	       type == NOTE_WAKER || type == NOTE_STACK || type == NOTE_WATCHED;
}

/* Starts every note. Readers skip the types that they do not know. */
struct note_header {
	u32 magic;
	u16 type;
	u16 size; /* of what follows this header */
};

/*
 * The sizes of the structures that have something after them in their note. With these, any
 * structure can grow at its end: a reader passes over the fields that it does not know, and takes
 * those that an older file lacks as 0. A size of 0 stands for that of version 1.
 */
struct note_sizes {
	u16 image, image_bytes, window, value, stretch, symbol;
};

#define NOTE_SIZES                                                                        \
	((struct note_sizes){ sizeof(struct note_image), sizeof(struct note_image_bytes), \
			      sizeof(struct note_window), sizeof(struct note_value),      \
			      sizeof(struct note_stretch), sizeof(struct note_symbol) })

/* The first note. */
struct note_start {
	u32 version;
	u8 kernel; /* the kernel is traced too */
	u8 emulated; /* the machine's CPU was emulated */
	u8 cpu_model, cpu_stepping; /* the family is 6 unless cpu_family says otherwise */
	u32 cpu_family;
	char gate[20];
	struct note_sizes sizes;
	u32 period_ns; /* between samples; 0 if the tracer is PT */
	u16 waker_size, stack_size, watched_size; /* as those in `sizes` */
	u16 unused;
	u64 series; /* the same in all files that one `--rotate` may delete; or 0 */
	char host[72];
};

enum saved_image_kind {
	SAVED_ELF, /* version 1: an ELF file's code, symbols and unwind tables, at their offsets */
	SAVED_MEMORY, /* bare code: anonymous memory or kernel text */
	SAVED_KALLSYMS, /* the text of /proc/kallsyms */
	SAVED_PERF_MAP, /* the text of the perf map file of the sample's process */
	SAVED_FUNCTIONS, /* an ELF file's headers, and with PT the code of each NOTE_SYMBOL */
	SAVED_COMPILED, /* one function of a jitdump file, which has the image's name */
	SAVED_KERNEL_BUILD, /* the address of _stext, and then the kernel's build id */
};

/* The name of the image of the page in which the kernel steps through probed instructions. */
#define PROBE_PAGE_NAME "[uprobes]"

/* Declares a sparse image. Bytes that no NOTE_IMAGE_BYTES gives are zero. */
struct note_image {
	u32 id; /* not 0, and above those of the earlier ones */
	u32 kind;
	u64 size;
	u32 symbols_for; /* the earlier image whose separate debug file this is, or 0 */
	u32 name_size; /* the name follows, with its NUL */
	u64 identity; /* unless 0, images that share it are parts of one file */
};

/* The bytes follow. All of an image's come before the first window that needs them. */
struct note_image_bytes {
	u32 id;
	u32 size;
	u64 offset;
};

/* One function of an ELF image. If an image has any, they replace those in its own tables. */
struct note_symbol {
	u32 image;
	u32 flags; /* SYMBOL_ bits, from symbols/image.h */
	u64 vaddr, size; /* in the image's own addresses */
	u32 unit; /* the same for the local functions of one source file, or 0 */
	u32 name_size; /* the name follows, with its NUL */
};

/* An exception from the call that returns to return_vaddr lands at pad_vaddr. */
struct note_landing {
	u32 image;
	u32 unused;
	u64 return_vaddr, pad_vaddr; /* in the image's own addresses */
};

#define NOTE_KERNEL_PID 0xffffffff

/*
 * From time_ns on, this range of a process holds this image. Readers of a capture take user code
 * from these notes alone; the MMAP2 records beside them are for perf.
 */
struct note_mapping {
	u32 pid;
	u32 image; /* 0: the code could not be saved */
	u64 time_ns;
	u64 vaddr, size, offset;
};

/* A uprobe sits at this offset of an image. The image holds the original instruction. */
struct note_probe {
	u32 image;
	u32 unused;
	u64 offset;
};

/* How a window ended, in the order of the `end` field's values. */
enum window_end { END_RETURN, END_PROBE, END_UNWOUND, END_TIMEOUT, END_EXIT, END_DETACH };

enum window_start {
	START_USER_CALL, /* at the entry of a user function, which is the root of the tree */
	START_KERNEL_CALL, /* the same, in the kernel */
	START_USER_PROBE, /* at a uprobe, and the window may go on past the function's return */
	START_KERNEL_PROBE, /* the same, at a kprobe */
	START_ANYWHERE, /* a manual window; before version 3, also a START_EVENT */
	START_LOOK_BACK, /* mid-stack; the trigger is at trigger_ns */
	START_REQUEST, /* it has no stretches, and follows its calls */
	START_EVENT, /* at a tracepoint, a kretprobe or a signal */
};

#define WINDOW_HAS_RETVAL 1
#define WINDOW_DAMAGED 2 /* marks or sideband were lost while it was open: it counts one gap */
#define WINDOW_TIMED_OUT 4 /* END_TIMEOUT came before its close, so its duration is not known */
#define WINDOW_UNSURE_END 8 /* its call may have returned before end_ns, where no probe was */
#define WINDOW_AMBIGUOUS 16 /* it matched under only one reading of a value of unknown type */
#define WINDOW_UNVERIFIED 32 /* its generated code may have changed before it was saved */
#define WINDOW_PAST_RETURN 64 /* its trace has the return instruction, at which the window ends */
#define WINDOW_CUT 128 /* a call that was still under way when its request ended, elsewhere */

/*
 * Follows the window's AUXTRACE records and its NOTE_STRETCHES, and makes the window whole. Then
 * come callers_len addresses (u64), values_len struct note_value, the name with its NUL, and
 * values_size bytes as in values.h. Trace outside [start_ns, end_ns] is not part of the window. A
 * NOTE_CALL has the same form.
 */
struct note_window {
	u64 number; /* 1, 2, 3... in the order of the file */
	u32 pid, tid;
	u64 start_ns, end_ns, trigger_ns;
	u64 probe_vaddr; /* the place of the uprobe or kprobe that opened it, else 0 */
	u64 args[6], retval;
	char comm[16];
	u8 start, end, flags, args_len;
	u8 callers_len; /* return addresses, innermost first. Version 1 followed frame pointers */
	u8 values_len; /* 0 in a capture that has values_size */
	u16 name_size;
	u64 traced_ns; /* if not 0, the trace stopped so long after start_ns, at the timeout */
	u64 call_ns; /* the duration of the call from whose end it looks back, or 0 */
	/*
	 * A uprobe may stand for a place a few instructions away. Those run straight on, and are
	 * part of the window, although no trace has them.
	 */
	u32 lead_size; /* the opening probe is so far after probe_vaddr */
	s32 tail_distance; /* from exit_vaddr to the next instruction on the way to the return */
	u64 exit_vaddr; /* of a closing probe before the return, or 0 */
	u64 unix_ns; /* start_ns on the wall clock, or 0 */
	u64 replaces; /* the number of an earlier window that no longer counts as kept, or 0 */
	u64 counted_ns; /* its duration as NOTE_DURATIONS has it, without the time of its marks */
	u8 is_typical; /* it was kept for being of about median duration */
	u8 unused;
	u16 values_size;
	u32 unwatched; /* calls past WATCHED_MAX, or the memory; none is watched after them */
};

/* The address of the opening probe, in whose trap the trace starts. */
static inline u64 note_window_trap_vaddr(const struct note_window *note)
{
	return note->probe_vaddr + note->lead_size;
}

static inline u64 note_window_trace_end_ns(const struct note_window *note)
{
	return note->traced_ns ?
		       note->start_ns + MIN(note->traced_ns, note->end_ns - note->start_ns) :
		       note->end_ns;
}

/* The value of a `note` clause, in captures that have no values_size. */
struct note_value {
	char name[32];
	char text[64];
};

#define WATCHED_MAX 10000 /* in one window */

/*
 * A call of a watched function, in the next window or call of a request. They are in the order in
 * which they began. values_size bytes follow, as in values.h.
 */
struct note_watched {
	u64 start_ns, end_ns;
	u64 vaddr; /* within its function */
	u64 args[6], retval;
	u32 depth; /* how many watched calls it is inside */
	u16 values_size;
	u8 end; /* END_RETURN, END_UNWOUND; or END_DETACH if the window ended first */
	u8 is_unsure; /* no probe saw it end: end_ns is only an upper bound */
};

#define STRETCH_LOST_BEFORE 1 /* trace is missing before these bytes */
#define STRETCH_LOST_AFTER 2
#define STRETCH_LEFT_CPU 4 /* the thread is off CPU from end_ns to the next stretch */
#define STRETCH_PREEMPTED 8 /* ... although it could have run on */
#define STRETCH_PARKED 16 /* ... or rather its goroutine or fiber, and the thread went on */

/*
 * NOTE_STRETCHES holds an array of these. A stretch is the part of a window spent on one CPU
 * without a break. With PT, each that has bytes has one AUXTRACE record, in order, that starts at a
 * PSB. With samples, each has `size` samples of the first event, in order.
 */
struct note_stretch {
	u64 start_ns, end_ns;
	u64 size; /* in bytes, without the record's padding; or in samples */
	u32 cpu;
	int16_t syscall; /* that the thread left the CPU in, or -1 */
	u16 flags;
	u64 probe_vaddr; /* of the uprobe that saw its goroutine or fiber resume, or 0 */
	u32 waker; /* of the wait after it: 1 for the window's first NOTE_WAKER; or 0 */
	u32 unused;
};

#define WAKER_DEPTH_MAX 4

enum waker_kind {
	WAKER_THREAD,
	WAKER_TIMER,
	WAKER_INTERRUPT, /* of some other kind than the next two */
	WAKER_DISK,
	WAKER_NETWORK,
	WAKER_PREEMPTOR, /* nothing was waited for, and this thread had the CPU for the most part */
	WAKER_KINDS,
};

/*
 * What ended a wait. The NOTE_STACK and NOTE_STRETCHES just before it are its story: what it did
 * during the wait. Those stretches may name earlier wakers. callers_len return addresses follow.
 */
struct note_waker {
	u64 start_ns, woke_ns;
	u64 goroutine_id; /* or 0 */
	u32 pid, tid;
	char comm[16];
	u8 kind, callers_len;
	u8 unused[6];
};

/* In a sample's call chain, these stand in place of an address. */
#define FRAME_MISSING 1 /* the stack could not be followed here */
#define FRAME_SIGNAL 2 /* the frame inside this one is a signal's handler */

#define SAMPLE_OFF_CPU 1 /* not a tick: the stack with which the thread left the CPU */
#define SAMPLE_IN_SYSCALL 2
#define SAMPLE_IN_FAULT 4
#define SAMPLE_WATCHED 8 /* not a tick: the stack as the next watched call begins */
#define SAMPLE_IN_PROBE 16 /* in the trap of one of our uprobes */

/*
 * The raw data of a sample. Its call chain has an address within each frame's instruction, and
 * ends with the window's own call if that is a user function's.
 */
struct note_sample {
	int16_t syscall; /* or -1 */
	u16 flags;
};

/* A sample of a story. Its call chain follows, as in a sample of perf's. */
struct note_stack {
	u64 time_ns;
	struct note_sample sample;
	u32 chain_len;
};

/*
 * The durations so far of all windows of one name, kept or not. Then come buckets_len struct
 * note_bucket, and the name with its NUL.
 */
struct note_durations {
	u64 unknown; /* windows that timed out, or were given up */
	u32 buckets_len;
	u32 name_size;
};

struct note_bucket {
	u64 start_ns, count;
};

/* The counts so far. A file whose last such note is not final was cut. */
struct note_counts {
	u64 hits, opened, kept, discarded, lost;
	u32 final;
	u32 unused;
	u64 lost_stacks; /* samples, and the callers of windows */
	u64 nested; /* hits that opened no window, as one was open */
	u64 timed_out; /* windows, kept or not */
	u64 elapsed_ns, rested_ns; /* of the recording, and of the part in which probes rested */
	u64 probe_cost_ns; /* to the target; an estimate */
	u64 lost_sightings; /* so some waits lack their wakers, or wakers their stories */
	u64 lost_calls; /* of requests */
	u64 stray_joins, stray_closes; /* hits that found no window of theirs open */
	u64 superseded; /* requests that were still open when their key was opened again; lost */
};

/* Adds @times of each of @more to @counts. */
static inline void note_counts_add(struct note_counts *counts, const struct note_counts *more,
				   int times)
{
	u64 sums[sizeof(*counts) / sizeof(u64)], terms[ARRAY_SIZE(sums)];
	u32 final = counts->final;

	memcpy(sums, counts, sizeof(sums));
	memcpy(terms, more, sizeof(terms));
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		sums[i] += terms[i] * times;
	memcpy(counts, sums, sizeof(sums));
	counts->final = final;
	counts->unused = 0;
}

/* The share of the time in which a call would have opened a window. */
static inline double note_counts_watched(const struct note_counts *counts)
{
	return counts->rested_ns < counts->elapsed_ns ?
		       1 - (double)counts->rested_ns / counts->elapsed_ns :
		       !counts->rested_ns;
}

/* Whether its trace cannot show that it ended earlier, or in another way. */
static inline bool note_window_end_is_sure(const struct note_window *note)
{
	return note->start > START_KERNEL_CALL ||
	       (note->end == END_RETURN && !(note->flags & WINDOW_UNSURE_END) && !note->traced_ns);
}

/* NOTE_INDEX is a list of these: parts of the file that hold whole windows, and nothing else. */
struct note_run {
	u64 offset, size;
	u64 first_number, windows;
	u64 longest_ns, longest_sure_ns; /* of all its windows, and of those whose end is sure */
};

#define RUN_SIZE_MIN (16 << 10)

/* NOTE_INDEX_END, the last record of a file that has an index. */
struct note_index_end {
	u64 offset; /* of the first NOTE_INDEX */
	u64 crc; /* zlib's CRC-32 of all runs */
};

#define INDEX_END_RECORD_SIZE 80
