/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes what a capture holds: notes for ptsnap, and beside them the records that perf needs. */
#pragma once

#include "base/vec.h"
#include "buckets.h"
#include "perfdata/note.h"
#include "perfdata/values.h"

struct notes;

#define AUXTRACE_FIELDS_MAX 32

/* What a capture says of the tracer that made it. */
struct capture_origin {
	struct note_start start; /* but for the version, the sizes and the host */
	struct perf_event_attr attr; /* its type and config, and what its samples add */
	u32 auxtrace_type; /* 0 if there are no AUXTRACE records */
	u32 auxtrace_fields_len;
	u64 auxtrace_fields[AUXTRACE_FIELDS_MAX];
	char cpuid[64]; /* in perf's form */
};

/* A window, ready to be written. `bytes` holds its stretches' trace, one after another. */
struct kept_window {
	struct note_window note; /* but for its number and its sizes */
	u32 index; /* among the script's windows */
	const char *name;
	const u64 *callers;
	struct values values;
	struct note_stretch *stretches;
	size_t stretches_len;
	const u8 *bytes;
	bool has_gaps; /* as its tracer finds while saving it */
};

struct kept_sample {
	u64 time_ns;
	u32 cpu, period_ns;
	struct note_sample note;
	const u64 *chain; /* in perf's form */
	size_t chain_len;
};

/* Takes over @fd. Errors stick, and a flush returns them. */
int notes_new(int fd, bool piped, const struct capture_origin *origin, u64 time_ns,
	      struct notes **out);
void notes_free(struct notes *notes);
/* Leaves the file as it is, and starts another like it, in @fd. The ids of images go on rising. */
int notes_restart(struct notes *notes, int fd);
/* Gives the time of the notes that follow. */
void notes_set_time(struct notes *notes, u64 time_ns);

/* Declares an image, and returns its id. */
u32 notes_image(struct notes *notes, u32 pid, struct note_image image, const char *name);
void notes_image_bytes(struct notes *notes, u32 id, u64 offset, const void *bytes, size_t size);
/* Declares an image and gives all its bytes. */
u32 notes_whole_image(struct notes *notes, u32 pid, enum saved_image_kind kind, const char *name,
		      const void *bytes, size_t size);
void notes_symbol(struct notes *notes, struct note_symbol symbol, const char *name);
void notes_landing(struct notes *notes, struct note_landing landing);
void notes_probe(struct notes *notes, u32 image, u64 offset);
void notes_mapping(struct notes *notes, struct note_mapping mapping);
/* Tells perf of @mapping. */
void notes_perf_mapping(struct notes *notes, struct note_mapping mapping, const char *name);
/* Tells perf the name of @window's thread. It comes before the window's trace. */
int notes_thread(struct notes *notes, const struct note_window *window);
/* Writes an AUXTRACE record of that thread. @reference is a TSC value from after the trace. */
void notes_aux_trace(struct notes *notes, const struct note_window *window, u64 reference,
		     const void *bytes, size_t size);
void notes_sample(struct notes *notes, const struct note_window *window,
		  const struct kept_sample *sample);
/* Returns its number. */
u64 notes_window(struct notes *notes, const struct kept_window *window);
/* Writes one of the calls of the next window, which is a request. */
void notes_call(struct notes *notes, const struct kept_window *call);
void notes_watched(struct notes *notes, struct note_watched call, struct values values);
void notes_stack(struct notes *notes, struct note_stack stack, const u64 *chain);
/* Follows the stacks of its story. Returns the number by which stretches name it. */
u32 notes_waker(struct notes *notes, const struct note_waker *waker, const u64 *callers,
		const struct note_stretch *stretches, size_t stretches_len);

void notes_durations(struct notes *notes, const char *name, const struct histogram *durations);

/* Copies a record of an earlier file, which is no AUXTRACE record. */
void notes_copy(struct notes *notes, const struct perf_record *record);
/* The same for that of a window or a call, whose @note points into it, under its new number. */
void notes_copy_window(struct notes *notes, const struct perf_record *record,
		       const struct note *note);

u64 notes_file_size(const struct notes *notes);
/* Adds @counts and puts everything in the file. Final counts complete it. */
int notes_flush(struct notes *notes, struct note_counts counts);
