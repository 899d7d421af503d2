/* SPDX-License-Identifier: GPL-2.0-only */
/* The time now. */
#pragma once

#include <time.h>

#include "base/base.h"

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}
