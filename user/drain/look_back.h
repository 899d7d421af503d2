/* SPDX-License-Identifier: GPL-2.0-only */
/* Remembers where each thread has run, to fill a look-back window once its trigger has fired. */
#pragma once

#include "drain/lane.h"
#include "drain/windows.h"

/* The longest time from a thread's last own instruction to a trigger that is passed over. */
#define LOOK_BACK_DELIVERY_NS 1000000000ULL

/* Set `lanes`, and zero the rest. */
struct look_back {
	const lane_vec *lanes;
	struct table by_tid; /* each thread's past stretches */
	u64 armed_ns; /* since when the trace has run without a freeze */
	bool has_frozen;
};

/* Copies @stretch. Those of one thread must come in order of time. */
int look_back_remember(struct look_back *look_back, const struct stretch *stretch);
/*
 * Adds to @window the stretches from @before_ns before its trigger up to @end_ns. Gives its start,
 * which is no earlier than the trace's. A trap or the delivery of a signal may take longer than
 * @before_ns, so that counts from the thread's last own instruction before @trigger_ns.
 */
int look_back_fill(struct look_back *look_back, struct windows *windows, struct open_window *window,
		   u64 before_ns, u64 trigger_ns, u64 end_ns, u64 *start_ns);
/* Forgets the stretches that ended before @time_ns. */
void look_back_forget(struct look_back *look_back, u64 time_ns);
void look_back_fini(struct look_back *look_back);
