/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracer for any machine: stacks taken by a timer, and whenever a thread leaves the CPU. */
#pragma once

#include "drain/tracer.h"

#define SAMPLER_RATE_DEFAULT 2000
#define SAMPLER_RATE_MAX 20000

/* @rate_hz may be 0, for the default. Returns 0 or -ENOMEM. */
int sampler_new(u32 rate_hz, struct tracer **out);
