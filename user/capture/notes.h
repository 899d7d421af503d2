/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes what a capture holds: notes for ptsnap, and beside them the records that perf needs. */
#pragma once

#include "capture/tracer.h"
#include "perfdata/capture_format.h"

struct notes;

/* A window, ready to be written. `bytes` holds its stretches' trace, one after another. */
struct kept_window {
	struct note_window note; /* but for its number and name_size */
	const char *name;
	const u64 *callers;
	const struct note_value *values;
	const struct note_stretch *stretches;
	size_t stretches_len;
	const u8 *bytes;
};

/* Takes over @fd. @tracer must outlive the notes. Errors stick, and a flush returns them. */
int notes_new(int fd, bool piped, const struct tracer *tracer, bool kernel, const char *gate,
	      struct notes **out);
void notes_free(struct notes *notes);

/* Declares an image, and returns its id. */
u32 notes_image(struct notes *notes, u32 pid, struct note_image image, const char *name);
void notes_image_bytes(struct notes *notes, u32 id, u64 offset, const void *bytes, size_t size);
/* Declares an image and gives all its bytes. */
u32 notes_whole_image(struct notes *notes, u32 pid, enum saved_image_kind kind, const char *name,
		      const void *bytes, size_t size);
void notes_probe(struct notes *notes, u32 image, u64 offset);
void notes_mapping(struct notes *notes, struct note_mapping mapping);
/* Tells perf of @mapping. */
void notes_perf_mapping(struct notes *notes, struct note_mapping mapping, const char *name);
int notes_window(struct notes *notes, const struct kept_window *window);

u64 notes_file_size(const struct notes *notes);
/* Adds @counts and puts everything in the file. Final counts complete it. */
int notes_flush(struct notes *notes, struct note_counts counts);
