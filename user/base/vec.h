/* SPDX-License-Identifier: GPL-2.0-only */
/* Growable arrays. A zeroed one is empty. */
#pragma once

#include "base/base.h"

#define VEC(type)                \
	struct {                 \
		type *at;        \
		size_t len, cap; \
	}

/* Makes the array that @at points to hold @want items or more. Returns 0 or -ENOMEM. */
int vec_grow(void *at, size_t *cap, size_t want, size_t item_size);

/* Makes room for @extra more items. Returns 0 or -ENOMEM. */
#define vec_reserve(vec, extra)                       \
	(likely((extra) <= (vec)->cap - (vec)->len) ? \
		 0 :                                  \
		 vec_grow(&(vec)->at, &(vec)->cap, (vec)->len + (extra), sizeof(*(vec)->at)))

/* Appends one item. Returns 0 or -ENOMEM. */
#define vec_push(vec, ...) \
	(vec_reserve(vec, 1) ? -ENOMEM : ((vec)->at[(vec)->len] = (__VA_ARGS__), (vec)->len++, 0))

/* Appends @count items. Returns 0 or -ENOMEM. */
#define vec_append(vec, items, count)                                                       \
	({                                                                                  \
		size_t count_ = (count);                                                    \
		int err_ = vec_reserve(vec, count_);                                        \
		if (!err_ && count_) {                                                      \
			memcpy((vec)->at + (vec)->len, items, count_ * sizeof(*(vec)->at)); \
			(vec)->len += count_;                                               \
		}                                                                           \
		err_;                                                                       \
	})

#define vec_fini(vec) (free((vec)->at), (vec)->at = NULL, (vec)->len = (vec)->cap = 0)

// NOLINTBEGIN(bugprone-macro-parentheses): @item is a declarator
#define vec_for_each(item, vec)                                                               \
	for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->len; \
	     item++)

/* How many items satisfy @condition, which names each as @item. Those that do must come first. */
#define vec_partition(vec, item, condition)                                 \
	({                                                                  \
		size_t low_ = 0, high_ = (vec)->len;                        \
		while (low_ < high_) {                                      \
			size_t middle_ = low_ + (high_ - low_) / 2;         \
			__typeof__(*(vec)->at) *item = &(vec)->at[middle_]; \
			if (condition)                                      \
				low_ = middle_ + 1;                         \
			else                                                \
				high_ = middle_;                            \
		}                                                           \
		low_;                                                       \
	})
// NOLINTEND(bugprone-macro-parentheses)

typedef VEC(u8) byte_vec;

static inline void byte_vec_fini(byte_vec *bytes)
{
	vec_fini(bytes);
}
