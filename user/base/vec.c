// SPDX-License-Identifier: GPL-2.0-only
/* Growable arrays. */
#include "base/vec.h"

int vec_grow(void *at, size_t *cap, size_t want, size_t item_size)
{
	size_t grown = MAX(MAX(want, *cap * 2), 8);
	void *items;

	memcpy(&items, at, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(at, &items, sizeof(items));
	*cap = grown;
	return 0;
}
