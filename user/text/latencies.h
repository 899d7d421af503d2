/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of `stats` that is about how long windows took: first all, and then those kept. */
#pragma once

#include "analysis/summary.h"

void put_latencies(struct writer *out, const struct summary *summary);
/* Writes the fields `all_latencies` and `latencies`, after a comma. */
void put_latencies_json(struct writer *out, const struct summary *summary);
