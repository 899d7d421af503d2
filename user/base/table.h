/* SPDX-License-Identifier: GPL-2.0-only */
/* A hash table from integers to pointers. A zeroed one is empty. */
#pragma once

#include "base/base.h"

struct table {
	struct table_slot {
		u64 key;
		void *value; /* NULL in a free slot */
	} * slots;
	size_t len, cap;
};

void *table_get(const struct table *table, u64 key);
/* Sets or replaces the value of @key. @value must not be NULL. Returns 0 or -ENOMEM. */
int table_put(struct table *table, u64 key, void *value);
/* Returns the value that @key had, if any. */
void *table_remove(struct table *table, u64 key);
/* Returns each value in turn, then NULL. @cursor starts at 0; the table must not change. */
void *table_next(const struct table *table, size_t *cursor);
/* Frees the table, but not its values. */
void table_fini(struct table *table);
/* The same, and calls free() on each value. */
void table_fini_owned(struct table *table);

#define HASH_START 0xcbf29ce484222325

/* Folds @bytes into @hash, which may be any number, to make a key of both (FNV-1a). */
static inline u64 hash_bytes(u64 hash, const void *bytes, size_t size)
{
	/* Without this, a difference in the first byte could cancel one in @hash. */
	hash *= 0x9e3779b97f4a7c15;
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const u8 *)bytes)[i]) * 0x100000001b3;
	return hash;
}
