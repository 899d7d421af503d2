/* SPDX-License-Identifier: GPL-2.0-only */
/* The notes of a capture: its code, its windows and its counts. */
#pragma once

#include "load/window_notes.h"
#include "perfdata/note.h"

/* A note that names a process, and waits for the sideband to say which one had that id. */
struct process_note {
	struct note_mapping mapping;
	struct object *names; /* in place of a mapping: more of its perf map, or of kallsyms */
};

/* Set `trace`, and zero the rest. */
struct capture {
	struct trace *trace;
	struct note_sizes sizes;
	struct table images, identities; /* of struct object */
	VEC(struct process_note) process_notes;
	bool code_changed;
	struct note_counts counts; /* the last on record */
	struct window_notes windows;
};

/* Takes in a note or, after the first, a sample or AUXTRACE record. Reports all but -ENOMEM. */
int capture_add(struct capture *capture, const struct perf_record *record,
		const struct perf_sample *sample);
/* Gives the windows added so far their threads and code, and settles the counts. */
int capture_apply(struct capture *capture);
void capture_fini(struct capture *capture);
