// SPDX-License-Identifier: GPL-2.0-only
/* Attaches the BPF programs to uprobes, kprobes and tracepoints. */
#include "attach/probes.h"

#include "attach/perf_event.h"
#include "base/diag.h"

struct trace_event {
	struct probes *probes;
	struct bpf_program *program;
	u32 id;
	u64 cookie;
	bool attached;
};

static int keep_link(struct probes *probes, struct bpf_link *link)
{
	if (!link)
		return errno ? -errno : -EIO;
	if (!vec_push(&probes->links, link))
		return 0;
	bpf_link__destroy(link);
	return -ENOMEM;
}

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

/* Before Linux 6.12 they cannot, and breakpoints must go in every process that maps the file. */
static bool can_follow_threads(void)
{
	struct perf_event_attr attr = inherited_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	AUTO(close) int fd = perf_event_open(&attr, 0, -1, -1);

	return fd != -EINVAL;
}

/*
 * The program belongs to the trace event, whichever thread's event it came through; -1 stands for
 * all threads. An inherited copy of that event would detach it when its thread exits.
 */
static int attach_program(struct trace_event *event, pid_t tid)
{
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = event->cookie);
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .config = event->id };
	AUTO(close) int fd = perf_event_open(&attr, tid, tid > 0 ? -1 : 0, -1);

	if (fd < 0)
		return fd;

	struct bpf_link *link = bpf_program__attach_perf_event_opts(event->program, fd, &options);

	if (link)
		fd = -1;
	event->attached = true;
	return keep_link(event->probes, link);
}

static int follow_thread(void *context, pid_t tid)
{
	struct trace_event *event = context;
	struct perf_event_attr attr = inherited_attr(PERF_TYPE_TRACEPOINT, event->id);
	AUTO(close) int fd = perf_event_open(&attr, tid, -1, -1);
	int err = fd < 0 ? fd : vec_push(&event->probes->fds, TAKE_FD(fd));

	return err || event->attached ? err : attach_program(event, tid);
}

static int attach_sites(struct probes *probes, u32 hook, const struct uprobe_site *sites,
			size_t len)
{
	int id = tracefs_add_uprobes(probes->tracefs, sites, len);

	if (id < 0)
		return id;

	struct trace_event event = { probes, programs_for_probe(probes->programs, hook), id, hook };
	int err = probes->target->scope == SCOPE_PROCESSES && can_follow_threads() ?
			  target_each_thread(probes->target, follow_thread, &event) :
			  attach_program(&event, -1);

	if (!err)
		return 0;
	diag_errno(err, "cannot attach to %s", sites[0].path);
	if (err == -EMFILE)
		diag_hint("raise the limit on open files (ulimit -n)");
	else
		diag_hint("the kernel refuses to probe some instructions; try another function");
	return err;
}

static int attach_uprobes(struct probes *probes, const struct attachment *attachment)
{
	size_t step = MIN(probes->tracefs->sites_per_event, attachment->sites.len);
	int err = 0;

	for (size_t at = 0; !err && at < attachment->sites.len; at += step)
		err = attach_sites(probes, attachment->hook, attachment->sites.at + at, step);
	return err;
}

static int attach_kprobe(struct probes *probes, const struct attachment *attachment)
{
	u64 vaddr = strncmp(attachment->name, "0x", 2) ? 0 : strtoull(attachment->name, NULL, 16);
	LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = attachment->hook, .offset = vaddr,
		    .retprobe = attachment->kind == ATTACH_KRETPROBE);
	int err = keep_link(probes, bpf_program__attach_kprobe_opts(
					    programs_for_probe(probes->programs, attachment->hook),
					    vaddr ? NULL : attachment->name, &options));

	if (err) {
		diag_errno(err, "cannot attach to the kernel function %s", attachment->name);
		diag_hint("the kernel forbids probes in some functions; try its caller");
	}
	return err;
}

static int attach_tracepoint(struct probes *probes, const struct attachment *attachment)
{
	if (!attachment->cookie)
		return 0;

	int id = tracefs_event_id(probes->tracefs, attachment->name);
	struct trace_event event = { probes, probes->programs->on_tracepoint, id,
				     attachment->cookie };
	int err = id < 0 ? id : attach_program(&event, -1);

	return err ? fail_errno(err, "cannot attach to the tracepoint %s", attachment->name) : 0;
}

struct ticker {
	struct probes *probes;
	u64 period_ns;
};

static int tick_thread(void *context, pid_t tid)
{
	const struct ticker *ticker = context;
	struct bpf_link *link;

	return programs_tick(ticker->probes->programs, ticker->period_ns, tid, -1, &link) ?:
		       keep_link(ticker->probes, link);
}

int probes_tick(struct probes *probes, u64 period_ns)
{
	int err = target_each_thread(probes->target, tick_thread,
				     &(struct ticker){ probes, period_ns });

	return err ? fail_errno(err, "cannot set a timer in the target's threads") : 0;
}

int probes_attach(struct probes *probes, const struct attachment *attachment)
{
	switch (attachment->kind) {
	case ATTACH_UPROBE:
		return attach_uprobes(probes, attachment);
	case ATTACH_KPROBE:
	case ATTACH_KRETPROBE:
		return attach_kprobe(probes, attachment);
	case ATTACH_TRACEPOINT:
		return attach_tracepoint(probes, attachment);
	default: /* Signals and manual windows are in the programs' settings. */
		return 0;
	}
}

void probes_fini(struct probes *probes)
{
	vec_for_each(fd, &probes->fds)
		close(*fd);
	vec_for_each(link, &probes->links)
		bpf_link__destroy(*link);
	vec_fini(&probes->fds);
	vec_fini(&probes->links);
}
