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
#include "base/diag.h"
#include "cli/commands.h"
#include "cli/outlines.h"
#include "cli/record_live.h"
#include "cli/record_summary.h"
#include "intel_pt/intel_pt.h"
#include "sampler/sampler.h"
#include "script/script.h"

/* Ctrl-C reaches the command too, and it is given this long to act on it. */
#define COMMAND_GRACE_MS 1000

struct run {
	struct record_args *args;
	struct live_printer printer;
	int err;
};

static void on_ready(void *context)
{
	struct run *run = context;
	const struct record_args *args = run->args;

	if (args->live)
		run->err = live_printer_start(&run->printer, args->record.output, args->json);
	if (!args->target.command && isatty(STDERR_FILENO))
		diag("recording; Ctrl-C stops");
	if (args->ready_fd >= 0)
		dprintf(args->ready_fd, "%d\n", getpid());
	if (args->ready_fd > STDERR_FILENO)
		close(args->ready_fd);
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

/* Returns a descriptor that can be read once we are asked to stop. */
static int catch_signals(void)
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
	sigprocmask(SIG_BLOCK, &signals, NULL);

	int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

	return fd < 0 ? fail_errno(-errno, "cannot catch signals") : fd;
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

static int record_plan(struct record_args *args)
{
	AUTO(target_free) struct target *target = NULL;
	struct record_options *options = &args->record;
	struct record_result result;
	struct run run = { args };
	int status, err = target_new(&args->target, strcmp(options->output, "-") == 0, &target);
	AUTO(close) int stop_fd = err ?: catch_signals();

	if (stop_fd < 0)
		return exit_status_of(stop_fd);
	options->stop_fd = stop_fd;
	options->on_ready = on_ready;
	options->on_windows = on_windows;
	options->context = &run;
	err = record(options, target, &result);
	run.err = live_printer_finish(&run.printer) ?: run.err;
	if (result.started) {
		bool has_status = await_command(target, stop_fd, &status);

		if (result.reason == STOP_ASKED)
			name_signal(stop_fd);
		record_summary_print(args, &result, has_status ? &status : NULL);
	}
	if (err || run.err)
		return exit_status_of(err ?: run.err);
	return result.counts.kept ? STATUS_DONE : STATUS_NO_WINDOW;
}

static int usage_status_of(int err)
{
	return err == -EINVAL ? STATUS_USAGE : exit_status_of(err);
}

static int choose_tracer(const struct record_args *args, struct tracer **out)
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

static int record_script(struct record_args *args, const struct script *script)
{
	AUTO(tracer_free) struct tracer *tracer = NULL;

	if (check_privileges() || check_kernel())
		return STATUS_ERROR;

	AUTO(close) int tracefs_fd = tracefs_open(true);
	AUTO(plan_free) struct plan *plan = NULL;
	struct plan_target where = plan_target_of(args, tracefs_fd);
	int err = plan_new(script, &where, &plan);

	if (err)
		return usage_status_of(err);
	err = choose_tracer(args, &tracer);
	if (!err && tracefs_fd < 0)
		err = fail_errno(tracefs_fd, "cannot mount tracefs");
	if (err)
		return exit_status_of(err);
	args->record.tracer = tracer;
	args->record.plan = plan;
	args->record.tracefs_fd = tracefs_fd;
	return record_plan(args);
}

static bool is_stream(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || (!stat(path, &status) && !S_ISREG(status.st_mode));
}

int record_main(int argc, char **argv)
{
	SCOPED(record_args_fini) struct record_args args = { 0 };
	AUTO(script_free) struct script *script = NULL;
	AUTO(free) char *text = NULL;

	record_args_parse(argc, argv, &args);
	if (args.live && is_stream(args.record.output))
		return fail(STATUS_USAGE, "--live reads the capture back, so -o must be a file");

	int err = window_flags_lower(&args.windows, &text);

	err = err ?: script_parse(window_flags_name(&args.windows), text, strlen(text), &script);
	if (err)
		return usage_status_of(err);
	return args.dry_run ? dry_run(&args, script, text) : record_script(&args, script);
}
