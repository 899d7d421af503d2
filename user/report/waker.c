// SPDX-License-Identifier: GPL-2.0-only
/* Names wakers. */
#include "report/waker.h"

#include <stdio.h>

const struct trace_waker *waker_of(const struct node *node)
{
	/* Go's poller makes a goroutine runnable in passing, where no probe is. */
	static const struct trace_waker poller = { .note.kind = WAKER_NETWORK };

	return node->waker ?: node->detail == PARKED_ON_NETWORK ? &poller : NULL;
}

u64 runnable_ns_of(const struct node *node)
{
	if (node->flags & NODE_PREEMPTED)
		return node->end_ns - node->start_ns;
	if (!node->waker)
		return RUNNABLE_UNKNOWN;
	return node->end_ns - MIN(MAX(node->waker->note.woke_ns, node->start_ns), node->end_ns);
}

const char *waker_name(char name[WAKER_NAME_SIZE], const struct note_waker *waker)
{
	static const char *const others[WAKER_KINDS] = { [WAKER_TIMER] = "a timer",
							 [WAKER_INTERRUPT] = "an interrupt",
							 [WAKER_DISK] = "the disk",
							 [WAKER_NETWORK] = "the network" };

	if (others[waker->kind])
		return others[waker->kind];
	if (waker->goroutine_id)
		snprintf(name, WAKER_NAME_SIZE, "goroutine %" PRIu64, waker->goroutine_id);
	else if (waker->tid)
		snprintf(name, WAKER_NAME_SIZE, "%s/%u", waker->comm, waker->tid);
	else
		snprintf(name, WAKER_NAME_SIZE, "%s", waker->comm);
	return name;
}

const char *waker_kind_name(const struct note_waker *waker)
{
	if (waker->kind == WAKER_THREAD || waker->kind == WAKER_PREEMPTOR)
		return "thread";
	return waker->kind == WAKER_TIMER ? "timer" : "interrupt";
}

const char *waker_device_name(const struct note_waker *waker)
{
	return waker->kind == WAKER_DISK ? "disk" : waker->kind == WAKER_NETWORK ? "network" : NULL;
}
