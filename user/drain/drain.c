// SPDX-License-Identifier: GPL-2.0-only
/* Merges the CPUs' rings of marks. */
#include "drain/drain.h"

static u64 next_time(const struct lane *lane)
{
	return lane ? ring_next_time(lane->marks) : UINT64_MAX;
}

/* Reads from the lane whose next record is the oldest, for as long as that is so. */
static int take_oldest(struct drain *drain, u64 limit_ns, bool *done)
{
	struct lane *oldest = NULL;
	u64 time_ns = limit_ns, rival_ns = limit_ns - 1;
	int err = 0;

	vec_for_each(lane, &drain->lanes) {
		u64 next_ns = next_time(*lane);

		rival_ns = MIN(rival_ns, MAX(next_ns, time_ns));
		if (next_ns < time_ns) {
			oldest = *lane;
			time_ns = next_ns;
		}
	}
	*done = !oldest;
	for (; oldest && !err && time_ns <= rival_ns; time_ns = next_time(oldest))
		err = lane_take_record(oldest, time_ns, drain->spare);
	return err;
}

/*
 * The time is taken before the rings' heads. So if a record from before it is seen, all that led
 * to that record, on any CPU, is seen too.
 */
int drain_round(struct drain *drain)
{
	bool done = false;
	int err = 0;

	vec_for_each(lane, &drain->lanes)
		if (*lane)
			lane_before_round(*lane);

	u64 now_ns = tracer_now_ns(drain->tracer);

	vec_for_each(lane, &drain->lanes)
		if (*lane)
			err = err ?: lane_begin_round(*lane);
	while (!err && !done)
		err = take_oldest(drain, now_ns, &done);
	drain->is_busy = false;
	vec_for_each(lane, &drain->lanes) {
		if (!*lane)
			continue;
		err = err ?: lane_end_round(*lane, now_ns);
		drain->is_busy |= (*lane)->is_busy;
	}
	drain->drained_ns = now_ns;
	return err;
}
