/* SPDX-License-Identifier: GPL-2.0-only */
/* The buckets that count durations: 32 for each doubling, so each is at most 3.2% wide. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define BUCKET_BITS 5
#define DURATION_BITS 47 /* 39 hours; the last bucket also takes what is longer */
#define BUCKETS ((DURATION_BITS - BUCKET_BITS + 1) << BUCKET_BITS)

struct histogram {
	__u64 counts[BUCKETS];
	__u64 unknown; /* windows that timed out, or were given up */
};

/* BPF has no instruction that counts leading zeros, and its verifier would try every branch. */
static inline __attribute__((always_inline)) __u64 bucket_of(__u64 ns)
{
	__u64 shift = 0;

	if (ns >> DURATION_BITS)
		return BUCKETS - 1;
	for (__u64 step = 32; step; step /= 2)
		shift += step & -(-(ns >> shift >> step >> BUCKET_BITS) >> 63);
	return (shift << BUCKET_BITS) + (ns >> shift);
}

static inline __u64 bucket_start_ns(__u64 bucket)
{
	__u64 doublings = bucket >> BUCKET_BITS, shift = doublings - (doublings > 0);

	return (bucket - (shift << BUCKET_BITS)) << shift;
}
