/* SPDX-License-Identifier: GPL-2.0-only */
/* The ground truth: each instruction that a CPU ran while it traced. Any thread may call these. */
#pragma once

#include <stdio.h>

#include "insn.h"

struct truth {
	GMutex lock;
	FILE *_Atomic file;
};

/* Both return 0 or -errno. The file must not exist yet. */
int truth_open(struct truth *truth, const char *path);
int truth_close(struct truth *truth);

/*
 * Writes a line "ADDRESS TSC BYTES" for each of the first @count instructions of @block, followed
 * by " lost" if its packets were dropped.
 */
void truth_record(struct truth *truth, uint64_t page, const struct block *block, unsigned int count,
		  uint64_t tsc, bool is_lost);

static inline bool truth_is_open(const struct truth *truth)
{
	return truth->file;
}
