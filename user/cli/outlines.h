/* SPDX-License-Identifier: GPL-2.0-only */
/* What `list` and `--dry-run` say of a trigger's sites and cost. It goes to standard error. */
#pragma once

#include "probe/plan.h"

/* More functions than these are only counted. */
#define OUTLINES_MAX 20

/* Plans @script for @target, and says what that gives. Errors are as plan_new()'s. */
int outlines_print(const struct script *script, struct plan_target target);
/* The same for a trigger on each of the @len functions in @probes, in turn. */
int outlines_print_each(char *const *probes, size_t len, struct plan_target target);
