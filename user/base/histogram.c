// SPDX-License-Identifier: GPL-2.0-only
/* Sums and percentiles of histograms. */
#include "base/histogram.h"

void histogram_add(struct histogram *to, const volatile struct histogram *from)
{
	for (int bucket = 0; bucket < BUCKETS; bucket++)
		to->counts[bucket] += from->counts[bucket];
	to->unknown += from->unknown;
}

void histogram_subtract(struct histogram *from, const struct histogram *part)
{
	for (int bucket = 0; bucket < BUCKETS; bucket++)
		from->counts[bucket] -= part->counts[bucket];
	from->unknown -= part->unknown;
}

u64 histogram_count(const struct histogram *histogram)
{
	u64 count = 0;

	for (int bucket = 0; bucket < BUCKETS; bucket++)
		count += histogram->counts[bucket];
	return count;
}

/* Sets *@before to how many in that bucket rank lower. */
static u32 find(const struct histogram *histogram, u32 share, u64 *before)
{
	u64 rank = ((unsigned __int128)histogram_count(histogram) * share + 999999) / 1000000;

	*before = MAX(rank, 1) - 1;
	for (u32 bucket = 0; bucket < BUCKETS; *before -= histogram->counts[bucket++])
		if (*before < histogram->counts[bucket])
			return bucket;
	return 0;
}

u32 histogram_bucket_at(const struct histogram *histogram, u32 share)
{
	return find(histogram, share, &(u64){ 0 });
}

u64 histogram_estimate_ns(const struct histogram *histogram, u32 share)
{
	u64 before;
	u32 bucket = find(histogram, share, &before);
	unsigned __int128 width_ns = bucket_start_ns(bucket + 1) - bucket_start_ns(bucket);

	return bucket_start_ns(bucket) + width_ns * before / MAX(histogram->counts[bucket], 1);
}
