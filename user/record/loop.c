// SPDX-License-Identifier: GPL-2.0-only
/* The recorder's loop: drain the rings, watch the deadlines, and know when to stop. */
#include "record/loop.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "record/control.h"
#include "record/copies.h"
#include "record/reminders.h"

#define ROUND_MS 20
#define BUSY_ROUND_MS 2
#define CHORES_NS 500000000
#define END_TRIES 100
#define PRIORITY_BOOST 10
#define SUSPENSION_MIN_MS 100
/* Counts that come without windows are written ever more seldom, so that they never fill a disk. */
#define COUNTS_AGE_SHARE 16
#define COUNTS_PAUSE_MAX_NS 60000000000
/* For so long, the windows that are open may end by themselves before the probes are set anew. */
#define REDEPLOY_GRACE_NS 1000000000

struct loop {
	struct recording *recording;
	struct keeper *keeper;
	struct drain *drain;
	struct programs *programs;
	volatile struct shared *shared;
	struct journal *journal;
	struct deploys *deploys;
	struct record_result *result; /* of earlier plans, until the end */
	pollfd_vec fds;
	u64 chores_ns, durations_ns;
	bool is_rotating;
	s64 slept_ms; /* at the start */
	struct note_counts written; /* at durations_ns */
};

static void rearm(struct loop *loop)
{
	struct look_back *look_back = &loop->recording->look_back;

	loop->shared->frozen = loop->keeper->is_frozen = false;
	cpus_sync_target(&loop->recording->cpus);
	look_back->armed_ns = tracer_now_ns(loop->drain->tracer);
	look_back->has_frozen = true;
	loop->shared->looking_back = false;
}

static int run_round(struct loop *loop)
{
	struct doorbell *doorbell = &loop->recording->doorbell;

	keeper_review(loop->keeper, false);

	int err = doorbell_answer(doorbell) ?: drain_round(loop->drain);

	err = err ?: keeper_end_round(loop->keeper, loop->drain->drained_ns);
	keeper_set_bars(loop->keeper, loop->is_rotating);
	loop->drain->is_busy |= loop->recording->waits.is_busy;
	loop->recording->waits.is_busy = false;
	while (doorbell->stopped.len)
		copies_mend(&loop->recording->code, loop->programs,
			    &doorbell->stopped.at[--doorbell->stopped.len]);
	if (loop->keeper->is_frozen && loop->programs->settings.freezes)
		rearm(loop);
	return err ?: traced_code_end_round(&loop->recording->code, loop->drain->drained_ns);
}

/* Others may write to the disk too, so this is done again and again. */
static void limit_size(struct loop *loop)
{
	if (loop->recording->options->max_size)
		return;

	u64 room = output_room(&loop->journal->output);

	loop->keeper->max_file_size =
		room == UINT64_MAX ? 0 : notes_file_size(loop->journal->notes) + room;
}

/* Those of this plan and the earlier ones. */
static struct note_counts count(const struct loop *loop)
{
	struct note_counts counts = keeper_counts(loop->keeper);
	struct guard *guard = loop->recording->guard;
	struct guard_report report = guard ? guard_report(guard) : (struct guard_report){ 0 };

	counts.elapsed_ns = report.elapsed_ns;
	counts.rested_ns = report.rested_ns;
	counts.probe_cost_ns =
		SHARED_SUM(loop->shared, cost_ns) + SHARED_SUM(loop->shared, guess_cost_ns);
	note_counts_add(&counts, &loop->result->counts, 1);
	return counts;
}

static int flush(struct loop *loop, bool with_durations)
{
	if (with_durations) {
		loop->durations_ns = clock_ns(CLOCK_MONOTONIC);
		loop->written = keeper_counts(loop->keeper);
		keeper_review(loop->keeper, true);
	}

	int err = journal_flush(loop->journal, journal_counts(loop->journal, count(loop)),
				with_durations, &loop->recording->code);

	limit_size(loop);
	return err;
}

static void remind_windows(struct loop *loop)
{
	reminders_send(&loop->keeper->windows, loop->programs, &loop->recording->code.processes,
		       loop->drain->drained_ns);
}

static int end_windows(struct loop *loop, u32 windows, enum mark_end end)
{
	int err = 0;

	for (int try = 0; !err && try < END_TRIES; try++) {
		if (!programs_end_all_windows(loop->programs, windows, end))
			break;
		err = run_round(loop);
		/* A thread that was stopped within its probe holds its windows until it runs. */
		if (try > 1)
			usleep(ROUND_MS * 1000);
	}
	return err;
}

static int serve_marks(struct loop *loop)
{
	enum control_command command;
	int fd = loop->recording->control_fd, err = 0;

	fd = fd < 0 ? fd : control_accept(fd, &command);
	if (fd < 0)
		return 0;
	if (command == CONTROL_OPEN) {
		loop->shared->manual_round++;
		loop->shared->manual_open = true;
		cpus_sync_target(&loop->recording->cpus);
	} else {
		loop->shared->manual_open = false;
		err = end_windows(loop, loop->recording->demands.manual_closes, BY_PROBE);
	}
	control_answer(fd);
	return err;
}

static int save_late_names(struct loop *loop)
{
	return user_code_review(&loop->recording->code.user, tracer_now_ns(loop->drain->tracer));
}

static bool are_counts_due(const struct loop *loop)
{
	u64 now_ns = clock_ns(CLOCK_MONOTONIC), age_ns = now_ns - loop->journal->file_start_ns;
	struct note_counts counts = keeper_counts(loop->keeper);

	return memcmp(&counts, &loop->written, sizeof(counts)) != 0 &&
	       now_ns - loop->durations_ns >= MIN(age_ns / COUNTS_AGE_SHARE, COUNTS_PAUSE_MAX_NS);
}

static int do_chores(struct loop *loop)
{
	if (loop->drain->drained_ns - loop->chores_ns < CHORES_NS)
		return loop->journal->has_news ? flush(loop, false) : 0;
	loop->chores_ns = loop->drain->drained_ns;
	keeper_forget(loop->keeper);
	limit_size(loop);
	/* In case the kernel skipped the program that sees the exec. */
	loop->shared->phase = PHASE_RECORDING;

	u64 size = notes_file_size(loop->journal->notes);
	int err = save_late_names(loop) ?: cpus_follow_hotplug(&loop->recording->cpus);
	bool is_due = are_counts_due(loop);

	if (err ||
	    (!is_due && !loop->journal->has_news && size == notes_file_size(loop->journal->notes)))
		return err;
	return flush(loop, is_due);
}

/* The bars fall before the last round, so BPF discards no call that the next file would keep. */
static int rotate_if_due(struct loop *loop)
{
	struct signalfd_siginfo info;
	int fd = loop->recording->options->rotate_fd;

	if ((fd < 0 || read(fd, &info, sizeof(info)) <= 0) && !journal_is_due(loop->journal))
		return 0;
	loop->is_rotating = true;
	keeper_set_bars(loop->keeper, true);

	int err = run_round(loop) ?: save_late_names(loop);

	keeper_review(loop->keeper, true);
	err = err   ?:
		      journal_rotate(loop->journal, journal_counts(loop->journal, count(loop)),
				     &loop->recording->code);
	loop->is_rotating = false;
	keeper_set_bars(loop->keeper, false);
	limit_size(loop);
	return err;
}

static int wait_for_work(struct loop *loop)
{
	struct recording *recording = loop->recording;

	loop->fds.len = 0;

	int err = cpus_add_poll_fds(&recording->cpus, &loop->fds);

	err = err   ?:
		      vec_push(&loop->fds,
			       (struct pollfd){ programs_doorbell_fd(loop->programs), POLLIN });
	err = err ?: vec_push(&loop->fds, (struct pollfd){ recording->control_fd, POLLIN });
	err = err ?: vec_push(&loop->fds, (struct pollfd){ recording->options->stop_fd, POLLIN });
	err = err ?: vec_push(&loop->fds, (struct pollfd){ recording->options->rotate_fd, POLLIN });
	err = err ?: vec_push(&loop->fds, (struct pollfd){ recording->target->births_fd, POLLIN });
	if (!err)
		poll(loop->fds.at, loop->fds.len, loop->drain->is_busy ? BUSY_ROUND_MS : ROUND_MS);
	return err;
}

/* For how long the machine has been suspended since boot. Preemption here only lowers it. */
static s64 slept_ms(void)
{
	struct timespec all, awake;

	clock_gettime(CLOCK_BOOTTIME, &all);
	clock_gettime(CLOCK_MONOTONIC, &awake);
	return (all.tv_sec - awake.tv_sec) * 1000 + (all.tv_nsec - awake.tv_nsec) / 1000000;
}

enum stop_reason loop_outer_reason(const struct record_options *options,
				   const struct target *target, const struct record_result *result)
{
	if (options->duration_ns &&
	    clock_ns(CLOCK_MONOTONIC) - result->start_ns >= options->duration_ns)
		return STOP_DURATION;
	if (poll(&(struct pollfd){ options->stop_fd, POLLIN }, 1, 0) > 0)
		return STOP_ASKED;
	return target_has_ended(target) ? STOP_TARGET_ENDED : GO_ON;
}

static enum stop_reason reason_to_stop(const struct loop *loop)
{
	const struct record_options *options = loop->recording->options;
	const struct journal *journal = loop->journal;
	u32 spent = 0;

	for (const struct ranking *ranking = journal->rankings;
	     ranking < journal->rankings + journal->names_len; ranking++)
		spent += ranking->rule.count && ranking->wanted >= ranking->rule.count;
	if (spent == journal->names_len)
		return STOP_COUNT;
	if (options->tracer->fails_after_suspend && slept_ms() > loop->slept_ms + SUSPENSION_MIN_MS)
		return STOP_SUSPENDED;
	if (loop->keeper->over_size || keeper_is_over_size(loop->keeper))
		return options->max_size ? STOP_SIZE : STOP_DISK;

	enum stop_reason reason = loop_outer_reason(options, loop->recording->target, loop->result);

	return reason == GO_ON && deploys_review(loop->deploys) ? STOP_REDEPLOYED : reason;
}

static int start_threads(struct recording *recording, bool is_first)
{
	/* For this thread and those that it starts, so that a busy target does not starve them. */
	if (is_first)
		setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) - PRIORITY_BOOST);

	int err = guard_new(&recording->probes, recording->options->max_overhead,
			    recording->demands.probed_windows, &recording->guard);

	return err || !recording->options->plan->sees_wakers ?
		       err :
		       rouser_new(recording->programs, &recording->rouser);
}

static int start(struct loop *loop)
{
	struct recording *recording = loop->recording;
	struct record_result *result = loop->result;
	bool is_first = !result->started;
	int err = run_round(loop) ?: flush(loop, false);

	if (err)
		return err;
	for (int try = 0; try < 3; try++)
		loop->slept_ms = MAX(loop->slept_ms, slept_ms());
	loop->chores_ns = recording->look_back.armed_ns = loop->drain->drained_ns;
	loop->shared->phase = recording->target->go_fd >= 0 ? PHASE_BEFORE_EXEC : PHASE_RECORDING;
	cpus_sync_gates(&loop->recording->cpus);
	if (is_first)
		result->start_ns = clock_ns(CLOCK_MONOTONIC);
	else
		result_add_unwatched(result, clock_ns(CLOCK_MONOTONIC));
	err = start_threads(recording, is_first)      ?:
		      target_start(recording->target) ?:
							output_publish(&loop->journal->output, false);
	result->started |= !err;
	if (!err && is_first && recording->options->on_ready)
		recording->options->on_ready(recording->options->context);
	if (!err && !is_first)
		diag("the probes are armed again");
	return err;
}

static int follow_cgroup(struct loop *loop)
{
	struct target *target = loop->recording->target;

	return target_follow_cgroup(target) ? programs_set_target(loop->programs, target) : 0;
}

static int run(struct loop *loop, enum stop_reason *reason)
{
	do {
		int err = wait_for_work(loop) ?: follow_cgroup(loop) ?: run_round(loop);

		err = err ?: guard_report(loop->recording->guard).err;
		err = err ?: serve_marks(loop);
		err = err ?: do_chores(loop);
		if (err)
			return err;
		remind_windows(loop);
		return_probes_review(&loop->recording->returns,
				     SHARED_SUM(loop->shared, guessed_hits));
		*reason = reason_to_stop(loop);
		err = *reason == GO_ON ? rotate_if_due(loop) : 0;
		if (err)
			return err;
	} while (*reason == GO_ON);
	return 0;
}

static int await_open_windows(struct loop *loop)
{
	int err = 0;

	while (!err && loop->shared->open_windows &&
	       clock_ns(CLOCK_MONOTONIC) - loop->result->stop_ns < REDEPLOY_GRACE_NS) {
		usleep(BUSY_ROUND_MS * 1000);
		err = run_round(loop);
	}
	return err;
}

/* A probe that was under way may open one more window, so they are ended again after detaching. */
static int stop(struct loop *loop, enum stop_reason reason)
{
	loop->shared->closing = true;
	guard_stop(loop->recording->guard);
	loop->result->stop_ns = clock_ns(CLOCK_MONOTONIC);

	int err = reason == STOP_REDEPLOYED ? await_open_windows(loop) : 0;

	keeper_forget(loop->keeper);
	remind_windows(loop);
	err = err ?: end_windows(loop, -1, BY_DETACH) ?: run_round(loop);
	probes_fini(&loop->recording->probes);
	return_probes_stop(&loop->recording->returns);
	err = err ?: end_windows(loop, -1, BY_DETACH);
	loop->shared->phase = PHASE_STOPPED;
	cpus_sync_gates(&loop->recording->cpus);
	err = err ?: run_round(loop);
	return err ?: save_late_names(loop) ?: flush(loop, reason == STOP_REDEPLOYED);
}

static void hand_over(struct loop *loop, struct record_result *result)
{
	struct recording *recording = loop->recording;

	keeper_review(loop->keeper, true);
	for (u32 i = 0; i < loop->journal->names_len; i++) {
		loop->journal->rankings[i].earlier = loop->journal->rankings[i].all;
		loop->journal->rankings[i].matched = loop->shared->matched[i];
	}
	result->counts = count(loop);
	/* Their threads were stopped within a probe, or an error has ended the recording. */
	result->counts.lost += loop->shared->open_windows - loop->shared->open_calls +
			       loop->keeper->windows.ending.len;
	result->was_crowded |= loop->shared->was_crowded;
	result->freezes = recording->demands.settings.freezes;
	result->missed_hits += programs_count_misses(recording->programs);
	if (recording->guard) {
		struct guard_report report = guard_report(recording->guard);

		result->guard.worst_cost_ns += report.worst_cost_ns;
		result->guard.rests += report.rests;
	}
	result->ends.unsure += loop->keeper->ends.unsure;
	result->ends.closed_by_probe += loop->keeper->ends.closed_by_probe;
	result->lost_records += loop->keeper->lost_records;
}

int loop_run(struct recording *recording, struct deploys *deploys, struct record_result *result)
{
	struct loop loop = { recording,
			     &recording->keeper,
			     &recording->cpus.drain,
			     recording->programs,
			     recording->programs->shared,
			     recording->journal,
			     deploys,
			     result };
	int err = follow_cgroup(&loop) ?: start(&loop) ?: run(&loop, &result->reason);

	err = err ?: stop(&loop, result->reason);
	vec_fini(&loop.fds);
	hand_over(&loop, result);
	return err;
}
