/* SPDX-License-Identifier: GPL-2.0-only */
/* What newer kernels can do for probes. Without privileges, none of it is found. */
#pragma once

#include "base/base.h"

#define UPROBE_MULTI 48 /* BPF_TRACE_UPROBE_MULTI, of Linux 6.6 */

/* Whether a uprobe's program may write the registers, as from Linux 6.18. */
bool kernel_can_finish(void);
bool kernel_has_uprobe_multi(void);
bool kernel_has_kprobe_multi(void);

/* The sites of one file, in three arrays. */
struct multi_sites {
	const char *path;
	const u64 *file_offs, *semaphore_offs, *cookies;
	u32 len;
};

/* Attaches a program to @sites in every process. Returns the link's descriptor, or -errno. */
int uprobe_multi_attach(int program_fd, const struct multi_sites *sites);
