// SPDX-License-Identifier: GPL-2.0-only
/* The probes draw on an allowance that time refills. When that is spent, they rest. */
#include "record/guard.h"

#include "base/clock.h"
#include "base/diag.h"

#define REVIEW_MIN_NS 5000000
#define REVIEW_MAX_NS 100000000
/* A full allowance is the limit's share of this time, so that short bursts are seen whole. */
#define BURST_NS 400000000
#define LONG_WAIT_NS 1000000000
/* The target also pays in cache misses, which no probe can time. */
#define REFILL_AT_REST 0.35
/* The recorder's work counts up to so many times the probes' own cost, as it never quite stops. */
#define RECORDER_COST_MAX 2
/* `on` blocks rest too if they are more than this part of the cost. */
#define ACTIONS_SHARE_MAX 0.25

struct guard {
	struct probes *probes;
	volatile struct shared *shared;
	double limit;
	u32 windows;
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; /* for the next two, and for waking the thread */
	bool must_stop;
	struct guard_report report;
	pthread_cond_t wake;

	/* The thread's own. */
	u64 reviewed_ns;
	u64 cpu_costs_ns[CPU_SLOTS], thread_costs_ns[THREAD_SLOTS];
	u32 other_cpus;
	u64 recorder_start_ns, recorder_cost_ns;
	double allowance_ns;
	bool has_rested_actions, has_waited;
	/* When the allowance was last full, or the probes were armed. */
	struct {
		u64 time_ns, worst_cost_ns, cost_ns, action_cost_ns;
	} turn;
};

static u64 take_growth(u64 *known, u64 now)
{
	u64 growth = now - *known;

	*known = now;
	return growth;
}

static u64 take_worst_cost(struct guard *guard)
{
	u64 worst_ns = 0;

	for (int i = 0; i < CPU_SLOTS + THREAD_SLOTS; i++) {
		u64 cost_ns = i < CPU_SLOTS ?
				      take_growth(&guard->cpu_costs_ns[i],
						  guard->shared->cpus[i].cost_ns) :
				      take_growth(&guard->thread_costs_ns[i - CPU_SLOTS],
						  guard->shared->threads[i - CPU_SLOTS].cost_ns);

		worst_ns = MAX(worst_ns, cost_ns);
	}
	return worst_ns;
}

static void begin_turn(struct guard *guard)
{
	guard->turn.time_ns = guard->reviewed_ns;
	guard->turn.worst_cost_ns = guard->report.worst_cost_ns;
	guard->turn.cost_ns = SHARED_SUM(guard->shared, cost_ns);
	guard->turn.action_cost_ns = SHARED_SUM(guard->shared, action_cost_ns);
}

/* The recorder's CPU time is divided among the other CPUs, to which the target can move. */
static u64 take_recorder_cost(struct guard *guard)
{
	u64 share_ns =
		(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - guard->recorder_start_ns) / guard->other_cpus;

	return take_growth(&guard->recorder_cost_ns,
			   MIN(share_ns, RECORDER_COST_MAX * guard->report.worst_cost_ns));
}

/* Brings the accounts up to now. The caller holds the lock. */
static void account(struct guard *guard)
{
	u64 passed_ns = take_growth(&guard->reviewed_ns, clock_ns(CLOCK_MONOTONIC));
	u64 cost_ns = take_worst_cost(guard);
	bool rests = guard->shared->resting;

	guard->report.elapsed_ns += passed_ns;
	guard->report.rested_ns += rests ? passed_ns : 0;
	guard->report.worst_cost_ns += cost_ns;
	cost_ns += take_recorder_cost(guard);
	guard->allowance_ns +=
		guard->limit * (rests ? REFILL_AT_REST : 1) * (double)passed_ns - (double)cost_ns;
	guard->allowance_ns = MIN(guard->allowance_ns, guard->limit * BURST_NS);
}

/* The probes cannot spend the allowance in less time than itself. */
static u64 pause_ns(const struct guard *guard)
{
	double ns = !guard->limit	   ? REVIEW_MAX_NS :
		    guard->shared->resting ? 0 :
					     guard->allowance_ns;

	return MIN(MAX(ns, REVIEW_MIN_NS), REVIEW_MAX_NS);
}

/* Waits a little. Returns whether to go on. */
static bool review(struct guard *guard)
{
	u64 until_ns = clock_ns(CLOCK_MONOTONIC) + pause_ns(guard);
	struct timespec until = { until_ns / 1000000000, until_ns % 1000000000 };

	pthread_mutex_lock(&guard->lock);
	if (!guard->must_stop)
		pthread_cond_clockwait(&guard->wake, &guard->lock, CLOCK_MONOTONIC, &until);
	account(guard);

	bool goes_on = !guard->must_stop;

	pthread_mutex_unlock(&guard->lock);
	return goes_on;
}

static void set_resting(struct guard *guard, u32 windows)
{
	pthread_mutex_lock(&guard->lock);
	account(guard);
	guard->report.rests += windows != 0;
	__atomic_store_n(&guard->shared->resting, windows, __ATOMIC_SEQ_CST);
	pthread_mutex_unlock(&guard->lock);
}

static void announce(const struct guard *guard)
{
	double share = (double)(guard->report.worst_cost_ns - guard->turn.worst_cost_ns) /
		       (double)MAX(guard->reviewed_ns - guard->turn.time_ns, 1);

	diag("the probes cost the target ~%.0f%% of its time: to stay under %g%%, they now rest in "
	     "turns, and calls are missed meanwhile",
	     100 * MIN(share, 1), 100 * guard->limit);
	diag_hint("--max-overhead=PERCENT sets the limit, and --max-overhead=none lifts it");
}

static bool are_actions_hot(const struct guard *guard)
{
	return (double)(SHARED_SUM(guard->shared, action_cost_ns) - guard->turn.action_cost_ns) >
	       ACTIONS_SHARE_MAX *
		       (double)(SHARED_SUM(guard->shared, cost_ns) - guard->turn.cost_ns);
}

/* A walk through the threads may miss a window that passes from one to another. */
static bool has_open_windows(struct guard *guard)
{
	struct programs *programs = guard->probes->programs;
	bool may_have_others =
		programs->settings.manual_windows || programs->settings.signal_hooks_len;

	return programs_end_all_windows(programs, guard->windows, BY_GIVING_UP) ||
	       (!may_have_others && guard->shared->open_windows);
}

static s64 count_given_up(const struct guard *guard)
{
	u64 given_up = guard->shared->given_up;

	return given_up - guard->shared->superseded;
}

/* Returns whether to go on. */
static bool await_windows(struct guard *guard)
{
	u64 start_ns = guard->reviewed_ns, given_up = count_given_up(guard);

	while (has_open_windows(guard)) {
		if (!review(guard))
			return false;
		if (!guard->has_waited && guard->reviewed_ns - start_ns > LONG_WAIT_NS) {
			diag("a long call is under way, and the probes stay until its window ends");
			guard->has_waited = true;
		}
	}
	if (!given_up && count_given_up(guard) > 0) {
		diag("a window that had outlasted its timeout kept the probes from resting, and is lost");
		diag_hint("--timeout sets for how long they may wait");
	}
	return true;
}

/* No more windows open, and the probes stay until each that is open has ended. */
static int rest(struct guard *guard)
{
	bool all = are_actions_hot(guard);

	set_resting(guard, guard->windows);
	if (guard->report.rests == 1)
		announce(guard);
	if (all && !guard->has_rested_actions)
		diag("`on` blocks rest too, so the script's variables are 0 again after each rest");
	guard->has_rested_actions |= all;
	if (!await_windows(guard))
		return 0;
	probes_rest(guard->probes, all);
	do {
		if (!review(guard))
			return 0;
	} while (guard->allowance_ns < guard->limit * BURST_NS / 2);

	int err = probes_arm(guard->probes);

	if (err)
		return err;
	if (all)
		programs_reset_variables(guard->probes->programs);
	set_resting(guard, 0);
	begin_turn(guard);
	return 0;
}

static void *run(void *context)
{
	struct guard *guard = context;
	int err = 0;

	while (!err && review(guard)) {
		if (guard->allowance_ns >= guard->limit * BURST_NS)
			begin_turn(guard);
		else if (guard->limit && guard->allowance_ns < 0)
			err = rest(guard);
	}
	pthread_mutex_lock(&guard->lock);
	guard->report.err = err;
	pthread_mutex_unlock(&guard->lock);
	return NULL;
}

int guard_new(struct probes *probes, double limit, u32 windows, struct guard **out)
{
	AUTO(free) struct guard *guard = malloc(sizeof(*guard));

	if (!guard)
		return -ENOMEM;
	*guard = (struct guard){ probes,
				 probes->programs->shared,
				 limit,
				 windows,
				 .is_running = true,
				 .reviewed_ns = clock_ns(CLOCK_MONOTONIC),
				 .other_cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN) - 1, 1),
				 .recorder_start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
				 .allowance_ns = limit * BURST_NS };
	begin_turn(guard);

	int err = -pthread_create(&guard->thread, NULL, run, guard);

	if (err)
		return fail_errno(err, "cannot start a thread");
	*out = TAKE(guard);
	return 0;
}

void guard_stop(struct guard *guard)
{
	pthread_mutex_lock(&guard->lock);
	guard->must_stop = true;
	pthread_cond_signal(&guard->wake);
	pthread_mutex_unlock(&guard->lock);
	if (guard->is_running)
		pthread_join(guard->thread, NULL);
	guard->is_running = false;
}

void guard_free(struct guard *guard)
{
	if (guard)
		guard_stop(guard);
	free(guard);
}

struct guard_report guard_report(struct guard *guard)
{
	pthread_mutex_lock(&guard->lock);

	struct guard_report report = guard->report;

	pthread_mutex_unlock(&guard->lock);
	return report;
}
