// SPDX-License-Identifier: GPL-2.0-only
/*
 * Durations that follow each other are alike, so a test on single windows would call any two runs
 * different. Each run is cut into batches, and the spread of their logarithms gives the interval,
 * by Student's t at 99%.
 */
#include "analysis/drift.h"

#include <math.h>

#include "base/sort.h"

#define BATCHES_MAX 10
/* Two runs differ by this much in ways that neither shows by itself, such as their addresses. */
#define RUN_NOISE 0.03
#define BUCKET_NOISE 0.05
#define NORMAL_QUANTILE 2.576
#define MILLION 1000000

/* By degrees of freedom. */
static const double t_quantiles[BATCHES_MAX] = { 0,	63.657, 9.925, 5.841, 4.604,
						 4.032, 3.707,	3.499, 3.355, 3.250 };

static double mean_of(u64 *costs, size_t len)
{
	double sum = 0;

	for (size_t i = 0; i < len; i++)
		sum += costs[i];
	return sum / len;
}

static double median_of(u64 *costs, size_t len)
{
	size_t middle = (len - 1) / 2;

	qsort(costs, len, sizeof(*costs), compare_u64);
	return costs[middle];
}

/* @noise is the half-width of the interval, as a logarithm. */
static struct drift drift_between(const char *statistic, double old, double new, double noise)
{
	double percent = 100 * (new - old) / fmax(old, 1);

	return (struct drift){ statistic,
			       old,
			       new,
			       percent,
			       percent + (100 + percent) * expm1(-noise),
			       percent + (100 + percent) * expm1(noise) };
}

struct drift drift_exact(const cost_vec *old, const cost_vec *new)
{
	if (!old->len || !new->len)
		return (struct drift){ 0 };
	return drift_between("mean", mean_of(old->at, old->len), mean_of(new->at, new->len), 0);
}

/* The half-width for one run. */
static double noise_of(cost_vec *costs, double (*statistic)(u64 *costs, size_t len))
{
	size_t batches = MIN(costs->len, BATCHES_MAX);
	double sum = 0, squares = 0;

	for (size_t i = 0; i < batches; i++) {
		size_t first = costs->len * i / batches, end = costs->len * (i + 1) / batches;
		double value = log1p(statistic(costs->at + first, end - first));

		sum += value;
		squares += value * value;
	}
	return t_quantiles[batches - 1] *
	       sqrt(fmax(squares - sum * sum / batches, 0) / (batches - 1) / batches);
}

static struct drift drift_by(const char *name, double (*statistic)(u64 *costs, size_t len),
			     cost_vec *old, cost_vec *new)
{
	double noise = hypot(hypot(noise_of(old, statistic), noise_of(new, statistic)), RUN_NOISE);

	return drift_between(name, statistic(old->at, old->len), statistic(new->at, new->len),
			     noise);
}

/* The median misses a change in a minority of the windows, and the mean is the noisier. */
struct drift drift_noisy(cost_vec *old, cost_vec *new)
{
	if (MIN(old->len, new->len) < DRIFT_WINDOWS_MIN)
		return (struct drift){ 0 };

	struct drift mean = drift_by("mean", mean_of, old, new);
	struct drift median = drift_by("median", median_of, old, new);

	return mean.least_percent > fmax(median.least_percent, 0) ? mean : median;
}

/* The half-width for one run, from the ranks between which its true median lies. */
static double counted_noise_of(const struct histogram *histogram)
{
	double share = fmin(NORMAL_QUANTILE / 2 / sqrt(histogram_count(histogram)), 0.5);

	return (log1p(histogram_estimate_ns(histogram, (0.5 + share) * MILLION)) -
		log1p(histogram_estimate_ns(histogram, (0.5 - share) * MILLION))) /
	       2;
}

struct drift drift_counted(const struct histogram *old, const struct histogram *new)
{
	if (MIN(histogram_count(old), histogram_count(new)) < DRIFT_WINDOWS_MIN)
		return (struct drift){ 0 };
	return drift_between("median", histogram_estimate_ns(old, MILLION / 2),
			     histogram_estimate_ns(new, MILLION / 2),
			     hypot(hypot(counted_noise_of(old), counted_noise_of(new)),
				   hypot(RUN_NOISE, BUCKET_NOISE)));
}
