/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads a trace from a capture, a file of perf's or simpleperf's, or bare packets. */
#pragma once

#include "trace/trace.h"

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

/* Reports its errors, and warns of a cut file and of lost sideband. */
int trace_open(const struct trace_options *options, struct trace **out);
void trace_free(struct trace *trace);
DEFINE_AUTO(trace_free)

/*
 * Reads what has been added to a capture that was opened as growing. Nothing else may use the trace
 * meanwhile. Afterwards only threads and functions are still valid: windows move, and graphs go.
 */
int trace_refresh(struct trace *trace);

/* raw.c: the part of trace_open() for bare packets. Reports all errors but -ENOMEM. */
int raw_load(struct trace *trace, const struct trace_options *options);
