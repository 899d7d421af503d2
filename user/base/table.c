// SPDX-License-Identifier: GPL-2.0-only
/* A hash table from integers to pointers, with linear probing. */
#include "base/table.h"

static size_t home_of(const struct table *table, u64 key)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - __builtin_ctzl(table->cap));
}

static struct table_slot *slot_for(const struct table *table, u64 key)
{
	size_t i = home_of(table, key);

	while (table->slots[i].value && table->slots[i].key != key)
		i = (i + 1) & (table->cap - 1);
	return &table->slots[i];
}

void *table_get(const struct table *table, u64 key)
{
	return table->len ? slot_for(table, key)->value : NULL;
}

static int grow(struct table *table)
{
	struct table grown = { .len = table->len, .cap = MAX(table->cap * 2, 16) };

	grown.slots = calloc(grown.cap, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	for (size_t i = 0; i < table->cap; i++)
		if (table->slots[i].value)
			*slot_for(&grown, table->slots[i].key) = table->slots[i];
	free(table->slots);
	*table = grown;
	return 0;
}

int table_put(struct table *table, u64 key, void *value)
{
	if (table->len * 2 >= table->cap && grow(table))
		return -ENOMEM;

	struct table_slot *slot = slot_for(table, key);

	table->len += !slot->value;
	*slot = (struct table_slot){ key, value };
	return 0;
}

void *table_remove(struct table *table, u64 key)
{
	void *value = table_get(table, key);

	if (!value)
		return NULL;

	size_t mask = table->cap - 1, hole = slot_for(table, key) - table->slots;

	/* Move up each later entry that the hole would cut off from its home. */
	for (size_t i = (hole + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
		if (((i - home_of(table, table->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole].value = NULL;
	table->len--;
	return value;
}

void *table_next(const struct table *table, size_t *cursor)
{
	while (*cursor < table->cap) {
		void *value = table->slots[(*cursor)++].value;

		if (value)
			return value;
	}
	return NULL;
}

void table_fini(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}

void table_fini_owned(struct table *table)
{
	for (size_t i = 0; i < table->cap; i++)
		free(table->slots[i].value);
	table_fini(table);
}
