/* SPDX-License-Identifier: GPL-2.0-only */
/* One of the kernel's objects by which a BPF program runs at some probes. */
#pragma once

#include "attach/programs.h"
#include "attach/tracefs.h"

struct probe_event {
	enum attach_kind kind;
	struct bpf_program *program;
	u64 cookie;
	char *name; /* of a kernel function or tracepoint, or the path of the first uprobe */
	u32 id; /* in tracefs, or 0 */
	VEC(u64) file_offs, semaphore_offs, cookies; /* of a uprobe-multi link */
	VEC(u64) vaddrs; /* of a kprobe-multi link, which has those cookies too */
	int file_fd; /* of that link, as its path may lead elsewhere after a rest; or -1 */
	bool has_action; /* it runs an `on` block, or must keep its place behind one */

	bool is_armed;
	struct bpf_link *link;
	VEC(int) fds;
};

/* Whether uprobes can be kept to @target's processes. If not, all that map their files trap. */
bool uprobes_follow_target(const struct target *target);

/* Reports its errors. */
int probe_event_arm(struct probe_event *event, const struct programs *programs,
		    const struct tracefs *tracefs, const struct target *target);
void probe_event_rest(struct probe_event *event);
void probe_event_free(struct probe_event *event);
DEFINE_AUTO(probe_event_free)
