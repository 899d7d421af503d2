/* SPDX-License-Identifier: GPL-2.0-only */
/* The stacks of fibers and goroutines that are not running. */
#pragma once

#include "flow/stack.h"

/* A zeroed one is empty. */
struct parking {
	VEC(struct fiber) fibers; /* the one that has waited longest comes first */
	size_t frames_len;
};

/* Forgets every fiber. The parking stays usable. */
void parking_fini(struct parking *parking);
