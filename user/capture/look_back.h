/* SPDX-License-Identifier: GPL-2.0-only */
/* Fills a look-back window from the rings that its trigger has frozen. */
#pragma once

#include "capture/lane.h"

typedef VEC(struct lane *) lane_vec;

/* The part of a thread's past that is wanted. */
struct look_back {
	u32 tid;
	u64 start_ns, end_ns;
	bool cut_short; /* it would start earlier, but an earlier trigger had frozen the trace */
};

/* The longest time from a thread's last traced instruction to a signal that is passed over. */
#define LOOK_BACK_DELIVERY_NS 1000000000ULL

/*
 * Finds when in @wanted the thread last ran traced code; if it did not, leaves *@time_ns alone.
 * look_back_collect() must follow.
 */
int look_back_last_ran(const lane_vec *lanes, struct look_back wanted, u64 *time_ns);
/* Adds the thread's stretches to its open window. Lanes that are NULL are passed over. */
int look_back_collect(const lane_vec *lanes, struct windows *windows, struct look_back wanted);
/* Forgets the stretches that ended before @time_ns. */
void look_back_forget(struct lane *lane, u64 time_ns);
