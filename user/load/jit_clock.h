/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sets a runtime's CLOCK_MONOTONIC beside the trace's clock, which no record of perf's does. The
 * runtime called the vDSO for each time that it wrote down, and those calls are in the trace. So
 * the two clocks differ by the one offset that puts the times on calls.
 */
#pragma once

#include "trace/trace.h"

typedef VEC(u64) time_vec;

/* Gives the times, in order, at which the trace branches to the @size bytes at @vaddr. */
int jit_clock_find_calls(const struct trace *trace, u64 vaddr, u64 size, time_vec *calls);
/* How far CLOCK_MONOTONIC may have strayed from perf's clock @uptime_ns after boot. */
u64 jit_clock_slack_ns(u64 uptime_ns);
/*
 * Moves @times, which are right to within @slack_ns, onto @calls. Returns false, and leaves them,
 * if no offset fits better than chance would have it.
 */
bool jit_clock_align(time_vec *times, const time_vec *calls, u64 slack_ns);
