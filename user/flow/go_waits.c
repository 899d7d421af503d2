// SPDX-License-Identifier: GPL-2.0-only
/* Knows the runtime's functions through which a goroutine goes to sleep. */
#include "flow/go_waits.h"

#include "code/function.h"

/* They are the runtime's own, and so near the top. */
#define FRAMES_SEARCHED 8

static enum absence_cause cause_in(const char *name)
{
	static const struct {
		const char *prefix;
		enum absence_cause cause;
	} known[] = {
		{ "runtime.chanrecv", PARKED_ON_CHANNEL },
		{ "runtime.chansend", PARKED_ON_CHANNEL },
		{ "runtime.selectgo", PARKED_ON_CHANNEL },
		{ "sync.runtime_SemacquireMutex", PARKED_ON_MUTEX },
		{ "sync.runtime_SemacquireRWMutex", PARKED_ON_MUTEX },
		{ "internal/sync.runtime_SemacquireMutex", PARKED_ON_MUTEX },
		{ "sync.runtime_notifyListWait", PARKED_ON_CONDITION },
		{ "sync.runtime_Semacquire", PARKED_ON_SEMAPHORE },
		{ "internal/poll.runtime_Semacquire", PARKED_ON_SEMAPHORE },
		{ "runtime.netpollblock", PARKED_ON_NETWORK },
		{ "time.Sleep", PARKED_ASLEEP },
		{ "runtime.gc", PARKED_FOR_COLLECTOR },
		{ "runtime.GC", PARKED_FOR_COLLECTOR },
		{ "runtime.preemptPark", PARKED_FOR_COLLECTOR },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!strncmp(name, known[i].prefix, strlen(known[i].prefix)))
			return known[i].cause;
	return IS_PARKED;
}

enum absence_cause go_wait_cause(const struct frame *frames, size_t len)
{
	enum absence_cause cause = IS_PARKED;

	for (size_t i = len, left = FRAMES_SEARCHED; cause == IS_PARKED && left && i--;) {
		const struct function *function =
			frames[i].kind == NODE_CALL ? frames[i].function : NULL;

		left -= !function || !function->is_inlined;
		if (function)
			cause = cause_in(function->name);
	}
	return cause;
}
