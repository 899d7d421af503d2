// SPDX-License-Identifier: GPL-2.0-only
/* Knows the few functions through which all timers, disks and networks end a wait. */
#include "waits/origins.h"

enum clue { CLUE_NONE = 1, CLUE_TIMER, CLUE_DISK, CLUE_NETWORK, CLUE_LOOPBACK, CLUE_INTERRUPT };

static enum clue clue_in(const char *name)
{
	static const struct {
		const char *prefix;
		enum clue clue;
	} known[] = {
		{ "hrtimer_wakeup", CLUE_TIMER },	    { "__hrtimer_run_queues", CLUE_TIMER },
		{ "hrtimer_interrupt", CLUE_TIMER },	    { "call_timer_fn", CLUE_TIMER },
		{ "run_timer_softirq", CLUE_TIMER },	    { "bio_endio", CLUE_DISK },
		{ "blk_update_request", CLUE_DISK },	    { "blk_mq_end_request", CLUE_DISK },
		{ "__blk_mq_end_request", CLUE_DISK },	    { "blk_complete_reqs", CLUE_DISK },
		{ "blk_done_softirq", CLUE_DISK },	    { "__napi_poll", CLUE_NETWORK },
		{ "net_rx_action", CLUE_NETWORK },	    { "net_tx_action", CLUE_NETWORK },
		{ "process_backlog", CLUE_LOOPBACK },	    { "asm_sysvec_", CLUE_INTERRUPT },
		{ "asm_common_interrupt", CLUE_INTERRUPT }, { "fred_extint", CLUE_INTERRUPT },
		{ "run_ksoftirqd", CLUE_INTERRUPT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!strncmp(name, known[i].prefix, strlen(known[i].prefix)))
			return known[i].clue;
	return CLUE_NONE;
}

static enum clue clue_at(struct origins *origins, u64 vaddr)
{
	uintptr_t clue = (uintptr_t)table_get(&origins->clues, vaddr);

	if (!clue) {
		clue = clue_in(programs_name_kernel_code(origins->programs, vaddr - 1));
		/* If there is no room, it is only looked up again. */
		table_put(&origins->clues, vaddr, (void *)clue);
	}
	return clue;
}

enum waker_kind origin_of(struct origins *origins, const struct sighting *wake)
{
	const u64 *frames = (const u64 *)(wake + 1);
	enum clue first = CLUE_NONE, clue = CLUE_NONE;

	for (size_t i = 0; i < wake->kernel_len && clue != CLUE_INTERRUPT; i++) {
		clue = clue_at(origins, frames[i]);
		first = first == CLUE_NONE ? clue : first;
	}
	switch (first) {
	case CLUE_TIMER:
		return WAKER_TIMER;
	case CLUE_DISK:
		return WAKER_DISK;
	case CLUE_NETWORK:
		return WAKER_NETWORK;
	case CLUE_LOOPBACK:
		/* The thread that sends a packet to its own machine also delivers it. */
		return clue == CLUE_INTERRUPT ? WAKER_NETWORK : WAKER_THREAD;
	default:
		return first == CLUE_INTERRUPT || (wake->flags & SIGHTING_IN_INTERRUPT) ?
			       WAKER_INTERRUPT :
			       WAKER_THREAD;
	}
}

void origins_fini(struct origins *origins)
{
	table_fini(&origins->clues);
}
