/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the function whose inlined functions are worth showing without --inlines. */
#pragma once

#include "report/report.h"

/*
 * The function that holds most of the time of @tree's window in its own code, if others were
 * inlined in it and @shape says nothing about inlining; else NULL.
 */
const struct function *function_to_open(const struct tree *tree, const struct shape *shape);
