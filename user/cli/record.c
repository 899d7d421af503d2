// SPDX-License-Identifier: GPL-2.0-only
/* `ptsnap record`: from flags to a script, to a plan, to a capture. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "attach/checks.h"
#include "attach/features.h"
#include "attach/tracefs.h"
#include "base/clock.h"
#include "base/diag.h"
#include "base/table.h"
#include "cli/commands.h"
#include "cli/outlines.h"
#include "cli/record_live.h"
#include "cli/record_summary.h"
#include "intel_pt/intel_pt.h"
#include "sampler/sampler.h"
#include "script/script.h"
#include "script/tree.h"

/* Ctrl-C reaches the command too, and it is given this long to act on it. */
#define COMMAND_GRACE_MS 1000

struct run {
	struct record_args *args;
	const struct script *script;
	struct plan *plan;
	struct live_printer printer;
	int err;
};

static void on_ready(void *context)
{
	struct run *run = context;
	const struct record_args *args = run->args;

	if (args->record.is_live)
		run->err = run->err ?: live_printer_start(&run->printer, &args->live);
	if (!args->target.command && isatty(STDERR_FILENO))
		diag("recording; Ctrl-C stops");
	if (args->ready_fd >= 0)
		dprintf(args->ready_fd, "%d\n", getpid());
	if (args->ready_fd > STDERR_FILENO)
		close(args->ready_fd);
}

static void on_file(void *context, int fd)
{
	struct run *run = context;

	if (run->args->record.is_live)
		run->err = run->err ?: live_printer_add_file(&run->printer, fd);
}

static void on_windows(void *context)
{
	live_printer_wake(&((struct run *)context)->printer);
}

/* Whether @number would end us, and may come from outside rather than from a fault of ours. */
static bool is_fatal(int number)
{
	static const int others[] = { SIGCHLD, SIGCONT, SIGURG, SIGWINCH, SIGTSTP, SIGTTIN,
				      SIGTTOU, SIGSEGV, SIGBUS, SIGILL,	  SIGFPE };
	struct sigaction action;

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (number == others[i])
			return false;
	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_DFL;
}

static int divert_signals(const sigset_t *signals)
{
	sigprocmask(SIG_BLOCK, signals, NULL);

	int fd = signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? fail_errno(-errno, "cannot catch signals") : fd;
}

static int catch_rotations(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR2);
	return divert_signals(&signals);
}

/* Returns a descriptor that can be read once we are asked to stop. */
static int catch_signals(bool rotates)
{
	sigset_t signals;

	/* A closed pipe or a full disk must end in an error and a summary. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* If this is ignored, the kernel drops the command's status. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&signals);
	/* Even if ignored, as SIGINT is in a script's background job. */
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	for (int number = 1; number < NSIG; number++)
		if (is_fatal(number))
			sigaddset(&signals, number);
	if (rotates)
		sigdelset(&signals, SIGUSR2);
	return divert_signals(&signals);
}

/* The command is never stopped: it runs on untraced, and we wait unless we are told not to. */
static bool await_command(struct target *target, int stop_fd, int *status)
{
	if (!target->command_name)
		return false;

	struct pollfd fds[] = { { target->root_fds.at[0], POLLIN }, { stop_fd, POLLIN } };

	if (poll(fds, ARRAY_SIZE(fds), COMMAND_GRACE_MS) == 0) {
		diag("recording is over; waiting for %s to exit", target->command_name);
		poll(fds, ARRAY_SIZE(fds), -1);
	}
	poll(fds, 1, COMMAND_GRACE_MS);
	return target_reap(target, status);
}

static void name_signal(int stop_fd)
{
	struct signalfd_siginfo info;

	if (read(stop_fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo != SIGINT && info.ssi_signo != SIGTERM)
		diag("stopped by signal %d (SIG%s)", info.ssi_signo,
		     sigabbrev_np(info.ssi_signo) ?: "RT");
}

static int usage_status_of(int err)
{
	return err == -EINVAL ? STATUS_USAGE : exit_status_of(err);
}

/* The choice holds for later plans too, as a file has one tracer. */
static int choose_tracer(struct record_args *args, struct tracer **out)
{
	struct pt_pmu pmu;
	bool has_pt = args->tracer != TRACER_SAMPLES && !pt_pmu_probe(&pmu);

	if (args->tracer == TRACER_PT && !has_pt) {
		diag("this machine has no Intel Processor Trace, which --tracer=pt, --gate and "
		     "--aux-size ask for");
		diag_hint("leave them out to record samples, or run the command in a VM that "
			  "emulates PT: ptsnap-lab -- ptsnap ...");
		return -ENODEV;
	}
	if (args->tracer == TRACER_AUTO && has_pt && gate_best(&pmu, false) < 0) {
		diag("recording samples, as PT needs %s", gate_obstacle(&pmu, GATE_KFUNC, false));
		has_pt = false;
	}
	args->tracer = has_pt ? TRACER_PT : TRACER_SAMPLES;
	return has_pt ? pt_tracer_new(&pmu, args->gate, args->aux_size, out) :
			sampler_new(args->rate_hz, out);
}

static struct plan_target plan_target_of(const struct record_args *args, int tracefs_fd)
{
	return (struct plan_target){ args->target.command,  args->target.pids.at,
				     args->target.pids.len, MAX(tracefs_fd, -1),
				     kernel_can_finish(),   .ignores_wakers = args->no_wakers };
}

/* The script is good in itself, and may be meant for another machine, so its probes may fail. */
static int dry_run(const struct record_args *args, const struct script *script, const char *text)
{
	const struct target_options *target = &args->target;

	fputs(text, stdout);
	fflush(stdout);
	if (target->command || target->pids.len || target->all || target->cgroup) {
		AUTO(close) int tracefs_fd = tracefs_open(true);

		outlines_print(script, plan_target_of(args, tracefs_fd));
	}
	return STATUS_DONE;
}

static int make_plan(struct run *run)
{
	struct plan_target where = plan_target_of(run->args, run->args->record.tracefs_fd);
	struct plan *plan;
	int err = plan_new(run->script, &where, &plan);

	if (err)
		return err;
	plan_free_auto(&run->plan);
	run->args->record.plan = run->plan = plan;
	return 0;
}

static int make_tracer(struct record_args *args)
{
	struct tracer *tracer;
	int err = choose_tracer(args, &tracer);

	if (err)
		return err;
	tracer_free_auto(&args->record.tracer);
	args->record.tracer = tracer;
	return 0;
}

static int replan(void *context)
{
	struct run *run = context;

	return make_plan(run) ?: make_tracer(run->args);
}

/* Only a script that watches one cgroup or machine again goes on with an earlier series. */
static u64 series_id_of(const struct script *script, const struct target *target)
{
	char host[HOST_NAME_MAX + 1] = "";
	const char *texts[] = { script->text, host, target->cgroup_path ?: "" };
	u64 id = target->scope == SCOPE_PROCESSES ? clock_ns(CLOCK_REALTIME) : HASH_START;

	gethostname(host, sizeof(host) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		id = hash_bytes(id, texts[i], strlen(texts[i]) + 1);
	return id ?: 1;
}

static int record_plan(struct run *run)
{
	AUTO(target_free) struct target *target = NULL;
	struct record_args *args = run->args;
	struct record_options *options = &args->record;
	struct record_result result;
	int status, err = target_new(&args->target, strcmp(options->output, "-") == 0, &target);
	AUTO(close) int stop_fd = err ?: catch_signals(options->rotates);
	AUTO(close) int rotate_fd = stop_fd >= 0 && options->rotates ? catch_rotations() : -1;

	if (stop_fd < 0 || (options->rotates && rotate_fd < 0))
		return exit_status_of(stop_fd < 0 ? stop_fd : rotate_fd);
	options->stop_fd = stop_fd;
	options->rotate_fd = rotate_fd;
	options->series_id = options->rotates ? series_id_of(run->script, target) : 0;
	options->on_ready = on_ready;
	options->on_file = on_file;
	options->on_windows = on_windows;
	options->replan = replan;
	options->context = run;
	err = record(options, target, &result);
	run->err = live_printer_finish(&run->printer) ?: run->err;
	if (result.started) {
		bool has_status = await_command(target, stop_fd, &status);

		if (result.reason == STOP_ASKED)
			name_signal(stop_fd);
		record_summary_print(args, &result, has_status ? &status : NULL);
	}
	if (err || run->err)
		return exit_status_of(err ?: run->err);
	return result.counts.kept ? STATUS_DONE : STATUS_NO_WINDOW;
}

static void run_fini(struct run *run)
{
	plan_free_auto(&run->plan);
	tracer_free_auto(&run->args->record.tracer);
}

static int record_script(struct record_args *args, const struct script *script)
{
	if (check_privileges() || check_kernel())
		return STATUS_ERROR;

	AUTO(close) int tracefs_fd = args->record.tracefs_fd = tracefs_open(true);
	SCOPED(run_fini) struct run run = { args, script };
	int err = make_plan(&run);

	if (err)
		return usage_status_of(err);
	err = make_tracer(args);
	if (!err && tracefs_fd < 0)
		err = fail_errno(tracefs_fd, "cannot mount tracefs");
	return err ? exit_status_of(err) : record_plan(&run);
}

static bool is_stream(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || (!stat(path, &status) && !S_ISREG(status.st_mode));
}

static int check_output(const struct record_options *options, const struct script *script)
{
	bool has_slowest = false;

	for (u32 i = 0; i < script->windows_len; i++)
		has_slowest |= window_has(&script->windows[i], CLAUSE_SLOWEST);
	if (options->is_live && is_stream(options->output))
		return fail(-EINVAL, "--live reads the capture back, so -o must be a file");
	if (options->rotates && is_stream(options->output))
		return fail(
			-EINVAL,
			"with --rotate, -o starts the name of each file, as in -o /var/tmp/slow.data");
	if (has_slowest && is_stream(options->output))
		return fail(
			-EINVAL,
			"--slowest takes windows out of the capture again, so -o must be a file");
	if (has_slowest && options->is_live) {
		diag("--live cannot know which windows will stay the slowest");
		diag_hint(
			"`ptsnap show` reads the slowest so far at any time; --slower-than=p99 goes with --live");
		return -EINVAL;
	}
	return 0;
}

int record_main(int argc, char **argv)
{
	SCOPED(record_args_fini) struct record_args args = { 0 };
	AUTO(script_free) struct script *script = NULL;
	AUTO(free) char *text = NULL;

	record_args_parse(argc, argv, &args);

	int err = window_flags_lower(&args.windows, &text);

	err = err ?: script_parse(window_flags_name(&args.windows), text, strlen(text), &script);
	err = err ?: check_output(&args.record, script);
	if (err)
		return usage_status_of(err);
	return args.dry_run ? dry_run(&args, script, text) : record_script(&args, script);
}
