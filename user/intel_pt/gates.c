// SPDX-License-Identifier: GPL-2.0-only
/* Probes which gates this machine offers. */
#include "intel_pt/gates.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "attach/perf_event.h"
#include "base/diag.h"

static const char *const names[] = {
	[GATE_KFUNC] = "kfunc",
	[GATE_AUX_ACTION] = "aux-action",
	[GATE_ALWAYS] = "always",
};

const char *gate_name(enum gate gate)
{
	return names[gate];
}

int gate_parse(const char *name)
{
	for (size_t gate = 0; gate < ARRAY_SIZE(names); gate++)
		if (strcmp(name, names[gate]) == 0)
			return gate;
	return -EINVAL;
}

static bool module_is_loaded(void)
{
	return access("/sys/kernel/btf/ptsnap", R_OK) == 0;
}

static bool load_module(void)
{
	char *argv[] = { "modprobe", "--quiet", "ptsnap", NULL }, *no_environment[] = { NULL };
	pid_t pid;

	if (!module_is_loaded() &&
	    !posix_spawn(&pid, "/sbin/modprobe", NULL, NULL, argv, no_environment))
		waitpid(pid, NULL, 0);
	return module_is_loaded();
}

static bool can_start_paused(const struct pt_pmu *pmu)
{
	struct perf_event_attr attr = { .type = pmu->type, .disabled = true };

	perf_event_set_aux_action(&attr, AUX_START_PAUSED);

	AUTO(close) int fd = perf_event_open(&attr, 0, -1, -1);

	/* EBUSY comes after the check of the attribute, so the kernel does know it. */
	return fd >= 0 || fd == -EBUSY;
}

const char *gate_obstacle(const struct pt_pmu *pmu, enum gate gate, bool has_tracepoints)
{
	if (pmu->lacks_clock)
		return "a kernel that keeps time by the TSC, which this one has found unstable or does not use (see dmesg)";
	if (gate == GATE_KFUNC && load_module())
		return NULL;
	if (gate == GATE_KFUNC)
		return access("/sys/module/ptsnap", F_OK) ?
			       "the ptsnap module, which is not installed or may not be loaded" :
			       "a ptsnap module that was built with BTF";
	if (!pmu->has_fine_time || !pmu->has_filters)
		return "a CPU with cycle-accurate trace and address filters (Skylake or later)";
	if (gate == GATE_ALWAYS)
		return NULL;
	/* This gate fires a tracepoint, and perf drops one that fires inside another. */
	if (has_tracepoints)
		return "windows that do not open or close on a tracepoint";
	return can_start_paused(pmu) ? NULL :
				       "Linux 6.13, or a 6.12 with its pause and resume of PT";
}

int gate_best(const struct pt_pmu *pmu, bool has_tracepoints)
{
	for (int gate = GATE_KFUNC; gate <= GATE_ALWAYS; gate++)
		if (!gate_obstacle(pmu, gate, has_tracepoints))
			return gate;
	return -ENOTSUP;
}

int gate_choose(const struct pt_pmu *pmu, int wanted, bool has_tracepoints)
{
	int gate = wanted == GATE_BEST ? MAX(gate_best(pmu, has_tracepoints), GATE_KFUNC) : wanted;
	const char *need = gate_obstacle(pmu, gate, has_tracepoints);

	if (!need)
		return gate;
	diag("the %s gate needs %s", gate_name(gate), need);
	if (gate_best(pmu, has_tracepoints) < 0)
		diag_hint("no gate works here; use --tracer=samples");
	else
		diag_hint("leave out --gate, and ptsnap picks one that works");
	return -ENOTSUP;
}
