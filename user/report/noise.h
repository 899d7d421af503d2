/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling a real difference between two sampled trees from the chance of where their ticks fell. */
#pragma once

#include "report/comparison.h"

/* Fills `causes`, in no order, once both trees are in @comparison. Returns 0 or -ENOMEM. */
int find_causes_above_noise(struct comparison *comparison);
