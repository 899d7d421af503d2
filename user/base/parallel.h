/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs one function on several threads. */
#pragma once

#include "base/base.h"

#define JOBS_MAX 64

/* @jobs, or if that is 0 the CPUs that we may run on; at most JOBS_MAX. */
size_t jobs_or_cpus(unsigned int jobs);
/*
 * Calls @work with each @job below @jobs, 0 in this thread, and returns the first error. Jobs for
 * which no thread can be had are left out, so they must take their work from a common supply.
 */
int parallel_run(size_t jobs, int (*work)(void *context, size_t job), void *context);

/* The number of the next piece of such a supply. */
static inline size_t parallel_take(size_t *next)
{
	return __atomic_fetch_add(next, 1, __ATOMIC_RELAXED);
}
