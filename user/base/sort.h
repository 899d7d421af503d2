/* SPDX-License-Identifier: GPL-2.0-only */
/* Sorts by a number. */
#pragma once

#include "base/base.h"

/*
 * For the arrays that are long enough for qsort() to delay a report. Items with equal keys keep
 * their order. Returns 0, or -ENOMEM with the items as they were.
 */
int sort_by_key(void *items, size_t len, size_t item_size, u64 (*key_of)(const void *item));
/* For qsort() and bsearch(), on numbers or on items that begin with one. */
int compare_u64(const void *left, const void *right);
