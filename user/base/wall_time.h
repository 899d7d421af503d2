/* SPDX-License-Identifier: GPL-2.0-only */
/* Parses and prints wall-clock times, which are held as nanoseconds since 1970. */
#pragma once

#include "base/base.h"

#define WALL_TIME_SIZE 48
#define WALL_TIME_EXAMPLE "2027-01-31T23:59:58.25"

/* The first and the last nanosecond that a time may mean: "23:59" means a whole minute. */
struct wall_span {
	u64 first_ns, last_ns;
};

/* A date, perhaps with a time and a zone, or "@SECONDS". Gives 0 or -EINVAL, silently. */
int wall_time_parse(const char *text, struct wall_span *span);
/* As RFC 3339 has it, to the microsecond, in the local zone. */
const char *wall_time_text(char text[WALL_TIME_SIZE], u64 unix_ns);
