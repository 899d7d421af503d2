// SPDX-License-Identifier: GPL-2.0-only
/* Gathers the stories of an outline's waits into one outline. */
#include "analysis/blame.h"

#include "flow/flow.h"
#include "report/waker.h"

typedef VEC(struct outline_wait) wait_vec;

static int add_story(void *work, const struct tree *tree)
{
	return outline_add(work, tree);
}

static u64 key_of(const struct note_waker *waker)
{
	return waker->goroutine_id ? ~waker->goroutine_id : waker->tid ?: (u64)waker->kind << 32;
}

static bool is_preemption(const struct outline_wait *wait)
{
	return wait->waker->note.kind == WAKER_PREEMPTOR;
}

static int add_wait(struct blame *blame, struct table *totals, const struct outline_wait *wait)
{
	u64 key = key_of(&wait->waker->note);
	u64 ns = ((uintptr_t)table_get(totals, key) ?: 1) + wait->total_ns;

	if (ns > blame->waker_ns) {
		blame->waker = wait->waker;
		blame->waker_ns = ns;
	}
	blame->total_ns += wait->total_ns;
	blame->runnable_ns += wait->runnable_ns == RUNNABLE_UNKNOWN ? 0 : wait->runnable_ns;
	return table_put(totals, key, (void *)(uintptr_t)ns) ?:
		       flow_story(wait->waker, blame->shape, add_story, &blame->work);
}

static int gather_waits(wait_vec *waits, const struct outline *outline, u32 at, bool descend)
{
	u32 depth = outline->entries.at[at].depth;

	do {
		for (u32 next = outline->entries.at[at].last_wait; next;
		     next = outline->waits.at[next - 1].earlier)
			if (vec_push(waits, outline->waits.at[next - 1]))
				return -ENOMEM;
		at = outline_next(outline, at, true);
	} while (descend && at && outline->entries.at[at].depth > depth);
	return 0;
}

int blame_find(struct blame *blame, const struct outline *outline, u32 at, bool descend)
{
	SCOPED(table_fini) struct table totals = { 0 };
	wait_vec waits = { 0 };
	int err = gather_waits(&waits, outline, at, descend);
	u64 preempted_ns = 0;

	vec_for_each(wait, &waits) {
		blame->off_cpu_ns += wait->total_ns;
		preempted_ns += is_preemption(wait) ? wait->total_ns : 0;
	}

	bool was_preempted = preempted_ns > blame->off_cpu_ns - preempted_ns;

	blame->work.mode = OUTLINE_PATHS;
	vec_for_each(wait, &waits)
		if (!err && is_preemption(wait) == was_preempted)
			err = add_wait(blame, &totals, wait);
	blame->others = totals.len - (totals.len > 0);
	vec_fini(&waits);
	return err;
}

void blame_fini(struct blame *blame)
{
	outline_fini(&blame->work);
}

static bool is_start_name(const char *name)
{
	static const char *const names[] = { "_start",
					     "__libc_start_main",
					     "__libc_start_main_impl",
					     "__libc_start_call_main",
					     "clone",
					     "clone3",
					     "__clone",
					     "__clone3",
					     "start_thread",
					     "runtime.goexit",
					     "runtime.goexit.abi0",
					     "runtime.main",
					     "execute_native_thread_routine" };
	static const char *const prefixes[] = {
		"libc.so.6+", "libstdc++.so.6+", "std::thread::",	  "std::sys",
		"<std::sys",  "std::rt::",	 "core::ops::function::", "std::panic"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

bool blame_is_start(const struct blame *blame, u32 at)
{
	const struct outline_entry *entries = blame->work.entries.at;

	if (!entries[at].first_child)
		return false;
	while (at && is_start_name(entries[at].label->text))
		at = entries[at].parent;
	return !at;
}

u32 blame_main_child(const struct blame *blame, u32 at, u32 percent)
{
	const struct outline_entry *entries = blame->work.entries.at;
	u32 most = 0;

	if (!blame->work.entries.len)
		return 0;
	for (u32 child = entries[at].first_child; child; child = entries[child].next)
		if (!most || entries[child].total_ns > entries[most].total_ns)
			most = child;
	return most && entries[most].total_ns >= entries[at].total_ns / 100 * percent ? most : 0;
}
