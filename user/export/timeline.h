/* SPDX-License-Identifier: GPL-2.0-only */
/* A stream of Perfetto's TrackEvent packets: tracks, and nested slices with arguments. */
#pragma once

#include "base/names.h"
#include "export/protobuf.h"
#include "report/labels.h"
#include "trace/trace.h"

/* Perfetto counts the depth of a slice in a byte, and drops the slices that do not fit. */
#define TIMELINE_LEVELS_MAX 255

/* The ids of each further host are raised by this, which is above any that Linux gives out. */
#define TIMELINE_HOST_STEP 10000000
#define TIMELINE_HOSTS_MAX (INT32_MAX / TIMELINE_HOST_STEP)

/* Set `out` and zero the rest. Failures stick, and timeline_error() returns them. */
struct timeline {
	struct writer *out;
	u64 shift_ns; /* is added to the times that follow */
	const struct name *host; /* of the threads that follow; NULL if there is only one capture */
	struct protobuf packet;
	size_t packet_begun, event_begun;
	bool started;
	u32 interned; /* the labels up to this id have been sent */
	u64 tracks; /* how many there are */
	u64 track; /* that slices go to */
	struct table processes, threads;
};

/*
 * Sends the slices that follow to a track of @tree's thread that is free for the time of @tree:
 * windows may overlap, but the slices of a track may not. Returns 0 or -ENOMEM.
 */
int timeline_choose_track(struct timeline *timeline, const struct tree *tree);

/* Either starts a slice. Its arguments follow, then timeline_commit(). */
void timeline_begin(struct timeline *timeline, u64 time_ns, const char *category,
		    const struct label *label);
void timeline_begin_named(struct timeline *timeline, u64 time_ns, const char *category,
			  const char *name);
void timeline_add_number(struct timeline *timeline, const char *name, u64 value);
void timeline_add_address(struct timeline *timeline, const char *name, u64 value);
void timeline_add_text(struct timeline *timeline, const char *name, const char *text);
/* Arrows join the slices that have one @id, in order of time, up to one that @ends it. */
void timeline_add_flow(struct timeline *timeline, u64 id, bool ends);
void timeline_commit(struct timeline *timeline);
/* Ends the innermost slice. */
void timeline_end(struct timeline *timeline, u64 time_ns);

int timeline_error(const struct timeline *timeline);
void timeline_fini(struct timeline *timeline);
