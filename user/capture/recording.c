// SPDX-License-Identifier: GPL-2.0-only
/* Sets a recording up, and takes it down. */
#include "capture/recording.h"

#include <sys/resource.h>

#include "base/diag.h"
#include "capture/checks.h"
#include "capture/control.h"
#include "capture/gates.h"
#include "capture/sysfile.h"

#define PRINTK_EVENT "bpf_trace/bpf_trace_printk"
#define PRINTK_SWITCH "events/" PRINTK_EVENT "/enable"

/* Each of the target's threads costs descriptors. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int choose_gate(struct recording *recording)
{
	struct demands *demands = &recording->demands;
	int gate = gate_choose(&recording->tracer, recording->options->gate,
			       demands->windows_use_tracepoints);

	if (gate < 0)
		return gate;
	if (demands->settings.looks_back && !recording->tracer.has_fine_time)
		return fail(-ENOTSUP, "looking back needs cycle-accurate trace (Skylake or later)");
	demands->settings.gate = gate;
	demands->settings.scope = recording->target->scope;
	if (recording->target->roots.len == 1)
		demands->settings.only_root_pid = recording->target->roots.at[0];
	return 0;
}

/*
 * Loading a program that prints switches its trace event on, for good, even if the call is in dead
 * code. Our tokens would flood it.
 */
static void restore_printk(struct recording *recording)
{
	if (!recording->restore_printk)
		return;
	sysfile_write(recording->tracefs.fd, PRINTK_SWITCH, "0");
	tracefs_disable_at_end(&recording->tracefs, "");
	recording->restore_printk = false;
}

static int load_programs(struct recording *recording)
{
	const struct record_options *options = recording->options;
	const struct demands *demands = &recording->demands;
	struct event_options *events = &recording->event_options;
	bool prints = demands->settings.gate == GATE_AUX_ACTION;

	recording->restore_printk =
		sysfile_number(recording->tracefs.fd, PRINTK_SWITCH, 10, 1) == 0;
	if (recording->restore_printk)
		tracefs_disable_at_end(&recording->tracefs, PRINTK_SWITCH);

	int err = programs_new(&options->plan->rules, &demands->settings, demands->programs,
			       &recording->programs);

	if (err)
		return err;
	*events = (struct event_options){
		.tracer = &recording->tracer,
		.programs = recording->programs,
		.target = recording->target,
		.kernel = options->kernel || options->plan->needs_kernel,
		.aux_size = recording->options->aux_size ?:
				    events_default_aux_size(recording->demands.settings.looks_back),
		.tick_ns = demands->tick_ns,
		.token_event = prints ? tracefs_event_id(&recording->tracefs, PRINTK_EVENT) : 0,
	};
	tracer_configure(&recording->tracer,
			 demands->settings.gate != GATE_KFUNC || demands->settings.looks_back,
			 events->aux_size);
	recording->probes =
		(struct probes){ recording->programs, &recording->tracefs, recording->target };
	recording->drain.programs = recording->programs;
	return programs_set_target(recording->programs, recording->target);
}

static int open_lane(struct recording *recording, int cpu)
{
	struct cpu_events *events;
	int err = cpu_events_new(&recording->event_options, cpu, &events);

	if (err)
		return err == -ENODEV ? 0 : err;
	if (!recording->tracer.pt.time_mult)
		err = tracer_set_clock(&recording->tracer, events->ring.page);
	if (err) {
		cpu_events_free(events);
		return err;
	}
	return lane_new(events, &recording->drain.windows, &recording->drain.lanes.at[cpu]);
}

static int open_lanes(struct recording *recording)
{
	int err = 0;

	for (u32 cpu = 0; !err && cpu < recording->programs->cpus_len; cpu++)
		err = vec_push(&recording->drain.lanes, NULL) ?: open_lane(recording, cpu);
	if (!err && !recording->tracer.pt.time_mult)
		return fail(-ENODEV, "no CPU would open a trace event");
	return err;
}

int recording_follow_cpus(struct recording *recording)
{
	struct drain *drain = &recording->drain;
	int err = 0;

	for (size_t cpu = 0; !err && cpu < drain->lanes.len; cpu++) {
		struct lane **lane = &drain->lanes.at[cpu];

		if (*lane && cpu_events_are_dead((*lane)->events)) {
			err = drain_round(drain) ?: lane_take_loss(*lane, drain->drained_ns);
			lane_free(TAKE(*lane));
			drain->maps_are_stale = true;
		}
		/* The old events hold the tracer for a grace period, so wait for the next call. */
		else if (!*lane) {
			err = open_lane(recording, cpu);
		}
	}
	return err;
}

static int read_processes(struct recording *recording)
{
	SCOPED(pid_vec_fini) pid_vec pids = { 0 };
	struct drain *drain = &recording->drain;
	int err = target_processes(recording->target, &pids);

	drain->processes.follow_all = recording->target->scope != SCOPE_PROCESSES;
	vec_for_each(pid, &pids)
		err = err ?: processes_read(&drain->processes, *pid, drain->armed_ns);
	return err;
}

static int attach_probes(struct recording *recording)
{
	int err = 0;

	vec_for_each(attachment, &recording->options->plan->attachments) {
		err = err ?: probes_attach(&recording->probes, attachment);
		vec_for_each(site, &attachment->sites)
			err = err ?: user_code_add_probe(&recording->drain.user_code, site);
	}
	if (err || !recording->demands.has_manual)
		return err;
	recording->control_fd = control_listen();
	return MIN(recording->control_fd, 0);
}

/* Takes over @fd. Kernel code is saved last, once every probe and event has patched it. */
static int start_capture(struct recording *recording, int fd)
{
	struct drain *drain = &recording->drain;
	bool kernel = recording->event_options.kernel;
	int err = notes_new(fd, recording->output.piped, &recording->tracer, kernel,
			    gate_name(recording->demands.settings.gate), &drain->notes);

	drain->user_code.notes = drain->notes;
	drain->armed_ns = tracer_now_ns(&recording->tracer);
	err = err ?: read_processes(recording);
	err = err ?: attach_probes(recording);
	restore_printk(recording);
	if (!err && kernel)
		err = kernel_code_new(drain->notes, tracer_now_ns(&recording->tracer),
				      &drain->kernel_code);
	return err;
}

int recording_new(const struct record_options *options, struct target *target,
		  struct recording **out)
{
	AUTO(recording_free) struct recording *recording = calloc(1, sizeof(*recording));

	if (!recording)
		return -ENOMEM;

	struct drain *drain = &recording->drain;

	recording->options = options;
	recording->target = target;
	recording->tracer = options->tracer;
	recording->control_fd = -1;
	drain->plan = drain->windows.plan = options->plan;
	drain->tracer = &recording->tracer;
	drain->max_file_size = options->max_size;
	drain->returns = (struct return_probes){ &recording->probes, &drain->user_code };
	raise_file_limit();

	int err = demands_of(options->plan, &recording->demands);

	err = err ?: choose_gate(recording);
	err = err ?: tracefs_init(&recording->tracefs, options->tracefs_fd);
	if (err)
		return err;

	AUTO(close) int fd = output_open(&recording->output, options->output);

	err = fd < 0 ? fd : load_programs(recording);
	err = err ?: open_lanes(recording);
	err = err ?: start_capture(recording, TAKE_FD(fd));
	if (!err)
		*out = TAKE(recording);
	return err;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;

	struct drain *drain = &recording->drain;

	close_auto(&recording->control_fd);
	probes_fini(&recording->probes);
	vec_for_each(lane, &drain->lanes)
		lane_free(*lane);
	vec_fini(&drain->lanes);
	programs_free(recording->programs);
	restore_printk(recording);
	tracefs_fini(&recording->tracefs);
	return_probes_fini(&drain->returns);
	user_code_fini(&drain->user_code);
	processes_fini(&drain->processes);
	windows_fini(&drain->windows);
	kernel_code_free(drain->kernel_code);
	notes_free(drain->notes);
	output_fini(&recording->output);
	free(recording);
}
