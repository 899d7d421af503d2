// SPDX-License-Identifier: GPL-2.0-only
/* Opens the trace, mark and timer events of a CPU, as its gate needs them. */
#include "capture/events.h"

#include <sys/ioctl.h>

#include "base/diag.h"
#include "capture/checks.h"
#include "capture/perf_event.h"

#define AUX_SIZE_DEFAULT (32 << 20)
/* A look-back ring is searched whole at every trigger. */
#define AUX_SIZE_LOOKING_BACK (4 << 20)
#define AUX_TOTAL_DEFAULT (512 << 20)
#define BUSY_TRIES 40
#define BUSY_PAUSE_US 50000
#define DATA_SIZE_MIN (512 << 10)
#define DATA_SIZE_MAX (8 << 20)

size_t events_default_aux_size(bool looks_back)
{
	size_t size = looks_back ? AUX_SIZE_LOOKING_BACK : AUX_SIZE_DEFAULT;

	while (size > AUX_SIZE_LOOKING_BACK &&
	       size * sysconf(_SC_NPROCESSORS_ONLN) > AUX_TOTAL_DEFAULT)
		size /= 2;
	return size;
}

size_t events_data_size(size_t aux_size)
{
	return MIN(MAX(aux_size / 2, DATA_SIZE_MIN), DATA_SIZE_MAX);
}

static bool traces_threads(const struct event_options *options)
{
	return options->programs->settings.gate == GATE_ALWAYS &&
	       options->target->scope == SCOPE_PROCESSES;
}

static struct perf_event_attr trace_attr(const struct event_options *options)
{
	return (struct perf_event_attr){
		.type = options->tracer->pmu_type,
		.config = options->tracer->config,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.disabled = true,
		.pinned = true,
		.exclude_kernel = !options->kernel,
		.exclude_hv = true,
		.watermark = true,
		.wakeup_watermark = events_data_size(options->aux_size) / 4,
		.aux_watermark = options->aux_size / 4,
	};
}

static int redirect(const struct cpu_events *events, int fd)
{
	if (fd < 0)
		return fd;
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, events->trace_fd) ? -errno : 0;
}

/*
 * The tracer takes events of CPUs or of threads, never both. So where threads are traced, the ring
 * belongs to an event of our own thread, which is never enabled.
 */
static int open_trace(struct cpu_events *events)
{
	const struct event_options *options = events->options;
	enum gate gate = options->programs->settings.gate;
	struct perf_event_attr attr = trace_attr(options);
	pid_t tid = traces_threads(options) ? 0 : -1;

	perf_event_set_aux_action(&attr, gate == GATE_ALWAYS ? 0 : AUX_START_PAUSED);
	events->trace_fd = perf_event_open(&attr, tid, events->cpu, -1);
	if (gate == GATE_KFUNC && (events->trace_fd == -EINVAL || events->trace_fd == -ENOTSUP)) {
		/* It cannot start paused, so the first sync parks it. */
		perf_event_set_aux_action(&attr, 0);
		events->trace_fd = perf_event_open(&attr, tid, events->cpu, -1);
	}
	return MIN(events->trace_fd, 0);
}

/* A ptsnap that was killed holds the tracer for a grace period more. */
static int open_trace_patiently(struct cpu_events *events)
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
	struct cpu_events *events = context;
	struct perf_event_attr attr = trace_attr(events->options);

	attr.inherit = true;

	AUTO(close) int fd = perf_event_open(&attr, tid, events->cpu, -1);

	/* A new thread has inherited an event already, and cannot have two. */
	if (fd == -EBUSY && events->thread_fds.len)
		return 0;
	return redirect(events, fd) ?: vec_push(&events->thread_fds, TAKE_FD(fd));
}

static int open_token(struct cpu_events *events, int *fd, u32 action, const char *token)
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

static int open_gate(struct cpu_events *events)
{
	const struct settings *settings = &events->options->programs->settings;

	if (traces_threads(events->options))
		return target_each_thread(events->options->target, open_for_thread, events);
	if (settings->gate != GATE_AUX_ACTION)
		return 0;
	return open_token(events, &events->token_fds[0], AUX_RESUME, settings->resume_token) ?:
		       open_token(events, &events->token_fds[1], AUX_PAUSE, settings->pause_token);
}

static int open_marks(struct cpu_events *events)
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
		.ksymbol = events->options->kernel,
		.text_poke = events->options->kernel,
	};

	events->mark_fd = perf_event_open(&attr, -1, events->cpu, -1);
	return MIN(events->mark_fd, 0);
}

static int open_tick(struct cpu_events *events)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = events->options->tick_ns,
	};

	if (!attr.sample_period)
		return 0;

	AUTO(close) int fd = perf_event_open(&attr, -1, events->cpu, -1);

	if (fd < 0)
		return fd;
	events->tick = bpf_program__attach_perf_event(events->options->programs->on_tick, fd);
	if (!events->tick)
		return -errno;
	fd = -1;
	return 0;
}

int cpu_events_new(const struct event_options *options, int cpu, struct cpu_events **out)
{
	AUTO(cpu_events_free) struct cpu_events *events = malloc(sizeof(*events));

	if (!events)
		return -ENOMEM;
	*events = (struct cpu_events){ options, cpu, -1, -1, { -1, -1 } };

	int err = open_marks(events) ?: open_trace_patiently(events);

	if (!err) {
		err = ring_init(&events->ring, events->trace_fd,
				events_data_size(options->aux_size), options->aux_size,
				options->programs->settings.looks_back);
		if (err && err != -ENODEV)
			return explain_map_failure(err, cpu, options->aux_size);
	}
	err = err ?: redirect(events, events->mark_fd);
	err = err ?: open_gate(events);
	err = err ?: open_tick(events);
	err = err ?: programs_set_events(options->programs, cpu, events->trace_fd, events->mark_fd);
	if (err)
		return err == -ENODEV ? err : explain_open_failure(err, cpu);
	cpu_events_enable(events, true);
	programs_sync(options->programs, cpu);
	*out = TAKE(events);
	return 0;
}

void cpu_events_free(struct cpu_events *events)
{
	if (!events)
		return;
	/* The map drops its references only after a grace period, and the tracer is busy until
	 * then. */
	programs_clear_events(events->options->programs, events->cpu);
	cpu_events_enable(events, false);
	bpf_link__destroy(events->tick);
	vec_for_each(fd, &events->thread_fds)
		close(*fd);
	vec_fini(&events->thread_fds);
	ring_fini(&events->ring);
	close_auto(&events->token_fds[0]);
	close_auto(&events->token_fds[1]);
	close_auto(&events->mark_fd);
	close_auto(&events->trace_fd);
	free(events);
}

static void control(struct cpu_events *events, unsigned long request, const char *argument)
{
	if (!traces_threads(events->options))
		ioctl(events->trace_fd, request, argument);
	vec_for_each(fd, &events->thread_fds)
		ioctl(*fd, request, argument);
}

void cpu_events_enable(struct cpu_events *events, bool enabled)
{
	control(events, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, NULL);
}

void cpu_events_flush(struct cpu_events *events)
{
	/* A change of filter stops and restarts the event within one interrupt. */
	control(events, PERF_EVENT_IOC_SET_FILTER, "");
}

bool cpu_events_are_dead(struct cpu_events *events)
{
	struct {
		u64 count, enabled_ns;
	} reading;
	u64 before_ns = events->enabled_ns;

	if (read(events->mark_fd, &reading, sizeof(reading)) != sizeof(reading))
		return true;
	events->enabled_ns = reading.enabled_ns;
	return reading.enabled_ns == before_ns;
}
