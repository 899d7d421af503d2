/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the first branch that two windows took differently. */
#pragma once

#include "report/report.h"

enum parting_kind {
	PARTING_BRANCH,
	PARTING_NONE, /* the paths are the same for as long as both go on */
	PARTING_AT_START, /* they begin in different places */
	PARTING_UNKNOWN, /* they are the same up to a gap, or up to the most that is compared */
};

struct parting {
	enum parting_kind kind;
	u64 insns; /* that both ran before, the branch included */
	const struct function *function;
	struct parting_way {
		u64 from_vaddr, to_vaddr; /* in that window's process */
	} ways[2];
};

/*
 * Compares the paths of two windows, without their interrupts and signal handlers. With @within,
 * only the instructions of that function count.
 */
int parting_find(const struct report *report, const u64 windows[2], const struct function *within,
		 struct parting *out);
