/* SPDX-License-Identifier: GPL-2.0-only */
/* The files of `--rotate`: PREFIX.20270131T235959.123Z, by the time in UTC at which each began. */
#pragma once

#include "base/vec.h"

/* The owner sets the first three, and zeroes the rest. */
struct series {
	const char *prefix;
	u64 id; /* see struct note_start */
	u64 retain; /* so many finished files; 0 for all */

	VEC(char *) finished; /* oldest first; listed only if some will be deleted */
	char *current;
	u64 last_ms;
	u64 deleted;
};

/* Takes on the files that an earlier recording of this series left. Returns 0 or -ENOMEM. */
int series_adopt(struct series *series);
/* Gives a free name for the next file, which lasts until the next call; NULL when out of memory. */
const char *series_next_name(struct series *series);
/* Takes that file as finished, and deletes the oldest beyond the limit. Returns 0 or -ENOMEM. */
int series_finish_file(struct series *series);
void series_fini(struct series *series);
