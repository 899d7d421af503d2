/* SPDX-License-Identifier: GPL-2.0-only */
/* The probes that match a pattern, each spelt as a script takes it. */
#pragma once

#include "probe/plan.h"

/* Sorted, with none twice. A line may end with a "# comment". */
typedef VEC(char *) probe_list;

/*
 * Finds the probes that match @pattern in @binary if that is not NULL, else in @target, else in the
 * kernel. Errors are reported; -EINVAL means a bad pattern, and -ENOENT that nothing matches.
 */
int probe_list_find(const char *pattern, const char *binary, const struct plan_target *target,
		    probe_list *found);
void probe_list_fini(probe_list *lines);
