// SPDX-License-Identifier: GPL-2.0-only
/* `ptsnap doctor`: whether this machine can record, and with which tracers. */
#include <argp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "attach/checks.h"
#include "attach/features.h"
#include "attach/tracefs.h"
#include "base/diag.h"
#include "cli/bug_report.h"
#include "cli/commands.h"
#include "cli/selftest.h"
#include "intel_pt/events.h"
#include "intel_pt/intel_pt.h"
#include "sampler/sampler.h"

enum { SELFTEST = 0x100, REPORT };

struct checkup {
	bool selftest;
	const char *report; /* the file to write, or NULL */
	const char *folder; /* in which its parts are gathered */
};

static const struct argp_option options[] = {
	{ "selftest", SELFTEST, NULL, 0,
	  "Also trace a known function with each tracer and gate, and verify the result" },
	{ "report", REPORT, "FILE", 0,
	  "Also write all that a bug report needs to FILE, a .tar.gz with no private data" },
	{ 0 },
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct checkup *checkup = state->input;

	if (key == SELFTEST)
		checkup->selftest = true;
	else if (key == REPORT)
		checkup->report = arg;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp parser = {
	options, parse_option, NULL,
	"Checks what recording needs of this machine, and says which tracer it will use.\v"
	"The cause and the remedy of a failed check go to standard error. The exit status is 0 if "
	"ptsnap can record here. As recording does, this loads the ptsnap module if it is installed."
	"\n\nExamples:\n"
	"  sudo ptsnap doctor\n"
	"  sudo ptsnap doctor --selftest --report=ptsnap-report.tar.gz"
};

/* Prints a line of the report, in order with the messages on standard error. */
PRINTF(2, 3) static void print_line(const char *verdict, const char *format, ...)
{
	va_list args;

	printf("%-6s", verdict);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
}

#define passes(err, ...)                                          \
	({                                                        \
		bool passed_ = !(err);                            \
		print_line(passed_ ? "ok" : "FAIL", __VA_ARGS__); \
		passed_;                                          \
	})

static int check_probes(void)
{
	AUTO(close) int fd = tracefs_open(true);

	if (fd < 0)
		return fail_errno(fd, "cannot mount tracefs");
	if (!faccessat(fd, "uprobe_events", F_OK, 0))
		return 0;
	diag("the kernel has no uprobes, so functions of programs cannot be triggers");
	diag_hint("use a kernel built with CONFIG_UPROBE_EVENTS=y");
	return -ENOTSUP;
}

/* All the programs, for a script of one window. */
static int check_programs(enum gate gate)
{
	static const struct rules rules = { .windows_len = 1, .windows[0].closes_on_return = true };
	struct settings settings = { gate,
				     .recorder_pid = getpid(),
				     .period_ns = 1000000000 / SAMPLER_RATE_DEFAULT,
				     .holds = true,
				     .sees_wakers = true,
				     .signal_hooks_len = 1 };
	AUTO(programs_free) struct programs *programs = NULL;

	return programs_new(
		&rules, &settings,
		(struct program_needs){ true, true, true, true, true, kernel_can_finish() },
		&programs);
}

static bool check_machine(void)
{
	struct utsname system;
	bool fit = passes(check_privileges(), "privileges");

	uname(&system);
	fit &= passes(check_kernel(), "Linux %s: BTF and lockdown", system.release);
	if (check_version())
		print_line("no", "Linux 6.1 or later");
	/* The other checks would only repeat one of these failures. */
	return fit && passes(check_probes(), "uprobes") &&
	       passes(check_programs(GATE_ALWAYS), "BPF programs");
}

static bool check_gates(const struct pt_pmu *pmu, int best, const struct checkup *checkup)
{
	bool fit = true;

	for (int gate = GATE_KFUNC; gate <= GATE_ALWAYS; gate++) {
		const char *name = gate_name(gate), *need = gate_obstacle(pmu, gate, false);

		if (need) {
			print_line("no", "gate %s needs %s", name, need);
			continue;
		}
		print_line("ok", "gate %s %s", name,
			   gate == best ? "will be used" : "is available");
		if (checkup->selftest)
			fit &= passes(selftest_run(name, checkup->folder), "gate %s: self-test",
				      name);
	}
	return fit;
}

/* A machine that lacks PT passes. One whose PT would be chosen, and then fail, does not. */
static bool check_pt(const struct checkup *checkup, bool *will_be_used)
{
	struct pt_pmu pmu;

	if (pt_pmu_probe(&pmu)) {
		print_line("no", "tracer pt needs Intel PT; ptsnap-lab emulates it");
		return true;
	}

	size_t aux_size = pt_default_aux_size(&pmu, false);
	int best = gate_best(&pmu, false);

	*will_be_used = best >= 0;
	if (best < 0) {
		print_line("no", "tracer pt needs one of these gates");
		return check_gates(&pmu, best, checkup);
	}
	print_line("ok", "tracer pt will be used: Intel PT%s",
		   machine_is_emulated() ? " (emulated)" : "");
	return passes(pt_check_free(&pmu), "PT is free") &&
	       passes(pt_check_rings(&pmu, aux_size), "locked memory: %zu MiB of trace a CPU",
		      aux_size >> 20) &&
	       check_gates(&pmu, best, checkup);
}

static bool check_sampler(const struct checkup *checkup, bool will_be_used)
{
	return passes(check_programs(GATE_TIMER), "tracer samples %s",
		      will_be_used ? "will be used" : "is available") &&
	       (!checkup->selftest ||
		passes(selftest_run(NULL, checkup->folder), "tracer samples: self-test"));
}

static int check_all(void *context, const char *folder)
{
	struct checkup *checkup = context;
	bool uses_pt = false;

	checkup->folder = folder;
	if (!check_machine())
		return STATUS_ERROR;

	bool fit = check_pt(checkup, &uses_pt);

	return check_sampler(checkup, !uses_pt) && fit ? STATUS_DONE : STATUS_ERROR;
}

int doctor_main(int argc, char **argv)
{
	struct checkup checkup = { 0 };

	argp_parse(&parser, argc, argv, 0, NULL, &checkup);
	return checkup.report ? bug_report_write(checkup.report, check_all, &checkup) :
				check_all(&checkup, NULL);
}
