// SPDX-License-Identifier: GPL-2.0-only
/* Attaches a BPF program to uprobes, a kprobe or a tracepoint, and takes it off again. */
#include "attach/event.h"

#include "attach/features.h"
#include "attach/perf_event.h"
#include "base/diag.h"
#include "base/sysfile.h"

/*
 * The kernel keeps a uprobe's breakpoints in a process for as long as an event names one of its
 * threads. But perf swaps inherited events between threads at a context switch, so an exit can take
 * the wrong one along, and the probe is gone. Events that ask for PERF_SAMPLE_READ are not swapped.
 */
static struct perf_event_attr inherited_attr(u32 type, u64 config)
{
	return (struct perf_event_attr){
		.type = type,
		.config = config,
		.inherit = true,
		.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
	};
}

/* Before Linux 6.12, an inherited event cannot ask for PERF_SAMPLE_READ. */
bool uprobes_follow_target(const struct target *target)
{
	struct perf_event_attr attr = inherited_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

	if (target->scope != SCOPE_PROCESSES)
		return false;

	AUTO(close) int fd = perf_event_open(&attr, 0, -1, -1);

	return fd != -EINVAL;
}

static int keep_fd(struct probe_event *event, int fd)
{
	if (fd < 0 || !vec_push(&event->fds, fd))
		return MIN(fd, 0);
	close(fd);
	return -ENOMEM;
}

/* For all threads if @tid is -1. */
static int open_trace_event(const struct probe_event *event, pid_t tid)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = event->id };

	return perf_event_open(&attr, tid, tid > 0 ? -1 : 0, -1);
}

/* The program belongs to the trace event, whichever thread's perf event it came through. */
static int attach_program(struct probe_event *event, pid_t tid)
{
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = event->cookie);
	AUTO(close) int fd = open_trace_event(event, tid);

	if (fd < 0)
		return fd;
	event->link = bpf_program__attach_perf_event_opts(event->program, fd, &options);
	if (!event->link)
		return errno ? -errno : -EIO;
	fd = -1;
	return 0;
}

static int follow_thread(void *context, pid_t tid)
{
	struct probe_event *event = context;
	struct perf_event_attr attr = inherited_attr(PERF_TYPE_TRACEPOINT, event->id);

	return keep_fd(event, perf_event_open(&attr, tid, -1, -1));
}

/*
 * The program is attached through an event of the janitor (see tracefs.h), which sleeps. So during
 * a rest it keeps its place among each site's handlers, and only the breakpoints go, which is
 * quick.
 */
static int arm_uprobes(struct probe_event *event, const struct programs *programs,
		       const struct tracefs *tracefs, const struct target *target)
{
	int err = event->link ? 0 : attach_program(event, tracefs->janitor);

	if (err || !uprobes_follow_target(target))
		return err ?: keep_fd(event, open_trace_event(event, -1));
	return programs_each_thread(programs, follow_thread, event);
}

static int arm_multi(struct probe_event *event)
{
	char path[FD_PATH_SIZE];
	struct multi_sites sites = { fd_path(path, event->file_fd), event->file_offs.at,
				     event->semaphore_offs.at, event->cookies.at,
				     event->file_offs.len };

	return keep_fd(event, uprobe_multi_attach(bpf_program__fd(event->program), &sites));
}

static int arm_kprobe(struct probe_event *event)
{
	u64 vaddr = strncmp(event->name, "0x", 2) ? 0 : strtoull(event->name, NULL, 16);
	LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = event->cookie, .offset = vaddr,
		    .retprobe = event->kind == ATTACH_KRETPROBE);

	event->link = bpf_program__attach_kprobe_opts(event->program, vaddr ? NULL : event->name,
						      &options);
	if (event->link)
		return 0;

	int err = fail_errno(-errno, "cannot attach to the kernel function %s", event->name);

	diag_hint("the kernel forbids probes in some functions; try its caller");
	return err;
}

static int arm_kernel_functions(struct probe_event *event)
{
	LIBBPF_OPTS(bpf_kprobe_multi_opts, options, .addrs = (unsigned long *)event->vaddrs.at,
		    .cookies = (__u64 *)event->cookies.at, .cnt = event->vaddrs.len,
		    .retprobe = event->kind == ATTACH_KERNEL_RETURNS);

	event->link = bpf_program__attach_kprobe_multi_opts(event->program, NULL, &options);
	if (event->link)
		return 0;

	int err = fail_errno(-errno, "cannot attach to the kernel functions %s", event->name);

	diag_hint("only those in tracefs's available_filter_functions can be watched");
	return err;
}

int probe_event_arm(struct probe_event *event, const struct programs *programs,
		    const struct tracefs *tracefs, const struct target *target)
{
	int err;

	if (event->is_armed)
		return 0;
	event->is_armed = true;
	if (event->kind == ATTACH_TRACEPOINT) {
		err = attach_program(event, -1);
		return err ? fail_errno(err, "cannot attach to the tracepoint %s", event->name) : 0;
	}
	if (event->kind != ATTACH_UPROBE)
		return event->vaddrs.len ? arm_kernel_functions(event) : arm_kprobe(event);
	err = event->id ? arm_uprobes(event, programs, tracefs, target) : arm_multi(event);
	if (!err)
		return 0;
	diag_errno(err, "cannot attach to %s", event->name);
	if (err == -EMFILE)
		diag_hint("raise the limit on open files (ulimit -n)");
	else
		diag_hint("the kernel refuses to probe some instructions; try another function");
	return err;
}

void probe_event_rest(struct probe_event *event)
{
	vec_for_each(fd, &event->fds)
		close(*fd);
	event->fds.len = 0;
	if (event->kind != ATTACH_UPROBE)
		bpf_link__destroy(TAKE(event->link));
	event->is_armed = false;
}

void probe_event_free(struct probe_event *event)
{
	probe_event_rest(event);
	bpf_link__destroy(event->link);
	vec_fini(&event->fds);
	vec_fini(&event->file_offs);
	vec_fini(&event->semaphore_offs);
	vec_fini(&event->cookies);
	vec_fini(&event->vaddrs);
	close_auto(&event->file_fd);
	free(event->name);
	free(event);
}
