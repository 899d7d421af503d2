/* SPDX-License-Identifier: GPL-2.0-only */
/* Counts of durations, in the buckets that BPF fills. A zeroed histogram is empty. */
#pragma once

#include "base/base.h"
#include "buckets.h"

void histogram_add(struct histogram *to, const volatile struct histogram *from);
void histogram_subtract(struct histogram *from, const struct histogram *part);
/* How many durations it holds, without the unknown ones. */
u64 histogram_count(const struct histogram *histogram);

/* These take a @share in millionths, go by nearest rank, and give 0 for an empty histogram. */

/* The bucket of the shortest duration that @share of them do not exceed. */
u32 histogram_bucket_at(const struct histogram *histogram, u32 share);
/* That duration, if those in its bucket lay evenly from the bucket's start on. */
u64 histogram_estimate_ns(const struct histogram *histogram, u32 share);
