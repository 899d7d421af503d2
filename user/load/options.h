/* SPDX-License-Identifier: GPL-2.0-only */
/* Which trace to open, and how. */
#pragma once

#include "base/base.h"

struct trace_options {
	const char *path; /* a file, a folder from `perf record --kcore`, or "-" */
	const char *symfs; /* the root of the traced programs' files, or NULL */
	bool growing; /* it is still being written: do not warn that it was cut */
	unsigned int jobs; /* as in a selection */
	/* The trace may lack the windows outside these, or those that cannot be the slowest. */
	u64 first_window, last_window;
	bool only_slowest;
	bool raw; /* bare PT packets, which the following describe */
	const char *cpu; /* FAMILY/MODEL[/STEPPING], or NULL */
	const char *const *images; /* FILE:OFFSET:VADDR each */
	size_t images_len;
	const char *filters; /* FIRST-LAST[,FIRST-LAST...], or NULL */
};
