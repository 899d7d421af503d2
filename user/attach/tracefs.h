/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's trace events: finding them, and defining uprobes that never outlive ptsnap. */
#pragma once

#include "probe/plan.h"

/* The event that bpf_trace_printk() fires. */
#define PRINTK_EVENT "bpf_trace/bpf_trace_printk"

struct tracefs {
	int fd;
	char group[32]; /* of our events */
	u32 owner; /* the number in that name */
	int lock_fd;
	u32 events_len;
	size_t sites_per_event; /* the most that an event may have and still be removable */
	pid_t janitor;
	int janitor_fd;
};

/* Opens tracefs if it is mounted; else, with @may_mount, a private mount. Gives -errno silently. */
int tracefs_open(bool may_mount);

/*
 * Starts the janitor, a process that removes our events if we die, and removes those that a dead
 * ptsnap left. @fd stays the caller's. Call it while there is one thread.
 */
int tracefs_init(struct tracefs *tracefs, int fd);
/* Has the janitor write 0 to the switch at @path in the end. "" takes the request back. */
void tracefs_disable_at_end(struct tracefs *tracefs, const char *path);
/* Removes our events, which must have been closed. A zeroed @tracefs is left alone. */
void tracefs_fini(struct tracefs *tracefs);

/* The id of the event GROUP/NAME, or -ENOENT. */
int tracefs_event_id(const struct tracefs *tracefs, const char *name);
/* Gives an O_PATH descriptor of the file of @site, or -ESTALE if another has taken its place. */
int uprobe_site_open(const struct uprobe_site *site);
/* Removes our events, which must have been closed, if the kernel has let go of them. */
void tracefs_remove_uprobes(struct tracefs *tracefs);
/* Defines one event that fires at all of @sites, and returns its id. Reports its errors. */
int tracefs_add_uprobes(struct tracefs *tracefs, const struct uprobe_site *sites, size_t len);
