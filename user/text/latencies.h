/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of `stats` that is about how long windows took: first all, and then those kept. */
#pragma once

#include "analysis/summary.h"

/* Lists the @top values of each name, or all for 0. Returns 0 or -ENOMEM. */
int put_latencies(struct writer *out, const struct summary *summary, u64 top);
/* Writes the fields `all_latencies` and `latencies`, after a comma. */
void put_latencies_json(struct writer *out, const struct summary *summary);
/* by_value.c: the part for a summary that has `by`. */
int put_latencies_by_value(struct writer *out, const struct summary *summary, u64 top);
