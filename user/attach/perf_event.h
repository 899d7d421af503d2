/* SPDX-License-Identifier: GPL-2.0-only */
/* perf_event_open(), and what older copies of its header lack. */
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/base.h"

#define AUX_START_PAUSED 1
#define AUX_PAUSE 2
#define AUX_RESUME 4

/* Returns a descriptor or -errno. */
static inline int perf_event_open(struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd)
{
	attr->size = sizeof(*attr);

	int fd = syscall(SYS_perf_event_open, attr, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* aux_action, of Linux 6.13, is the word after aux_sample_size. */
static inline void perf_event_set_aux_action(struct perf_event_attr *attr, u32 action)
{
	memcpy((u8 *)attr + offsetof(struct perf_event_attr, aux_sample_size) + sizeof(u32),
	       &action, sizeof(action));
}
