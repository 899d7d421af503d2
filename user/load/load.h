/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads a trace from a capture, a file of perf's or simpleperf's, or bare packets. */
#pragma once

#include "load/options.h"
#include "trace/trace.h"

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
