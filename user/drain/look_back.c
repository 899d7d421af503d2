// SPDX-License-Identifier: GPL-2.0-only
/* Keeps the past stretches of each thread, and has the tracer recall those that a window needs. */
#include "drain/look_back.h"

#include <signal.h>

struct past {
	u32 tid;
	size_t size; /* of the bytes that its stretches hold */
	VEC(struct stretch) stretches;
};

static void forget_first(struct past *past, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		past->size -= past->stretches.at[i].bytes.len;
		vec_fini(&past->stretches.at[i].bytes);
	}
	past->stretches.len -= len;
	if (len)
		memmove(past->stretches.at, past->stretches.at + len,
			past->stretches.len * sizeof(*past->stretches.at));
}

int look_back_remember(struct look_back *look_back, const struct stretch *stretch)
{
	struct past *past = table_get(&look_back->by_tid, stretch->tid);
	struct stretch copy = { stretch->tid, stretch->note, .absence = stretch->absence };

	if (!past) {
		past = calloc(1, sizeof(*past));
		if (!past || table_put(&look_back->by_tid, stretch->tid, past)) {
			free(past);
			return -ENOMEM;
		}
		past->tid = stretch->tid;
	}
	if (past->size > WINDOW_SIZE_MAX / 2 && past->stretches.len > 1) {
		forget_first(past, past->stretches.len / 2);
		past->stretches.at->note.flags |= STRETCH_LOST_BEFORE;
	}
	if (vec_reserve(&past->stretches, 1) ||
	    vec_append(&copy.bytes, stretch->bytes.at, stretch->bytes.len))
		return -ENOMEM;
	past->size += copy.bytes.len;
	return vec_push(&past->stretches, copy);
}

/* NULL if the CPU has gone offline. */
static struct cpu_trace *trace_of(const struct look_back *look_back, const struct stretch *stretch)
{
	const struct lane *lane = look_back->lanes->at[stretch->note.cpu];

	return lane ? lane->trace : NULL;
}

static int find_last_ran(const struct look_back *look_back, const struct past *past, bool is_user,
			 u64 *time_ns)
{
	u64 event_ns = *time_ns;
	u64 earliest_ns = MAX(event_ns - MIN(LOOK_BACK_DELIVERY_NS, event_ns), look_back->armed_ns);
	u64 found_ns = 0;
	int err = 0;

	for (size_t i = past->stretches.len; !err && !found_ns && i--;) {
		struct cpu_trace *trace = trace_of(look_back, &past->stretches.at[i]);
		struct note_stretch note = past->stretches.at[i].note;

		note.start_ns = MAX(note.start_ns, earliest_ns);
		note.end_ns = MIN(note.end_ns, event_ns);
		if (trace && trace->tracer->ops->last_ran && note.start_ns < note.end_ns)
			err = trace->tracer->ops->last_ran(trace, &note, is_user, &found_ns);
	}
	*time_ns = found_ns ?: event_ns;
	return err;
}

/* A thread that was asleep at the start gets the stretch that it left, with no duration. */
static bool is_needed(const struct past *past, const struct stretch *stretch, u64 start_ns,
		      u64 end_ns)
{
	if (stretch->note.end_ns > start_ns)
		return stretch->note.start_ns < end_ns;
	return stretch->bytes.len && (stretch->note.flags & STRETCH_LEFT_CPU) &&
	       stretch + 1 < past->stretches.at + past->stretches.len &&
	       stretch[1].note.start_ns > start_ns;
}

static int recall(const struct look_back *look_back, const struct past *past,
		  struct windows *windows, struct open_window *window, u64 start_ns, u64 end_ns,
		  u16 first_flags)
{
	int err = 0;

	vec_for_each(remembered, &past->stretches) {
		struct cpu_trace *trace = trace_of(look_back, remembered);
		struct stretch stretch = *remembered;

		if (err || !is_needed(past, remembered, start_ns, end_ns))
			continue;
		stretch.note.start_ns = MAX(stretch.note.start_ns, start_ns);
		stretch.note.end_ns = MAX(stretch.note.end_ns, start_ns);
		stretch.note.flags |= first_flags | (trace ? 0 : STRETCH_LOST_AFTER);
		first_flags = 0;
		if (trace && trace->tracer->ops->recall)
			err = trace->tracer->ops->recall(trace, &stretch);
		stretch.note.size = stretch.bytes.len;
		err = err ?: window_add(windows, window, &stretch);
		if (!remembered->bytes.at)
			vec_fini(&stretch.bytes);
	}
	return err;
}

int look_back_fill(struct look_back *look_back, struct windows *windows, struct open_window *window,
		   u64 before_ns, u64 trigger_ns, u64 end_ns, u64 *start_ns)
{
	const struct past *past = table_get(&look_back->by_tid, window->tid);
	/* The kernel's code is the thread's own, unless it runs for a uprobe. */
	bool is_user = is_user_vaddr(window->opening.vaddr);
	u64 event_ns = trigger_ns;
	int err = past ? find_last_ran(look_back, past, is_user, &event_ns) : 0;
	u64 wanted_ns = event_ns - MIN(before_ns, event_ns);

	*start_ns = MIN(MAX(wanted_ns, look_back->armed_ns), trigger_ns);
	/* It would start earlier, but an earlier trigger had frozen the trace. */
	bool cut_short = look_back->has_frozen && wanted_ns < *start_ns;

	if (!err && past)
		err = recall(look_back, past, windows, window, *start_ns, end_ns,
			     cut_short ? STRETCH_LOST_BEFORE : 0);
	vec_for_each(lane, look_back->lanes)
		if (*lane && (*lane)->trace->tracer->ops->end_recall)
			(*lane)->trace->tracer->ops->end_recall((*lane)->trace);
	return err;
}

static void past_free(struct past *past)
{
	forget_first(past, past->stretches.len);
	vec_fini(&past->stretches);
	free(past);
}

void look_back_forget(struct look_back *look_back, u64 time_ns)
{
	VEC(u32) idle = { 0 };
	size_t cursor = 0;

	for (struct past *past; (past = table_next(&look_back->by_tid, &cursor));) {
		size_t old =
			vec_partition(&past->stretches, stretch, stretch->note.end_ns < time_ns);

		/* A live thread keeps its newest old stretch, which shows where it sleeps. */
		forget_first(past,
			     old - (old && (old < past->stretches.len || !kill(past->tid, 0))));
		if (!past->stretches.len && vec_push(&idle, past->tid))
			break;
	}
	vec_for_each(tid, &idle)
		past_free(table_remove(&look_back->by_tid, *tid));
	vec_fini(&idle);
}

void look_back_fini(struct look_back *look_back)
{
	size_t cursor = 0;

	for (struct past *past; (past = table_next(&look_back->by_tid, &cursor));)
		past_free(past);
	table_fini(&look_back->by_tid);
}
