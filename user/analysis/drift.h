/* SPDX-License-Identifier: GPL-2.0-only */
/* How far the costs of two runs lie apart, and how much of that could be noise. */
#pragma once

#include "base/histogram.h"
#include "base/vec.h"

/* With fewer, nothing says how much durations vary. */
#define DRIFT_WINDOWS_MIN 3

typedef VEC(u64) cost_vec;

struct drift {
	const char *statistic; /* "mean" or "median"; NULL if there are too few costs */
	double old, new;
	double percent, least_percent, most_percent; /* by which `new` is greater */
};

/* For costs that repeat exactly. */
struct drift drift_exact(const cost_vec *old, const cost_vec *new);
/* For durations, given in order of time. It reorders them. */
struct drift drift_noisy(cost_vec *old, cost_vec *new);
/* For durations that were only counted. */
struct drift drift_counted(const struct histogram *old, const struct histogram *new);
