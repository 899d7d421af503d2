// SPDX-License-Identifier: GPL-2.0-only
/* Sets a recording up, and takes it down. */
#include "record/recording.h"

#include <sys/resource.h>

#include "attach/checks.h"
#include "attach/event.h"
#include "attach/features.h"
#include "attach/prices.h"
#include "base/diag.h"
#include "base/sysfile.h"
#include "record/control.h"
#include "record/copies.h"

#define PRINTK_SWITCH "events/" PRINTK_EVENT "/enable"
/* A run of a program that seems to take longer than so many traps was interrupted. */
#define RUN_MAX_TRAPS 100
#define TRAP_MIN_NS 500

/* Each of the target's threads costs descriptors. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int configure(struct recording *recording)
{
	struct tracer *tracer = recording->options->tracer;
	struct settings *settings = &recording->demands.settings;
	struct tracer_demands demands = {
		recording->target,    recording->tracefs, &recording->code,
		&recording->unwinder, recording->kernel,  recording->demands.windows_use_tracepoints
	};

	settings->samples_kernel = recording->kernel;
	settings->scope = recording->target->scope;
	if (recording->target->roots.len == 1)
		settings->only_root_pid = recording->target->roots.at[0];
	return tracer->ops->configure(tracer, &demands, settings);
}

/*
 * Loading a program that prints switches its trace event on, for good, even if the call is in dead
 * code. Our tokens would flood it.
 */
static void restore_printk(struct recording *recording)
{
	if (!recording->restore_printk)
		return;
	sysfile_write(recording->tracefs->fd, PRINTK_SWITCH, "0");
	tracefs_disable_at_end(recording->tracefs, "");
	recording->restore_printk = false;
}

static bool can_use_multi(const struct recording *recording)
{
	/* A link is attached anew after a rest, and would then run before the `on` blocks. */
	return recording->demands.programs.uprobes && !recording->demands.has_actions &&
	       !uprobes_follow_target(recording->target) && kernel_has_uprobe_multi();
}

static void set_prices(volatile struct shared *shared, const u32 price_ns[PRICES])
{
	for (int price = 0; price < PRICES; price++)
		shared->price_ns[price] = price_ns[price];
	shared->run_max_ns = RUN_MAX_TRAPS * MAX(price_ns[PRICE_EMULATED], TRAP_MIN_NS);
}

static int load_programs(struct recording *recording)
{
	struct demands *demands = &recording->demands;
	u32 price_ns[PRICES] = { 0 };

	recording->restore_printk =
		sysfile_number(recording->tracefs->fd, PRINTK_SWITCH, 10, 1) == 0;
	if (recording->restore_printk)
		tracefs_disable_at_end(recording->tracefs, PRINTK_SWITCH);
	/* It fails only where there are no uprobes to pay for. */
	if (demands->probed_windows)
		prices_measure(price_ns);
	demands->programs.multi = can_use_multi(recording);

	int err = programs_new(&recording->options->plan->rules, &demands->settings,
			       demands->programs, &recording->programs);

	if (err)
		return err;
	set_prices(recording->programs->shared, price_ns);
	for (u32 i = 0; i < recording->journal->names_len; i++) {
		recording->programs->shared->kept[i] = recording->journal->rankings[i].wanted;
		recording->programs->shared->matched[i] = recording->journal->rankings[i].matched;
	}
	err = doorbell_init(&recording->doorbell, recording->programs);
	if (err)
		return fail_errno(err, "cannot listen to the BPF programs");
	recording->probes =
		(struct probes){ recording->programs, recording->tracefs, recording->target };
	return programs_set_target(recording->programs, recording->target);
}

static int open_cpus(struct recording *recording)
{
	const struct record_options *options = recording->options;
	struct keeper *keeper = &recording->keeper;
	struct cpus *cpus = &recording->cpus;

	recording->returns = (struct return_probes){ options->plan, options->tracer,
						     &recording->probes, &recording->code.files };
	recording->unwinder =
		(struct unwinder){ &recording->code.processes, &recording->code.files };
	recording->look_back.lanes = &cpus->drain.lanes;
	recording->waits = (struct waits){ &cpus->drain.lanes,
					   options->tracer,
					   &recording->unwinder,
					   &recording->code,
					   { recording->programs } };
	*keeper = (struct keeper){
		.plan = options->plan,
		.tracer = options->tracer,
		.code = &recording->code,
		.unwinder = &recording->unwinder,
		.look_back = recording->demands.settings.looks_back ? &recording->look_back : NULL,
		.returns = &recording->returns,
		.waits = options->plan->sees_wakers ? &recording->waits : NULL,
		.max_file_size = options->max_size,
		.shared = recording->programs->shared,
		.journal = recording->journal,
	};
	keeper_init(keeper);
	cpus->tracer = options->tracer;
	cpus->programs = recording->programs;
	cpus->sink = &keeper->sink;
	cpus->kernel = recording->kernel;
	cpus->tick_ns =
		recording->target->scope == SCOPE_PROCESSES ? 0 : recording->demands.tick_ns;
	return cpus_open(cpus);
}

static int read_processes(struct recording *recording)
{
	SCOPED(pid_vec_fini) pid_vec pids = { 0 };
	struct processes *processes = &recording->code.processes;
	int err = target_processes(recording->target, &pids);

	processes->follow_all = recording->target->scope != SCOPE_PROCESSES;
	vec_for_each(pid, &pids)
		err = err ?: processes_read(processes, *pid, processes->start_ns);
	return err;
}

static int attach_probes(struct recording *recording)
{
	const struct plan *plan = recording->options->plan;
	int err = 0;

	vec_for_each(attachment, &plan->attachments) {
		if (!(plan->rules.hooks[attachment->hook].flags & HOOK_GUESSED))
			err = err ?: probes_attach(&recording->probes, attachment);
		vec_for_each(site, &attachment->sites)
			err = err   ?:
				      code_files_add_probe(&recording->code.files, site->path,
							   site->file_off);
	}
	if (!err && recording->demands.tick_ns && !recording->cpus.tick_ns)
		err = probes_tick(&recording->probes, recording->demands.tick_ns);
	err = err ?: return_probes_guess(&recording->returns);
	if (err || !recording->demands.has_manual)
		return err;
	recording->control_fd = control_listen();
	return MIN(recording->control_fd, 0);
}

/* Kernel code is saved last, once every probe and event has patched it. */
static int start_capture(struct recording *recording)
{
	const struct tracer *tracer = recording->options->tracer;
	struct capture_origin origin = { .start.kernel = recording->kernel,
					 .start.emulated = machine_is_emulated() };

	tracer->ops->describe(tracer, &origin);
	recording->code.processes.start_ns = tracer_now_ns(tracer);

	int err = journal_begin(recording->journal, &origin, recording->code.processes.start_ns);

	traced_code_init(&recording->code, recording->journal->notes, tracer->needs_code);
	err = err ?: read_processes(recording);
	err = err ?: attach_probes(recording);
	restore_printk(recording);
	copies_survey(&recording->code, recording->programs);
	if (!err && recording->kernel)
		err = traced_code_add_kernel(&recording->code, tracer_now_ns(tracer));
	return err;
}

int recording_new(struct journal *journal, struct target *target, struct tracefs *tracefs,
		  struct recording **out)
{
	AUTO(recording_free) struct recording *recording = calloc(1, sizeof(*recording));
	const struct record_options *options = journal->options;

	if (!recording)
		return -ENOMEM;
	recording->options = options;
	recording->target = target;
	recording->tracefs = tracefs;
	recording->journal = journal;
	recording->kernel = options->kernel || options->plan->needs_kernel;
	recording->control_fd = -1;
	raise_file_limit();

	int err = demands_of(options->plan, &recording->demands);

	err = err ?: configure(recording);
	err = err ?: load_programs(recording);
	err = err ?: open_cpus(recording);
	err = err ?: start_capture(recording);
	if (!err)
		*out = TAKE(recording);
	return err;
}

void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	close_auto(&recording->control_fd);
	guard_free(recording->guard);
	rouser_free(recording->rouser);
	probes_fini(&recording->probes);
	return_probes_fini(&recording->returns);
	doorbell_fini(&recording->doorbell);
	cpus_close(&recording->cpus);
	programs_free(recording->programs);
	restore_printk(recording);
	keeper_fini(&recording->keeper);
	waits_fini(&recording->waits);
	look_back_fini(&recording->look_back);
	unwinder_fini(&recording->unwinder);
	traced_code_fini(&recording->code);
	free(recording);
}
