// SPDX-License-Identifier: GPL-2.0-only
/* Opens the events of each CPU, and gives the drain a lane for them. */
#include "record/cpus.h"

#include <time.h>

#include "attach/checks.h"
#include "attach/perf_event.h"
#include "base/diag.h"

/* All CPUs' rings of one kind take no more than this, unless each is at its least. */
#define RINGS_TOTAL_MAX (256 << 20)
#define RING_SIZE_MIN (512 << 10)
#define SIGHTINGS_SIZE (4 << 20)
/* Two to see that a CPU's events are dead, one to open new ones, and some to spare. */
#define HOTPLUG_CHECKS 6

struct cpu {
	struct lane lane; /* first: the drain's lanes point to it */
	int number;
	int mark_fd;
	int stacks_fd, sightings_fd; /* only until the programs have them */
	struct ring marks;
	struct bpf_link *tick;
	u64 enabled_ns;
};

static size_t fit_to_machine(size_t size)
{
	while (size > RING_SIZE_MIN && size * sysconf(_SC_NPROCESSORS_ONLN) > RINGS_TOTAL_MAX)
		size /= 2;
	return size;
}

static int open_marks(const struct cpus *cpus, struct cpu *cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.ksymbol = cpus->kernel,
		.text_poke = cpus->kernel,
		.watermark = true,
		.wakeup_watermark = cpus->tracer->wakeup_size,
		.use_clockid = cpus->tracer->uses_monotonic_clock,
		.clockid = cpus->tracer->uses_monotonic_clock ? CLOCK_MONOTONIC : 0,
	};

	cpu->mark_fd = perf_event_open(&attr, -1, cpu->number, -1);
	return MIN(cpu->mark_fd, 0);
}

static int map_marks(const struct cpus *cpus, struct cpu *cpu)
{
	size_t size = fit_to_machine(cpus->tracer->marks_size);
	int err = ring_init(&cpu->marks, cpu->mark_fd, size);

	if (!err || err == -ENODEV)
		return err;
	diag_errno(err, "cannot map %zu KiB of buffer on CPU %d", size >> 10, cpu->number);
	diag_hint("raise the memlock limit (ulimit -l) or kernel.perf_event_mlock_kb");
	return err;
}

static int open_stacks(const struct cpu *cpu, struct stack_ring *ring, size_t size, int *fd)
{
	size = fit_to_machine(size);
	*fd = stack_ring_init(ring, size);
	if (*fd >= 0)
		return 0;
	return fail_errno(*fd, "cannot make a ring of %zu KiB for the stacks of CPU %d", size >> 10,
			  cpu->number);
}

static void cpu_free(const struct cpus *cpus, struct cpu *cpu)
{
	if (!cpu)
		return;
	programs_set_mark_event(cpus->programs, cpu->number, -1);
	if (cpu->lane.trace)
		cpus->tracer->ops->close_cpu(cpu->lane.trace);
	bpf_link__destroy(cpu->tick);
	ring_fini(&cpu->marks);
	close_auto(&cpu->mark_fd);
	close_auto(&cpu->stacks_fd);
	close_auto(&cpu->sightings_fd);
	lane_fini(&cpu->lane);
	free(cpu);
}

static int explain(int err, int number)
{
	return !err || err == -ENODEV ? err : explain_open_failure(err, number);
}

/* Leaves the lane of a CPU that is offline NULL. */
static int open_cpu(struct cpus *cpus, int number)
{
	struct tracer *tracer = cpus->tracer;
	struct cpu *cpu = malloc(sizeof(*cpu));

	if (!cpu)
		return -ENOMEM;
	*cpu = (struct cpu){ { &cpu->marks, .sink = cpus->sink }, number, -1, -1, -1 };
	cpu->lane.looks_back = cpus->programs->settings.looks_back;

	int err = explain(open_marks(cpus, cpu), number);

	err = err ?: tracer->ops->open_cpu(tracer, cpus->programs, number, &cpu->lane.trace);
	err = err ?: map_marks(cpus, cpu);
	err = err ?: open_stacks(cpu, &cpu->lane.stacks, tracer->stacks_size, &cpu->stacks_fd);
	if (!err && cpus->programs->settings.sees_wakers)
		err = open_stacks(cpu, &cpu->lane.sightings, SIGHTINGS_SIZE, &cpu->sightings_fd);
	err = err   ?:
		      explain(cpus->tick_ns ? programs_tick(cpus->programs, cpus->tick_ns, -1,
							    number, &cpu->tick) :
					      0,
			      number);
	err = err ?: explain(programs_set_mark_event(cpus->programs, number, cpu->mark_fd), number);
	if (err) {
		cpu_free(cpus, cpu);
		return err == -ENODEV ? 0 : err;
	}
	cpus->drain.lanes.at[number] = &cpu->lane;
	return 0;
}

/* Gives the programs the rings of stacks of the CPUs that are new, which starts their marks. */
static int start_new_cpus(struct cpus *cpus)
{
	AUTO(free) u32 *numbers = calloc(2 * cpus->drain.lanes.len + 1, sizeof(*numbers));
	AUTO(free) int *fds = calloc(2 * cpus->drain.lanes.len + 1, sizeof(*fds));
	u32 len = 0;

	if (!numbers || !fds)
		return -ENOMEM;
	vec_for_each(lane, &cpus->drain.lanes) {
		struct cpu *cpu = (struct cpu *)*lane;

		if (cpu && cpu->sightings_fd >= 0) {
			numbers[len] = cpus->programs->cpus_len + cpu->number;
			fds[len++] = TAKE_FD(cpu->sightings_fd);
		}
		if (cpu && cpu->stacks_fd >= 0) {
			numbers[len] = cpu->number;
			fds[len++] = TAKE_FD(cpu->stacks_fd);
		}
	}

	int err = len ? programs_set_stack_rings(cpus->programs, numbers, fds, len) : 0;

	for (u32 i = 0; i < len; i++) {
		close(fds[i]);
		if (numbers[i] < cpus->programs->cpus_len)
			programs_sync(cpus->programs, numbers[i]);
	}
	return err ? fail_errno(err, "cannot give the BPF programs their rings") : 0;
}

int cpus_open(struct cpus *cpus)
{
	lane_vec *lanes = &cpus->drain.lanes;
	bool any = false;

	cpus->drain.tracer = cpus->tracer;
	for (u32 number = 0; number < cpus->programs->cpus_len; number++) {
		int err = vec_push(lanes, NULL) ?: open_cpu(cpus, number);

		if (err)
			return err;
		any |= !!lanes->at[number];
	}
	return any ? start_new_cpus(cpus) : fail(-ENODEV, "no CPU would open a trace event");
}

void cpus_close(struct cpus *cpus)
{
	vec_for_each(lane, &cpus->drain.lanes)
		cpu_free(cpus, (struct cpu *)*lane);
	drain_fini(&cpus->drain);
}

/* Whether the CPU has been offline, which ends its events for good, since the call before last. */
static bool is_dead(struct cpu *cpu)
{
	struct {
		u64 count, enabled_ns;
	} reading;
	u64 before_ns = cpu->enabled_ns;

	if (read(cpu->mark_fd, &reading, sizeof(reading)) != sizeof(reading))
		return true;
	cpu->enabled_ns = reading.enabled_ns;
	return reading.enabled_ns == before_ns;
}

static int bury(struct cpus *cpus, struct lane **lane)
{
	const struct record_lost unknown = { { PERF_RECORD_LOST } };
	struct drain *drain = &cpus->drain;
	int err = drain_round(drain) ?: lane_take_loss(*lane, drain->drained_ns);

	cpu_free(cpus, (struct cpu *)TAKE(*lane));
	/* Records from after it came back, if it has, went nowhere. */
	return err   ?:
		       cpus->sink->take_record(cpus->sink->context, &unknown.header,
					       drain->drained_ns);
}

int cpus_follow_hotplug(struct cpus *cpus)
{
	u64 hotplugs = cpus->programs->shared->hotplugs;
	int err = 0;

	/* Asking an event interrupts its CPU, so that is done only for a while after a change. */
	cpus->checks_left = hotplugs == cpus->hotplugs ? cpus->checks_left : HOTPLUG_CHECKS;
	cpus->hotplugs = hotplugs;
	if (!cpus->checks_left)
		return 0;
	cpus->checks_left--;
	for (size_t number = 0; !err && number < cpus->drain.lanes.len; number++) {
		struct lane **lane = &cpus->drain.lanes.at[number];

		/* Dead events hold the hardware for a grace period, so new ones wait a call. */
		if (!*lane)
			err = open_cpu(cpus, number);
		else if (is_dead((struct cpu *)*lane))
			err = bury(cpus, lane);
	}
	return err ?: start_new_cpus(cpus);
}

void cpus_sync_gates(struct cpus *cpus)
{
	vec_for_each(lane, &cpus->drain.lanes)
		if (*lane)
			programs_sync(cpus->programs, (*lane)->trace->cpu);
}

void cpus_sync_target(struct cpus *cpus)
{
	vec_for_each(lane, &cpus->drain.lanes)
		if (*lane && programs_run_target(cpus->programs, (*lane)->trace->cpu))
			programs_sync(cpus->programs, (*lane)->trace->cpu);
}

int cpus_add_poll_fds(const struct cpus *cpus, pollfd_vec *fds)
{
	vec_for_each(lane, &cpus->drain.lanes) {
		const struct cpu *cpu = (const struct cpu *)*lane;

		if (cpu && (vec_push(fds, (struct pollfd){ cpu->mark_fd, POLLIN }) ||
			    vec_push(fds, (struct pollfd){ cpu->lane.trace->poll_fd, POLLIN })))
			return -ENOMEM;
	}
	return 0;
}
