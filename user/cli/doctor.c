// SPDX-License-Identifier: GPL-2.0-only
/* `ptsnap doctor`: whether this machine can record, and with which tracers. */
#include <argp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "attach/checks.h"
#include "attach/tracefs.h"
#include "base/diag.h"
#include "cli/commands.h"
#include "cli/selftest.h"
#include "intel_pt/events.h"
#include "intel_pt/intel_pt.h"
#include "sampler/sampler.h"

enum { SELFTEST = 0x100 };

static const struct argp_option options[] = {
	{ "selftest", SELFTEST, NULL, 0,
	  "Also trace a known function with each tracer and gate, and verify the result" },
	{ 0 },
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key != SELFTEST)
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static const struct argp parser = {
	options, parse_option, NULL,
	"Checks what recording needs of this machine, and says which tracer it will use.\v"
	"The cause and the remedy of a failed check go to standard error. The exit status is 0 if "
	"ptsnap can record here. As recording does, this loads the ptsnap module if it is installed."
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

static bool check_machine(void)
{
	struct utsname system;
	bool fit = passes(check_privileges(), "privileges");

	uname(&system);
	fit &= passes(check_kernel(), "Linux %s: BTF and lockdown", system.release);
	/* The other checks would only repeat one of these failures. */
	return fit && passes(check_probes(), "uprobes");
}

static bool check_gates(const struct pt_pmu *pmu, int best, bool selftest)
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
		if (selftest)
			fit &= passes(selftest_run(name), "gate %s: self-test", name);
	}
	return fit;
}

/* A machine that lacks PT passes. One whose PT would be chosen, and then fail, does not. */
static bool check_pt(bool selftest, bool *will_be_used)
{
	size_t aux_size = pt_default_aux_size(false);
	struct pt_pmu pmu;

	if (pt_pmu_probe(&pmu)) {
		print_line("no", "tracer pt needs Intel PT; ptsnap-lab emulates it");
		return true;
	}

	int best = gate_best(&pmu, false);

	*will_be_used = best >= 0;
	if (best < 0) {
		print_line("no", "tracer pt needs one of these gates");
		return check_gates(&pmu, best, false);
	}
	print_line("ok", "tracer pt will be used: Intel PT%s",
		   machine_is_emulated() ? " (emulated)" : "");
	return passes(pt_check_free(&pmu), "PT is free") &&
	       passes(pt_check_rings(&pmu, aux_size), "locked memory: %zu MiB of trace a CPU",
		      aux_size >> 20) &&
	       check_gates(&pmu, best, selftest);
}

static bool check_sampler(bool selftest, bool will_be_used)
{
	return passes(sampler_check(), "tracer samples %s",
		      will_be_used ? "will be used" : "is available") &&
	       (!selftest || passes(selftest_run(NULL), "tracer samples: self-test"));
}

int doctor_main(int argc, char **argv)
{
	bool selftest = false, uses_pt = false;

	argp_parse(&parser, argc, argv, 0, NULL, &selftest);
	if (!check_machine())
		return STATUS_ERROR;

	bool fit = check_pt(selftest, &uses_pt);

	return check_sampler(selftest, !uses_pt) && fit ? STATUS_DONE : STATUS_ERROR;
}
