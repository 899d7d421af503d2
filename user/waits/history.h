/* SPDX-License-Identifier: GPL-2.0-only */
/* What each thread, goroutine and CPU has lately been seen to do. Times are the sightings'. */
#pragma once

#include "base/table.h"
#include "perfdata/capture_format.h"
#include "unwind/unwinder.h"

/* Beyond this, those with the longest histories lose their older halves. */
#define HISTORY_SIZE_MAX (64 << 20)

/* Who woke another, or took a CPU. */
struct party {
	struct note_waker note; /* without its times */
	struct callers callers;
};

enum moment_kind {
	MOMENT_LEFT,
	MOMENT_BACK,
	MOMENT_WOKEN, /* by `party` */
	MOMENT_TICK, /* with `sample` */
	MOMENT_SLEEPER, /* `sample` is the stack with which it has just come back */
	MOMENT_SWITCH, /* a CPU passes from `tid` to `party` */
};

struct moment {
	u64 time_ns;
	union {
		void *owned;
		struct party *party;
		struct sample *sample;
	};
	u32 owned_size;
	u32 tid, cpu;
	int16_t syscall;
	u8 kind;
	bool preempted;
};

struct actor {
	u64 key;
	VEC(struct moment) moments; /* in order of time */
	size_t size;
	u64 cut_ns; /* what came before this was dropped for room */
};

struct loss {
	u64 from_ns, to_ns;
};

/* A zeroed one is empty. */
struct history {
	struct table actors;
	size_t size;
	VEC(struct loss) losses;
};

static inline u64 actor_of_thread(u32 tid)
{
	return tid;
}

static inline u64 actor_of_cpu(u32 cpu)
{
	return 1ULL << 32 | cpu;
}

static inline u64 actor_of_goroutine(u32 pid, u64 id)
{
	return 1ULL << 63 | (u64)pid << 41 | id % (1ULL << 41);
}

static inline bool actor_is_goroutine(u64 key)
{
	return key >> 63;
}

/* Takes over what @moment owns. These two return 0 or -ENOMEM. */
int history_add(struct history *history, u64 actor, struct moment moment);
/* Notes that sightings from between those times are missing. */
int history_add_loss(struct history *history, u64 from_ns, u64 to_ns);

struct moments {
	const struct moment *at, *end;
};

/* Those of @actor from @from_ns to @to_ns, inclusive. They last until the history changes. */
struct moments history_of(const struct history *history, u64 actor, u64 from_ns, u64 to_ns);
/* Whether it has all that was to be seen of @actor between those times. */
bool history_is_whole(const struct history *history, u64 actor, u64 from_ns, u64 to_ns);
void history_forget(struct history *history, u64 time_ns);
void history_fini(struct history *history);
