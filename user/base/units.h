/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Times, sizes and counts as users write them. Each parser gives 0, -EINVAL or -ERANGE, silently.
 */
#pragma once

#include "base/base.h"

#define TIME_UNITS "ns, us, ms, s, min, h or d"
#define PERCENTILE_FORM "a percentile below 100, such as p99 or p99.9"

/* "2ms", "2 ms", "2µs", "1.5s". Only "0" may go without a unit. */
int time_parse(const char *text, u64 *ns);
/* "4096", "64K", "1.5 MiB", "2gb". K, M, G and T are powers of 1024, however they are spelt. */
int size_parse(const char *text, u64 *bytes);
/* "5", "0.5%", "5 %". */
int percent_parse(const char *text, double *percent);
/* "p99", "p99.9". It gives millionths of the whole. */
int percentile_parse(const char *text, u64 *share);
/* Decimal digits and nothing else. */
int count_parse(const char *text, u64 *count);

/* The nanoseconds in the unit that the @len bytes at @unit name, or 0. */
u64 time_unit_ns(const char *unit, size_t len);
