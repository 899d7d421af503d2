// SPDX-License-Identifier: GPL-2.0-only
/* Loads the BPF programs, and talks to them. */
#include "attach/programs.h"

#include <bpf/bpf.h>
#include <sched.h>

#include "attach/checks.h"
#include "attach/features.h"
#include "attach/perf_event.h"
#include "base/diag.h"
#include "ptsnap.skel.h"

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, args);
}

/* On @cpu, or here if that is -1. */
static void send_request(struct programs *programs, int cpu, struct request request)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof(request),
		    .flags = cpu < 0 ? 0 : BPF_F_TEST_RUN_ON_CPU, .cpu = MAX(cpu, 0));

	bpf_prog_test_run_opts(bpf_program__fd(programs->skeleton->progs.on_request), &run);
}

static void prepare_uprobe_program(struct bpf_program *program, bool is_needed, bool multi)
{
	bpf_program__set_autoload(program, is_needed);
	bpf_program__set_autoattach(program, false);
	if (multi)
		bpf_program__set_expected_attach_type(program, UPROBE_MULTI);
}

static int load(struct programs *programs, const struct rules *rules, struct program_needs needs)
{
	struct ptsnap_bpf *skeleton = programs->skeleton;
	bool samples = programs->settings.gate == GATE_TIMER;
	bool sees_wakers = programs->settings.sees_wakers;

	skeleton->rodata->rules = *rules;
	skeleton->rodata->settings = programs->settings;
	prepare_uprobe_program(skeleton->progs.on_uprobe, needs.uprobes, needs.multi);
	prepare_uprobe_program(skeleton->progs.on_stack_switch, needs.stack_switches, needs.multi);
	prepare_uprobe_program(skeleton->progs.on_finish, needs.finishes, needs.multi);
	prepare_uprobe_program(skeleton->progs.on_watch, needs.watches, needs.multi);
	bpf_program__set_autoload(skeleton->progs.on_kernel_watch, needs.kernel_watches);
	bpf_program__set_autoattach(skeleton->progs.on_kernel_watch, false);
	programs->kprobe_multi = needs.kernel_watches && kernel_has_kprobe_multi();
	if (programs->kprobe_multi)
		bpf_program__set_expected_attach_type(skeleton->progs.on_kernel_watch,
						      BPF_TRACE_KPROBE_MULTI);
	bpf_program__set_autoload(skeleton->progs.on_kprobe, needs.kprobes);
	bpf_program__set_autoload(skeleton->progs.on_tracepoint, needs.tracepoints);
	bpf_program__set_autoload(skeleton->progs.on_flush, needs.uprobes);
	bpf_program__set_autoload(skeleton->progs.on_tick, needs.ticks);
	bpf_program__set_autoload(skeleton->progs.on_signal, programs->settings.signal_hooks_len);
	bpf_program__set_autoload(skeleton->progs.on_self_interrupt, samples || sees_wakers);
	bpf_program__set_autoload(skeleton->progs.on_waking, sees_wakers);
	bpf_program__set_autoload(skeleton->progs.on_symbol, sees_wakers);
	bpf_map__set_max_entries(skeleton->maps.timers, programs->cpus_len);
	bpf_map__set_max_entries(skeleton->maps.stack_rings, 2 * programs->cpus_len);
	bpf_program__set_autoattach(skeleton->progs.on_kprobe, false);
	bpf_program__set_autoattach(skeleton->progs.on_tracepoint, false);
	bpf_program__set_autoattach(skeleton->progs.on_request, false);
	bpf_program__set_autoattach(skeleton->progs.on_symbol, false);

	int err = ptsnap_bpf__load(skeleton);

	/* A request that runs in our own thread shows the programs which namespace that is in. */
	if (!err && programs->settings.in_pid_namespace)
		send_request(programs, -1, (struct request){ 0 });
	return err ?: ptsnap_bpf__attach(skeleton);
}

int programs_new(const struct rules *rules, const struct settings *settings,
		 struct program_needs needs, struct programs **out)
{
	AUTO(programs_free) struct programs *programs = calloc(1, sizeof(*programs));
	int cpus_len = libbpf_num_possible_cpus();

	if (!programs)
		return -ENOMEM;
	if (cpus_len < 0)
		return fail_errno(cpus_len, "cannot count the CPUs");
	libbpf_set_print(getenv("PTSNAP_BPF_LOG") ? print_libbpf : NULL);
	programs->cpus_len = cpus_len;
	programs->settings = *settings;
	programs->settings.cpus_len = cpus_len;
	programs->settings.in_pid_namespace = is_in_pid_namespace();
	programs->skeleton = ptsnap_bpf__open();

	int err = programs->skeleton ? load(programs, rules, needs) : -errno;

	if (err || !programs->skeleton) {
		err = fail_errno(err, "the kernel refused ptsnap's BPF programs");
		diag_hint("they need Linux 6.1 or later; set PTSNAP_BPF_LOG=1 to see the reason");
		return err;
	}
	programs->shared = &programs->skeleton->bss->shared;
	programs->multi = needs.multi;
	*out = TAKE(programs);
	return 0;
}

const struct hook *programs_hook(const struct programs *programs, u32 hook)
{
	return &programs->skeleton->rodata->rules.hooks[hook];
}

struct bpf_program *programs_for(const struct programs *programs,
				 const struct attachment *attachment)
{
	const struct ptsnap_bpf *skeleton = programs->skeleton;
	u8 role = programs_hook(programs, attachment->hook)->role;

	if (attachment->kind == ATTACH_TRACEPOINT)
		return skeleton->progs.on_tracepoint;
	if (role == HOOK_WATCH)
		return attachment->kind == ATTACH_UPROBE ? skeleton->progs.on_watch :
							   skeleton->progs.on_kernel_watch;
	if (attachment->kind != ATTACH_UPROBE)
		return skeleton->progs.on_kprobe;
	if (role == HOOK_FINISH)
		return skeleton->progs.on_finish;
	return role >= HOOK_PARK ? skeleton->progs.on_stack_switch : skeleton->progs.on_uprobe;
}

int programs_add_site(struct programs *programs, u64 cookie, const struct uprobe_site *site)
{
	u64 key = SITE_KEY(cookie, site->file_off);

	return bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.sites), &key, &site->site,
				   BPF_ANY);
}

void programs_reset_variables(struct programs *programs)
{
	memset(programs->skeleton->bss->globals, 0, sizeof(programs->skeleton->bss->globals));
	programs->shared->locals_round++;
}

void programs_free(struct programs *programs)
{
	if (programs)
		ptsnap_bpf__destroy(programs->skeleton);
	free(programs);
}

static int put(const struct bpf_map *map, u32 key, u32 value)
{
	return bpf_map_update_elem(bpf_map__fd(map), &key, &value, BPF_ANY);
}

static int put_processes(struct programs *programs, const struct target *target)
{
	SCOPED(pid_vec_fini) pid_vec pids = { 0 };
	int err = target_processes(target, &pids);

	vec_for_each(pid, &pids)
		err = err ?: put(programs->skeleton->maps.targets, *pid, *pid);
	return err;
}

int programs_set_target(struct programs *programs, const struct target *target)
{
	int err = 0;

	if (target->scope == SCOPE_CGROUP)
		err = put(programs->skeleton->maps.target_cgroup, 0, target->cgroup_fd);
	/* It has been removed, and target_follow_cgroup() will find the next. */
	err = err == -ENOENT ? 0 : err;
	/* The second pass finds the children that were forked during the first. */
	if (target->scope == SCOPE_PROCESSES)
		for (int pass = 0; !err && pass < 2; pass++)
			err = put_processes(programs, target);
	return err ? fail_errno(err, "cannot tell the BPF programs the target") : 0;
}

static int list_targets(const void *map, pid_vec *pids)
{
	int fd = bpf_map__fd(map), err = 0;
	u32 pid = 0;

	/* A key that has gone restarts the walk, hence the bound. */
	while (!err && pids->len / 2 < MAX_THREADS && !bpf_map_get_next_key(fd, &pid, &pid))
		err = vec_push(pids, pid);
	return err;
}

int programs_each_thread(const struct programs *programs, int (*visit)(void *context, pid_t tid),
			 void *context)
{
	return threads_visit(list_targets, programs->skeleton->maps.targets, visit, context);
}

int programs_tick(struct programs *programs, u64 period_ns, pid_t tid, int cpu,
		  struct bpf_link **out)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = period_ns,
					.inherit = tid != -1 };
	AUTO(close) int fd = perf_event_open(&attr, tid, cpu, -1);

	if (fd < 0)
		return fd;
	*out = bpf_program__attach_perf_event(programs->skeleton->progs.on_tick, fd);
	if (!*out)
		return -errno;
	fd = -1;
	return 0;
}

static int set_for_cpu(const struct bpf_map *map, int cpu, int fd)
{
	return fd < 0 ? bpf_map_delete_elem(bpf_map__fd(map), &cpu) : put(map, cpu, fd);
}

int programs_set_mark_event(struct programs *programs, int cpu, int fd)
{
	return set_for_cpu(programs->skeleton->maps.mark_events, cpu, fd);
}

int programs_set_trace_event(struct programs *programs, int cpu, int fd)
{
	return set_for_cpu(programs->skeleton->maps.trace_events, cpu, fd);
}

/* In one call, as the kernel waits for a grace period after each. */
int programs_set_stack_rings(struct programs *programs, const u32 *cpus, const int *fds, u32 len)
{
	return bpf_map_update_batch(bpf_map__fd(programs->skeleton->maps.stack_rings), cpus, fds,
				    &len, NULL);
}

int programs_doorbell_fd(const struct programs *programs)
{
	return bpf_map__fd(programs->skeleton->maps.doorbell);
}

int programs_rousings_fd(const struct programs *programs)
{
	return bpf_map__fd(programs->skeleton->maps.rousings);
}

void programs_rouse(struct programs *programs, int cpu)
{
	send_request(programs, cpu, (struct request){ .rouses = true });
}

bool programs_run_target(const struct programs *programs, u32 cpu)
{
	return programs->shared->cpus[cpu % CPU_SLOTS].runs_target >> (cpu / CPU_SLOTS % 64) & 1;
}

const char *programs_name_kernel_code(struct programs *programs, u64 vaddr)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &vaddr, .ctx_size_in = sizeof(vaddr));

	if (bpf_prog_test_run_opts(bpf_program__fd(programs->skeleton->progs.on_symbol), &run))
		return "";
	return programs->skeleton->bss->symbol;
}

void programs_release_copier(struct programs *programs, u32 pid)
{
	put(programs->skeleton->maps.copiers, pid, COPYING_BEGUN);
}

void programs_sync(struct programs *programs, int cpu)
{
	send_request(programs, cpu, (struct request){ 0 });
}

bool programs_end_windows(struct programs *programs, u32 tid, u32 windows, enum mark_end end)
{
	int fd = bpf_map__fd(programs->skeleton->maps.threads);
	struct thread thread;

	if (bpf_map_lookup_elem(fd, &tid, &thread))
		return false;
	/* One that holds its lock may be about to open one. */
	if (!(thread.open & windows))
		return end == BY_GIVING_UP && thread.busy;
	if ((end == BY_DEADLINE && !(windows & ~thread.overdue)) ||
	    (end == BY_GIVING_UP && !(windows & thread.open & thread.overdue)))
		return true;
	send_request(programs, thread.cpu == OFF_CPU ? sched_getcpu() : (int)thread.cpu,
		     (struct request){ tid, windows, end });
	return true;
}

bool programs_end_all_windows(struct programs *programs, u32 windows, enum mark_end end)
{
	int fd = bpf_map__fd(programs->skeleton->maps.threads);
	bool any = false;
	u32 tid = 0;

	/* A key that has gone restarts the walk, hence the bound. */
	for (int steps = 0; steps < 2 * MAX_THREADS && !bpf_map_get_next_key(fd, &tid, &tid);
	     steps++)
		any |= programs_end_windows(programs, tid, windows, end);
	return any;
}

u64 programs_count_misses(const struct programs *programs)
{
	const struct bpf_program *probes[] = { programs->skeleton->progs.on_kprobe,
					       programs->skeleton->progs.on_uprobe,
					       programs->skeleton->progs.on_kernel_watch,
					       programs->skeleton->progs.on_tracepoint,
					       programs->skeleton->progs.on_signal };
	u64 misses = 0;

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		struct bpf_prog_info info = { 0 };
		u32 size = sizeof(info);

		if (bpf_program__autoload(probes[i]) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(probes[i]), &info, &size))
			misses += info.recursion_misses;
	}
	return misses;
}
