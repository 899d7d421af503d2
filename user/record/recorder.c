// SPDX-License-Identifier: GPL-2.0-only
/* The recorder's loop: drain the rings, watch the deadlines, and know when to stop. */
#include "record/recorder.h"

#include <poll.h>
#include <sys/resource.h>
#include <time.h>

#include "base/diag.h"
#include "record/control.h"
#include "record/copies.h"
#include "record/recording.h"
#include "record/reminders.h"

#define ROUND_MS 20
#define BUSY_ROUND_MS 2
#define CHORES_NS 500000000
#define END_TRIES 100
#define PRIORITY_BOOST 10
#define SUSPENSION_MIN_MS 100
#define GO_ON (-1)

struct loop {
	struct recording *recording;
	struct keeper *keeper;
	struct drain *drain;
	struct programs *programs;
	volatile struct shared *shared;
	pollfd_vec fds;
	u64 start_ns, chores_ns;
	s64 slept_ms; /* at the start */
	struct note_counts written;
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
	int err = doorbell_answer(doorbell) ?: drain_round(loop->drain);

	err = err ?: keeper_end_round(loop->keeper, loop->drain->drained_ns);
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
	const struct recording *recording = loop->recording;

	if (recording->options->max_size)
		return;

	u64 room = output_room(&recording->output);

	loop->keeper->max_file_size =
		room == UINT64_MAX ? 0 : notes_file_size(recording->notes) + room;
}

/* These change all the time, and are written only with the others. */
static struct note_counts with_times(const struct loop *loop, struct note_counts counts)
{
	struct guard *guard = loop->recording->guard;
	struct guard_report report = guard ? guard_report(guard) : (struct guard_report){ 0 };

	counts.elapsed_ns = report.elapsed_ns;
	counts.rested_ns = report.rested_ns;
	counts.probe_cost_ns =
		SHARED_SUM(loop->shared, cost_ns) + SHARED_SUM(loop->shared, guess_cost_ns);
	return counts;
}

/* Their threads were stopped within a probe, or an error has ended the recording. */
static u64 count_unended(const struct loop *loop)
{
	return loop->shared->open_windows - loop->shared->open_calls +
	       loop->keeper->windows.ending.len;
}

static int flush(struct loop *loop, bool final)
{
	const struct record_options *options = loop->recording->options;
	struct note_counts counts = keeper_counts(loop->keeper);
	bool has_new_windows = counts.kept != loop->written.kept;

	counts.final = final;
	counts.lost += final ? count_unended(loop) : 0;

	int err = notes_flush(loop->recording->notes, with_times(loop, counts));

	if (err) {
		diag_errno(err, "cannot write %s", options->output);
		diag_hint("it opens up to its last whole window; -o and --max-size limit the next");
		return err;
	}
	err = has_new_windows ? output_publish(&loop->recording->output, true) : 0;
	if (err)
		return err;
	limit_size(loop);
	loop->written = counts;
	if (has_new_windows && options->on_windows)
		options->on_windows(options->context);
	return 0;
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

static int do_chores(struct loop *loop)
{
	if (loop->drain->drained_ns - loop->chores_ns < CHORES_NS)
		return keeper_counts(loop->keeper).kept == loop->written.kept ? 0 :
										flush(loop, false);
	loop->chores_ns = loop->drain->drained_ns;
	keeper_forget(loop->keeper);
	limit_size(loop);
	/* In case the kernel skipped the program that sees the exec. */
	loop->shared->phase = PHASE_RECORDING;

	int err = save_late_names(loop) ?: cpus_follow_hotplug(&loop->recording->cpus);
	struct note_counts counts = keeper_counts(loop->keeper);

	if (err || memcmp(&counts, &loop->written, sizeof(counts)) == 0)
		return err;
	return flush(loop, false);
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
	if (!err)
		poll(loop->fds.at, loop->fds.len, loop->drain->is_busy ? BUSY_ROUND_MS : ROUND_MS);
	return err;
}

/* For how long the machine has been suspended since it booted. Being preempted here only lowers it.
 */
static s64 slept_ms(void)
{
	struct timespec all, awake;

	clock_gettime(CLOCK_BOOTTIME, &all);
	clock_gettime(CLOCK_MONOTONIC, &awake);
	return (all.tv_sec - awake.tv_sec) * 1000 + (all.tv_nsec - awake.tv_nsec) / 1000000;
}

static int reason_to_stop(const struct loop *loop)
{
	const struct record_options *options = loop->recording->options;
	const struct rules *rules = &options->plan->rules;
	u32 spent = 0;

	for (u32 window = 0; window < rules->windows_len; window++)
		spent += rules->windows[window].is_call ||
			 (rules->windows[window].count &&
			  loop->keeper->kept[window] >= rules->windows[window].count);
	if (spent == rules->windows_len)
		return STOP_COUNT;
	if (options->tracer->fails_after_suspend && slept_ms() > loop->slept_ms + SUSPENSION_MIN_MS)
		return STOP_SUSPENDED;
	if (loop->keeper->over_size || keeper_is_over_size(loop->keeper))
		return options->max_size ? STOP_SIZE : STOP_DISK;
	if (options->duration_ns &&
	    loop->drain->drained_ns - loop->start_ns >= options->duration_ns)
		return STOP_DURATION;
	if (poll(&(struct pollfd){ options->stop_fd, POLLIN }, 1, 0) > 0)
		return STOP_ASKED;
	return target_has_ended(loop->recording->target) ? STOP_TARGET_ENDED : GO_ON;
}

static int start_threads(struct recording *recording)
{
	/* These threads alone, so that a busy target does not keep them from their work. */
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
	int err = run_round(loop) ?: flush(loop, false);

	if (err)
		return err;
	for (int try = 0; try < 3; try++)
		loop->slept_ms = MAX(loop->slept_ms, slept_ms());
	loop->start_ns = loop->chores_ns = recording->look_back.armed_ns = loop->drain->drained_ns;
	loop->shared->phase = recording->target->command_name ? PHASE_BEFORE_EXEC : PHASE_RECORDING;
	cpus_sync_gates(&loop->recording->cpus);
	err = start_threads(recording)		      ?:
		      target_start(recording->target) ?:
							output_publish(&recording->output, false);
	if (!err && recording->options->on_ready)
		recording->options->on_ready(recording->options->context);
	return err;
}

static int run(struct loop *loop, enum stop_reason *reason)
{
	for (;;) {
		int err = wait_for_work(loop) ?: run_round(loop);

		err = err ?: guard_report(loop->recording->guard).err;
		err = err ?: serve_marks(loop);
		err = err ?: do_chores(loop);
		if (err)
			return err;
		remind_windows(loop);
		return_probes_review(&loop->recording->returns,
				     SHARED_SUM(loop->shared, guessed_hits));

		int stop = reason_to_stop(loop);

		if (stop != GO_ON) {
			*reason = stop;
			return 0;
		}
	}
}

/* A probe that was under way may open one more window, so they are ended again after detaching. */
static int stop(struct loop *loop)
{
	loop->shared->closing = true;
	guard_stop(loop->recording->guard);
	keeper_forget(loop->keeper);
	remind_windows(loop);

	int err = end_windows(loop, -1, BY_DETACH) ?: run_round(loop);

	probes_fini(&loop->recording->probes);
	return_probes_stop(&loop->recording->returns);
	err = err ?: end_windows(loop, -1, BY_DETACH);
	loop->shared->phase = PHASE_STOPPED;
	cpus_sync_gates(&loop->recording->cpus);
	err = err ?: run_round(loop);
	return err ?: save_late_names(loop) ?: flush(loop, true);
}

int record(const struct record_options *options, struct target *target,
	   struct record_result *result)
{
	AUTO(recording_free) struct recording *recording = NULL;
	int err = recording_new(options, target, &recording);

	*result = (struct record_result){ .reason = STOP_ERROR };
	if (err)
		return err;

	struct loop loop = { recording, &recording->keeper, &recording->cpus.drain,
			     recording->programs, recording->programs->shared };

	err = start(&loop);
	result->started = !err;
	err = err ?: run(&loop, &result->reason);
	err = err ?: stop(&loop);
	vec_fini(&loop.fds);

	/* After an error, the windows that did not reach the file are lost. */
	result->counts = with_times(&loop, keeper_counts(loop.keeper));
	result->counts.lost += count_unended(&loop);
	result->counts.lost += result->counts.kept - loop.written.kept;
	result->counts.kept = loop.written.kept;
	result->output = recording->output.state;
	result->was_crowded = loop.shared->was_crowded;
	result->freezes = recording->demands.settings.freezes;
	result->missed_hits = programs_count_misses(recording->programs);
	if (recording->guard)
		result->guard = guard_report(recording->guard);
	result->damaged = loop.keeper->damaged;
	result->ends = loop.keeper->ends;
	result->lost_records = loop.keeper->lost_records;
	result->trace_bytes = loop.keeper->trace_bytes;
	result->file_size = notes_file_size(recording->notes);
	return err;
}
