// SPDX-License-Identifier: GPL-2.0-only
/* Merges the CPUs' rings of marks. */
#include "drain/drain.h"

#include <pthread.h>

/* Copying this much takes several times as long as starting a thread. */
#define BACKLOG_FOR_THREAD (1 << 20)
#define COPIERS_MAX 64

static u64 next_time(const struct lane *lane)
{
	return ring_next_time(lane->marks);
}

/* Reads from the lane whose next record is the oldest, for as long as that is so. */
static int take_oldest(struct drain *drain, u64 limit_ns, bool *done)
{
	struct lane *oldest = NULL;
	u64 time_ns = limit_ns, rival_ns = limit_ns - 1;
	int err = 0;

	vec_for_each(lane, &drain->active) {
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

static void *begin_in_thread(void *lane)
{
	return lane_begin_round(lane) ? lane : NULL;
}

/* Each lane with much to copy, but for one, gets a thread. Lists the lanes that have marks. */
static int begin_round(struct drain *drain, u64 now_ns)
{
	pthread_t copiers[COPIERS_MAX];
	struct lane *ours = NULL;
	size_t len = 0;
	int err = 0;

	vec_for_each(lane, &drain->lanes) {
		bool is_large = *lane && (*lane)->trace->backlog >= BACKLOG_FOR_THREAD;

		if (is_large && !ours)
			ours = *lane;
		else if (is_large && len < COPIERS_MAX &&
			 !pthread_create(&copiers[len], NULL, begin_in_thread, *lane))
			len++;
		else if (*lane)
			err = err ?: lane_begin_round(*lane);
	}
	if (ours)
		err = err ?: lane_begin_round(ours);
	for (void *failed; len--;)
		if (!pthread_join(copiers[len], &failed) && failed)
			err = -ENOMEM;

	drain->active.len = 0;
	vec_for_each(lane, &drain->lanes)
		if (*lane && next_time(*lane) < now_ns)
			err = err ?: vec_push(&drain->active, *lane);
	return err;
}

void drain_fini(struct drain *drain)
{
	vec_fini(&drain->lanes);
	vec_fini(&drain->active);
}

/*
 * The time is taken before the rings' heads. So if a record from before it is seen, all that led
 * to that record, on any CPU, is seen too.
 */
int drain_round(struct drain *drain)
{
	bool done = false;

	vec_for_each(lane, &drain->lanes)
		if (*lane)
			lane_before_round(*lane);

	u64 now_ns = tracer_now_ns(drain->tracer);
	int err = begin_round(drain, now_ns);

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
