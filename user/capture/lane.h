/* SPDX-License-Identifier: GPL-2.0-only */
/* One CPU's trace, divided into the stretches of the threads that were traced there. */
#pragma once

#include "capture/events.h"
#include "capture/windows.h"

enum lane_mode {
	LANE_BY_MARKS, /* the gate publishes each stretch's bytes between its two marks */
	LANE_BY_TIME, /* the trace is continuous, and is cut at the marks' times */
	LANE_LOOKING_BACK, /* the ring overwrites itself, and is read only after a trigger */
};

struct past_stretch {
	u32 tid;
	struct note_stretch stretch;
};

struct lane {
	struct cpu_events *events;
	enum lane_mode mode;
	struct windows *windows;
	u64 data_tail, data_head, aux_tail, aux_head;
	u64 data_scanned; /* the AUX records before this position have been fed to the cutter */
	u32 tid; /* that is being traced, or 0 */
	struct note_stretch stretch;
	byte_vec bytes;
	struct pt_cutter *cutter;
	VEC(struct past_stretch) history; /* when looking back */
	bool lost_records; /* in this round */
	bool needs_enable, needs_sync;
};

/* Takes over @events. */
int lane_new(struct cpu_events *events, struct windows *windows, struct lane **out);
void lane_free(struct lane *lane);
DEFINE_AUTO(lane_free)

/*
 * A round of reading goes: lane_publish(), take the time, lane_begin(), the records up to that
 * time, lane_end(). A continuous trace is flushed in lane_begin(), so it reaches past that time.
 */
void lane_publish(struct lane *lane);
int lane_begin(struct lane *lane);
int lane_take_aux(struct lane *lane, const struct record_aux *record);
/* Ends the current stretch, and starts the one that @mark announces. */
int lane_take_mark(struct lane *lane, const struct mark *mark, u64 time_ns);
/* Records were lost, so nothing more is known of the current stretch. */
int lane_take_loss(struct lane *lane, u64 time_ns);
/* Frees the rings' space, and restarts a trace that has stopped. */
int lane_end(struct lane *lane, u64 time_ns);

/* Fills in @stretch's size and losses, and leaves its trace in @bytes. */
int stretch_cut(struct note_stretch *stretch, struct pt_cutter *cutter, byte_vec *bytes);
