// SPDX-License-Identifier: GPL-2.0-only
/*
 * Shares a window's time out among its samples. Time off CPU is exact, and goes to the stack that
 * slept. The periods on the CPU are laid end to end, and each moment of them goes to the nearest
 * tick of the timer. So the parts add up to the window's exact duration.
 */
#include "flow/sampled.h"

#include "flow/frames.h"
#include "flow/go_waits.h"

/* A window with less time on the CPU than this many periods of the timer is pooled. */
#define POOLED_PERIODS 4

/*
 * The short windows of one name. Most have no tick, and one that has stands for those too, so each
 * tick gets an equal share of the time of all.
 */
struct pool {
	u64 busy_ns, ticks;
	u64 ticks_used;
};

/* One window, while its frames are opened. */
struct walk {
	struct sample_follower *follower;
	bool pooled;
	u64 busy_ns; /* that the window spent on the CPU */
	u64 shown_ns; /* that its nodes get for that time */
	u64 at_ns; /* how much of busy_ns has been shown */
	size_t tick, ticks_counted;
};

static bool has_loss(const struct trace_stretch *stretch)
{
	return stretch->note.flags & (STRETCH_LOST_BEFORE | STRETCH_LOST_AFTER);
}

static u64 within(u64 value, u64 low, u64 high)
{
	return MIN(MAX(value, low), high);
}

static u64 share_of(u64 whole, u64 part, u64 parts)
{
	return parts ? (unsigned __int128)whole * part / parts : 0;
}

/* Ticks are at most two periods apart, so in a stretch with losses a longer silence is one. */
static int mark_silence(struct sample_follower *follower, struct busy_period *period, u64 from_ns,
			u64 to_ns)
{
	u64 period_ns = follower->period_ns;

	if (!has_loss(period->stretch) || to_ns - from_ns <= 2 * period_ns)
		return 0;
	period->shows_loss = true;
	return vec_push(&follower->ticks, (struct tick){ from_ns + period_ns, .is_loss = true }) ?:
		       vec_push(&follower->ticks,
				(struct tick){ to_ns - period_ns, .is_loss = true });
}

/* A thread may be preempted in the probe that parks a goroutine, after it has sent that stack. */
static void find_parking(const struct sample_follower *follower, struct busy_period *period)
{
	size_t len = follower->periods.len;
	const struct busy_period *before = len ? &follower->periods.at[len - 1] : NULL;

	if (!period->parking && before && (before->stretch->note.flags & STRETCH_PREEMPTED))
		period->parking = before->parking;
	if (period->stretch->note.flags & STRETCH_PARKED)
		period->sleeper = period->parking ?: period->sleeper;
}

/* Adds @period, which began at the time @start_ns, after @before_ns on the CPU. */
static int add_period(struct sample_follower *follower, struct busy_period period, u64 start_ns,
		      u64 before_ns)
{
	const struct trace_stretch *stretch = period.stretch;
	u64 last_ns = before_ns;

	for (size_t i = 0; i < stretch->note.size; i++) {
		const struct trace_sample *sample = &stretch->samples[i];
		u64 since_ns = MAX(sample->time_ns, start_ns) - start_ns;
		u64 at_ns = MAX(before_ns + MIN(since_ns, period.end_ns - before_ns), last_ns);

		if (sample->note.flags & SAMPLE_WATCHED)
			continue;
		if (sample->note.flags & SAMPLE_OFF_CPU) {
			period.parking = period.sleeper;
			period.sleeper = sample;
			continue;
		}
		if (mark_silence(follower, &period, last_ns, at_ns) ||
		    vec_push(&follower->ticks, (struct tick){ at_ns, sample }))
			return -ENOMEM;
		last_ns = at_ns;
	}
	find_parking(follower, &period);
	return mark_silence(follower, &period, last_ns, period.end_ns) ?:
		       vec_push(&follower->periods, period);
}

static u64 start_of(const struct trace_window *window, size_t stretch, u64 earliest_ns)
{
	u64 end_ns = note_window_trace_end_ns(&window->note);

	if (stretch == window->stretches_len)
		return end_ns;
	return within(window->stretches[stretch].note.start_ns, earliest_ns, end_ns);
}

/* Fills `periods` and `ticks`, and gives the window's time on the CPU. */
static int lay_out(struct sample_follower *follower, const struct trace_window *window, u64 *out_ns)
{
	u64 start_ns = start_of(window, 0, window->note.start_ns), busy_ns = 0;

	follower->periods.len = follower->ticks.len = 0;
	for (size_t i = 0; i < window->stretches_len; i++) {
		const struct trace_stretch *stretch = &window->stretches[i];
		u64 next_ns = start_of(window, i + 1, start_ns), end_ns = next_ns;

		if (stretch->note.flags & (STRETCH_LEFT_CPU | STRETCH_LOST_AFTER))
			end_ns = within(stretch->note.end_ns, start_ns, next_ns);

		struct busy_period period = { stretch, NULL, busy_ns + end_ns - start_ns,
					      next_ns - end_ns };

		if (add_period(follower, period, start_ns, busy_ns))
			return -ENOMEM;
		busy_ns = period.end_ns;
		start_ns = next_ns;
	}
	*out_ns = busy_ns;
	return 0;
}

static bool is_short(const struct sample_follower *follower, u64 busy_ns)
{
	return !follower->ticks.len || busy_ns / POOLED_PERIODS < follower->period_ns;
}

static u64 pool_key(const struct trace_window *window)
{
	/* The calls of a request share its name, but are of several functions. */
	u64 place = window->is_call ? window->note.probe_vaddr % 4096 : 0;

	return hash_bytes(HASH_START, window->name, strlen(window->name)) + place;
}

int sample_follower_pool(struct sample_follower *follower, const struct trace_window *window)
{
	struct pool *pool = table_get(&follower->pools, pool_key(window));
	u64 busy_ns = 0;
	int err = lay_out(follower, window, &busy_ns);

	if (err || window->watched_len || !is_short(follower, busy_ns))
		return err;
	if (!pool) {
		pool = calloc(1, sizeof(*pool));
		if (!pool || table_put(&follower->pools, pool_key(window), pool)) {
			free(pool);
			return -ENOMEM;
		}
	}
	pool->busy_ns += busy_ns;
	pool->ticks += follower->ticks.len;
	return 0;
}

static bool is_same_frame(const struct frame *a, const struct frame *b)
{
	return a->kind == b->kind && a->function == b->function && a->flags == b->flags &&
	       a->site_vaddr == b->site_vaddr && a->detail == b->detail;
}

static void close_frames(struct stack *stack, size_t depth, u8 flags)
{
	frames_close_above(stack, stack->base + depth, flags);
}

/* Makes the stack that of the path, and lets @ns pass. */
static void stay_on_path(struct sample_follower *follower, u64 ns)
{
	const struct frame *frames = follower->path.frames.at;
	struct stack *stack = follower->stack;
	size_t same = 0, len = follower->path.frames.len;

	while (same < MIN(len, stack_depth(stack)) &&
	       is_same_frame(&stack->base[same + 1], &frames[same]))
		same++;
	close_frames(stack, same, 0);
	for (; same < len; same++) {
		frame_open(stack, frames[same]);
		stack->gaps += frames[same].kind == NODE_GAP;
	}
	stack->now_ns += ns;
}

static int show_sample(struct sample_follower *follower, const struct trace_sample *sample, u64 ns)
{
	int err = sample_path_read(&follower->path, sample);

	stay_on_path(follower, ns);
	return err;
}

static int show_loss(struct sample_follower *follower, u64 ns)
{
	int err = sample_path_read(&follower->path, NULL) ?:
			  sample_path_add(&follower->path, NODE_GAP, GAP_LOST, NODE_ESTIMATED);

	stay_on_path(follower, ns);
	return err;
}

/* Sets where the time of each tick ends. */
static int end_ticks(const struct walk *walk, const struct trace_window *window)
{
	tick_vec *ticks = &walk->follower->ticks;

	if (window->watched_len)
		return sample_follower_divide(walk->follower, window,
					      start_of(window, 0, window->note.start_ns),
					      walk->busy_ns);
	for (size_t i = 0; i < ticks->len; i++) {
		struct tick *tick = &ticks->at[i];

		if (walk->pooled || i + 1 == ticks->len)
			tick->until_ns = share_of(walk->busy_ns, i + 1, ticks->len);
		else
			tick->until_ns = tick->at_ns + (tick[1].at_ns - tick->at_ns) / 2;
	}
	return 0;
}

/* Moves on to @to_ns on the CPU, and returns the time that is shown for the way. */
static u64 advance(struct walk *walk, u64 to_ns)
{
	u64 before_ns = share_of(walk->shown_ns, walk->at_ns, walk->busy_ns);

	walk->at_ns = to_ns;
	return share_of(walk->shown_ns, to_ns, walk->busy_ns) - before_ns;
}

static int show_busy(struct walk *walk, u64 end_ns)
{
	struct sample_follower *follower = walk->follower;

	if (!follower->ticks.len)
		return show_sample(follower, NULL, advance(walk, end_ns));
	for (; walk->tick < follower->ticks.len; walk->tick++) {
		const struct tick *tick = &follower->ticks.at[walk->tick];
		u64 until_ns = tick->until_ns, ns = advance(walk, MIN(until_ns, end_ns));
		int err = sample_path_enter(&follower->path, tick->watched) ?:
				  tick->is_loss ? show_loss(follower, ns) :
						  show_sample(follower, tick->sample, ns);

		/* Its time may reach over several periods. It counts in the one that it came in. */
		if (walk->ticks_counted == walk->tick && MIN(tick->at_ns, until_ns) <= end_ns) {
			follower->stack->insns += tick->sample && !tick->is_repeated;
			walk->ticks_counted++;
		}
		if (err || until_ns > end_ns)
			return err;
	}
	return 0;
}

static int show_absence(struct sample_follower *follower, const struct busy_period *period)
{
	const struct note_stretch *note = &period->stretch->note;
	struct trace_sample sleeper = period->sleeper ?
					      *period->sleeper :
					      (struct trace_sample){ .note = { note->syscall } };
	bool preempted = note->flags & STRETCH_PREEMPTED, has_left = note->flags & STRETCH_LEFT_CPU;
	u64 lost_ns = has_left ? 0 : period->absent_ns;
	int err = 0;

	if (lost_ns || (has_loss(period->stretch) && !period->shows_loss))
		err = show_loss(follower, lost_ns);
	if (err || !has_left)
		return err;
	/* An interrupt of a string instruction leaves the same flag as a fault does. */
	if (preempted)
		sleeper.note.flags &= ~SAMPLE_IN_FAULT;

	struct sample_path *path = &follower->path;

	err = sample_path_read(path, period->sleeper ? &sleeper : NULL);

	int detail = note->flags & STRETCH_PARKED ?
			     go_wait_cause(path->frames.at, path->frames.len) :
		     sleeper.note.flags & SAMPLE_IN_FAULT ? IN_FAULT :
							    MAX(sleeper.note.syscall, -1);

	err = err ?: sample_path_add(path, NODE_OFF_CPU, detail, preempted ? NODE_PREEMPTED : 0);
	if (err)
		return err;
	stay_on_path(follower, period->absent_ns);
	close_frames(follower->stack, path->frames.len - 1, 0);
	stack_name_waker(follower->stack, period->stretch->waker);
	return 0;
}

static void draw_from_pool(struct walk *walk, const struct trace_window *window)
{
	struct pool *pool = table_get(&walk->follower->pools, pool_key(window));

	walk->shown_ns = walk->busy_ns;
	walk->pooled = pool && pool->ticks && !window->watched_len &&
		       is_short(walk->follower, walk->busy_ns);
	if (!walk->pooled)
		return;

	u64 drawn_ns = share_of(pool->busy_ns, pool->ticks_used, pool->ticks);

	pool->ticks_used += walk->follower->ticks.len;
	walk->shown_ns = share_of(pool->busy_ns, pool->ticks_used, pool->ticks) - drawn_ns;
}

int sample_follower_run(struct sample_follower *follower, const struct trace_window *window)
{
	const struct note_window *note = &window->note;
	struct stack *stack = follower->stack;
	struct walk walk = { follower };

	stack_restart(stack, window->thread, note->start_ns);

	int err = sample_path_set_window(&follower->path, window) ?:
			  lay_out(follower, window, &walk.busy_ns);

	draw_from_pool(&walk, window);
	err = err ?: end_ticks(&walk, window);
	/* Nothing says where that loss was. The gap comes first, and takes no time. */
	if (!err && (note->flags & WINDOW_DAMAGED))
		err = show_loss(follower, 0);
	err = err   ?:
		      show_sample(follower, NULL,
				  start_of(window, 0, note->start_ns) - note->start_ns);
	vec_for_each(period, &follower->periods)
		err = err ?: show_busy(&walk, period->end_ns) ?: show_absence(follower, period);
	if (!err && note->traced_ns) {
		err = show_sample(follower, NULL, 0);
		stack_skip_untraced(stack, stack->top, note->end_ns);
	}
	close_frames(stack, 0,
		     note->end == END_RETURN  ? 0 :
		     note->end == END_UNWOUND ? NODE_UNWOUND :
						NODE_CONTINUES);
	return err ?: stack->err;
}

void sample_follower_fini(struct sample_follower *follower)
{
	table_fini_owned(&follower->pools);
	sample_path_fini(&follower->path);
	vec_fini(&follower->periods);
	vec_fini(&follower->ticks);
}
