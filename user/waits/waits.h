/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds out who ended each wait of a kept window, and what they did meanwhile. */
#pragma once

#include "drain/lane.h"
#include "drain/windows.h"
#include "waits/history.h"
#include "waits/origins.h"

/* The owner sets the first five, and zeroes the rest. Functions return 0 or -ENOMEM. */
struct waits {
	const lane_vec *lanes;
	const struct tracer *tracer;
	struct unwinder *unwinder;
	struct traced_code *code;
	struct origins origins;

	struct history history;
	bool is_busy; /* a ring is filling fast */
	u64 lost; /* by BPF, as of the last reading */
	u64 read_ns; /* the time of that, on the sightings' clock */
	u64 untold; /* stories that the history no longer had */
	VEC(struct reading_head) heads;
	struct table callers; /* by thread, from its STACK_WAKING until its wake */
};

/* intake.c: takes the sightings so far, and passes over those from before @from_ns. */
int waits_read(struct waits *waits, u64 from_ns);
/* Drops what happened before @time_ns. */
void waits_forget(struct waits *waits, u64 time_ns);
void waits_fini(struct waits *waits);

/* stories.c: writes the wakers of @window, and has the stretches of @kept name them. */
int waits_save(struct waits *waits, const struct open_window *window, struct kept_window *kept,
	       struct notes *notes);
