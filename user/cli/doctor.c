// SPDX-License-Identifier: GPL-2.0-only
/* `ptsnap doctor`: whether this machine can record, and through which gate. */
#include <argp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/diag.h"
#include "capture/checks.h"
#include "capture/events.h"
#include "capture/gates.h"
#include "capture/perf_event.h"
#include "capture/tracefs.h"
#include "cli/commands.h"
#include "cli/selftest.h"

enum { SELFTEST = 0x100 };

static const struct argp_option options[] = {
	{ "selftest", SELFTEST, NULL, 0,
	  "Also trace a known function through each gate, and verify the result" },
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
	"Checks what recording needs of this machine, and says which gate it will use.\v"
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

/* Holds the rings of @cpu and of all later ones at once, as the limits apply to their sum. */
static int check_rings(const struct tracer *tracer, size_t aux_size, int cpu)
{
	if (cpu >= libbpf_num_possible_cpus())
		return 0;

	struct perf_event_attr attr = { .type = tracer->pmu_type, .disabled = true };
	AUTO(close) int fd = perf_event_open(&attr, -1, cpu, -1);
	SCOPED(ring_fini) struct ring ring = { 0 };

	/* -ENODEV is a CPU that is offline. */
	if (fd < 0 && fd != -ENODEV)
		return explain_open_failure(fd, cpu);

	int err = fd < 0 ? 0 : ring_init(&ring, fd, events_data_size(aux_size), aux_size, false);

	return err ? explain_map_failure(err, cpu, aux_size) :
		     check_rings(tracer, aux_size, cpu + 1);
}

static bool check_machine(struct tracer *tracer)
{
	size_t aux_size = events_default_aux_size(false);
	struct utsname system;
	int err = check_tracer(tracer);
	bool fit = passes(err, "Intel PT%s", !err && tracer->emulated ? " (emulated)" : "");

	uname(&system);
	fit &= passes(check_privileges(), "privileges");
	fit &= passes(check_kernel(), "Linux %s: BTF and lockdown", system.release);
	/* The other checks would only repeat one of these failures. */
	if (!fit)
		return false;
	fit &= passes(check_probes(), "uprobes");
	return passes(check_tracer_free(tracer), "PT is free") &&
	       passes(check_rings(tracer, aux_size, 0), "locked memory: %zu MiB of trace a CPU",
		      aux_size >> 20) &&
	       fit;
}

static bool check_gates(const struct tracer *tracer, bool selftest)
{
	int best = gate_choose(tracer, GATE_BEST, false);
	bool fit = true;

	if (best < 0)
		return passes(best, "gates");
	for (int gate = GATE_KFUNC; gate <= GATE_ALWAYS; gate++) {
		const char *name = gate_name(gate), *need = gate_obstacle(tracer, gate, false);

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

int doctor_main(int argc, char **argv)
{
	struct tracer tracer;
	bool selftest = false;

	argp_parse(&parser, argc, argv, 0, NULL, &selftest);
	return check_machine(&tracer) && check_gates(&tracer, selftest) ? STATUS_DONE :
									  STATUS_ERROR;
}
