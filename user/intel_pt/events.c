// SPDX-License-Identifier: GPL-2.0-only
/* Opens the PT events of a CPU, as its gate needs them. */
#include "intel_pt/events.h"

#include <asm/perf_regs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "attach/checks.h"
#include "attach/perf_event.h"
#include "base/diag.h"

#define AUX_SIZE_DEFAULT (32 << 20)
/* A look-back ring is searched whole at every trigger. */
#define AUX_SIZE_LOOKING_BACK (4 << 20)
/* For a CPU that cannot scatter its output, the driver needs two contiguous halves. */
#define AUX_SIZE_ONE_REGION (4 << 20)
#define AUX_TOTAL_DEFAULT (512 << 20)
#define BUSY_TRIES 40
#define BUSY_PAUSE_US 50000
#define RECORDS_SIZE_MIN (512 << 10)
#define RECORDS_SIZE_MAX (8 << 20)

size_t pt_default_aux_size(const struct pt_pmu *pmu, bool looks_back)
{
	size_t size = looks_back	    ? AUX_SIZE_LOOKING_BACK :
		      pmu->needs_one_region ? AUX_SIZE_ONE_REGION :
					      AUX_SIZE_DEFAULT;

	while (size > AUX_SIZE_LOOKING_BACK &&
	       size * sysconf(_SC_NPROCESSORS_ONLN) > AUX_TOTAL_DEFAULT)
		size /= 2;
	return size;
}

size_t pt_records_size(size_t aux_size)
{
	return MIN(MAX(aux_size / 2, RECORDS_SIZE_MIN), RECORDS_SIZE_MAX);
}

static struct perf_event_attr trace_attr(const struct pt_event_options *options)
{
	return (struct perf_event_attr){
		.type = options->pmu->type,
		.config = options->pmu->config,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.disabled = true,
		.pinned = true,
		.exclude_kernel = !options->kernel,
		.exclude_hv = true,
		.watermark = true,
		.wakeup_watermark = pt_records_size(options->aux_size) / 4,
		.aux_watermark = options->aux_size / 4,
	};
}

static int redirect(const struct pt_events *events, int fd)
{
	if (fd < 0)
		return fd;
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->trace_fd) ? -errno : 0;
}

/*
 * The driver takes events of CPUs or of threads, never both. So where threads are traced, the ring
 * belongs to an event of our own thread, which is never enabled.
 */
static int open_trace(struct pt_events *events)
{
	const struct pt_event_options *options = events->options;
	enum gate gate = options->programs->settings.gate;
	struct perf_event_attr attr = trace_attr(options);
	pid_t tid = options->traces_threads ? 0 : -1;

	perf_event_set_aux_action(&attr, gate == GATE_ALWAYS ? 0 : AUX_START_PAUSED);
	events->trace_fd = perf_event_open(&attr, tid, events->cpu, -1);
	if (gate == GATE_KFUNC && (events->trace_fd == -EINVAL || events->trace_fd == -ENOTSUP)) {
		/* This kernel cannot start it paused, so the first cpus_sync_gates() pauses it. */
		perf_event_set_aux_action(&attr, 0);
		events->trace_fd = perf_event_open(&attr, tid, events->cpu, -1);
	}
	return MIN(events->trace_fd, 0);
}

/* After a ptsnap is killed, the kernel frees its PT events an RCU grace period later. */
static int open_trace_patiently(struct pt_events *events)
{
	int err = open_trace(events);

	for (int try = 0; err == -EBUSY && try < BUSY_TRIES; try++) {
		usleep(BUSY_PAUSE_US);
		err = open_trace(events);
	}
	return err;
}

static int open_for_thread(void *context, pid_t tid)
{
	struct pt_events *events = context;
	struct perf_event_attr attr = trace_attr(events->options);

	attr.inherit = true;

	AUTO(close) int fd = perf_event_open(&attr, tid, events->cpu, -1);

	/* A new thread has inherited an event already, and cannot have two. */
	if (fd == -EBUSY && events->thread_fds.len)
		return 0;
	return redirect(events, fd) ?: vec_push(&events->thread_fds, TAKE_FD(fd));
}

static int open_token(struct pt_events *events, int *fd, u32 action, const char *token)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = events->options->token_event,
		.sample_period = 1,
	};
	char filter[64];

	perf_event_set_aux_action(&attr, action);
	*fd = perf_event_open(&attr, -1, events->cpu, events->trace_fd);
	if (*fd < 0)
		return *fd;
	snprintf(filter, sizeof(filter), "bpf_string == \"%s\"", token);
	return ioctl(*fd, PERF_EVENT_IOC_SET_FILTER, filter) ? -errno : 0;
}

static int open_gate(struct pt_events *events)
{
	const struct settings *settings = &events->options->programs->settings;

	if (events->options->traces_threads)
		return target_each_thread(events->options->target, open_for_thread, events);
	if (settings->gate != GATE_AUX_ACTION)
		return 0;
	return open_token(events, &events->token_fds[0], AUX_RESUME, settings->resume_token) ?:
		       open_token(events, &events->token_fds[1], AUX_PAUSE, settings->pause_token);
}

/*
 * The driver refuses an event while LBR or BTS is in use, and the perf core while another has PT.
 * In between, the core refuses one that asks for vector registers, which tells the two apart.
 */
static bool branch_records_are_in_use(const struct pt_pmu *pmu, int cpu)
{
	struct perf_event_attr attr = { .type = pmu->type,
					.disabled = true,
					.sample_type = PERF_SAMPLE_REGS_INTR,
					.sample_regs_intr = 1ULL << PERF_REG_X86_XMM0 };
	AUTO(close) int fd = perf_event_open(&attr, -1, cpu, -1);

	return fd == -EBUSY;
}

static int explain_pt_failure(const struct pt_pmu *pmu, int err, int cpu)
{
	if (err != -EBUSY)
		return explain_open_failure(err, cpu);
	if (branch_records_are_in_use(pmu, cpu)) {
		diag("this CPU cannot run Intel PT while its branch records (LBR or BTS) are in use");
		diag_hint(
			"stop `perf record -b` or `--call-graph=lbr`, the profiler or the virtual machine that uses them; or use --tracer=samples");
		return err;
	}
	diag("Intel PT is busy on CPU %d: another program is using it", cpu);
	diag_hint("stop the other perf, ptsnap or debugger; only one can trace at a time");
	return err;
}

/* With @overwrite the trace ring never fills, but wraps. */
static int map_rings(struct pt_events *events, bool overwrite)
{
	struct ring *records = &events->records;
	int err = ring_init(records, events->trace_fd, pt_records_size(events->aux_size));

	if (!err) {
		records->page->aux_offset = getpagesize() + records->size;
		records->page->aux_size = events->aux_size;

		/* To perf, a read-only mapping asks for a ring that overwrites itself. */
		u8 *aux = mmap(NULL, events->aux_size, PROT_READ | (overwrite ? 0 : PROT_WRITE),
			       MAP_SHARED, events->trace_fd, records->page->aux_offset);

		if (aux == MAP_FAILED)
			err = -errno;
		else
			events->aux = aux;
	}
	if (!err || err == -ENODEV)
		return err;
	diag_errno(err, "cannot map %zu KiB of trace buffer on CPU %d", events->aux_size >> 10,
		   events->cpu);
	if (err == -EPERM)
		diag_hint("lower --aux-size, or raise the memlock limit (ulimit -l) or "
			  "kernel.perf_event_mlock_kb");
	else
		diag_hint("lower --aux-size");
	return err;
}

static void unmap_and_close(struct pt_events *events)
{
	if (events->aux)
		munmap((void *)events->aux, events->aux_size);
	ring_fini(&events->records);
	close_auto(&events->trace_fd);
}

int pt_events_init(struct pt_events *events, const struct pt_event_options *options, int cpu)
{
	const struct settings *settings = &options->programs->settings;

	*events = (struct pt_events){ options, cpu, -1, { -1, -1 }, .aux_size = options->aux_size };

	int err = open_trace_patiently(events);

	if (!err) {
		err = map_rings(events, settings->looks_back);
		if (err)
			return err;
	}
	err = err ?: open_gate(events);
	if (!err && settings->gate == GATE_KFUNC)
		err = programs_set_trace_event(options->programs, cpu, events->trace_fd);
	return !err || err == -ENODEV ? err : explain_pt_failure(options->pmu, err, cpu);
}

void pt_events_fini(struct pt_events *events)
{
	/* The map drops its reference only after a grace period, and PT is busy until then. */
	programs_set_trace_event(events->options->programs, events->cpu, -1);
	pt_events_enable(events, false);
	vec_for_each(fd, &events->thread_fds)
		close(*fd);
	vec_fini(&events->thread_fds);
	close_auto(&events->token_fds[0]);
	close_auto(&events->token_fds[1]);
	unmap_and_close(events);
}

static void control(struct pt_events *events, unsigned long request, const char *argument)
{
	if (!events->options->traces_threads)
		ioctl(events->trace_fd, request, argument);
	vec_for_each(fd, &events->thread_fds)
		ioctl(*fd, request, argument);
}

void pt_events_enable(struct pt_events *events, bool enabled)
{
	control(events, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, NULL);
}

void pt_events_flush(struct pt_events *events)
{
	/* Setting a filter stops and restarts the event in one interrupt, which flushes it. */
	control(events, PERF_EVENT_IOC_SET_FILTER, "");
}

static int open_idle(const struct pt_pmu *pmu, int cpu)
{
	struct perf_event_attr attr = { .type = pmu->type, .disabled = true };

	return perf_event_open(&attr, -1, cpu, -1);
}

int pt_check_free(const struct pt_pmu *pmu)
{
	int cpu = sched_getcpu();
	AUTO(close) int fd = open_idle(pmu, cpu);

	return fd < 0 ? explain_pt_failure(pmu, fd, cpu) : 0;
}

/* Holds the rings of @cpu and of all later ones at once, as the limits apply to their sum. */
static int check_rings_from(const struct pt_pmu *pmu, size_t aux_size, int cpu)
{
	if (cpu >= libbpf_num_possible_cpus())
		return 0;

	SCOPED(unmap_and_close)
	struct pt_events events = { .cpu = cpu, open_idle(pmu, cpu), .aux_size = aux_size };

	/* -ENODEV is a CPU that is offline. */
	if (events.trace_fd < 0 && events.trace_fd != -ENODEV)
		return explain_pt_failure(pmu, events.trace_fd, cpu);

	int err = events.trace_fd < 0 ? 0 : map_rings(&events, false);

	return err ?: check_rings_from(pmu, aux_size, cpu + 1);
}

int pt_check_rings(const struct pt_pmu *pmu, size_t aux_size)
{
	return check_rings_from(pmu, aux_size, 0);
}
