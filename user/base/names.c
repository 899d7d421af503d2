// SPDX-License-Identifier: GPL-2.0-only
/* Finds strings by their hash. */
#include "base/names.h"

const struct name *names_get(struct names *names, const char *text)
{
	size_t size = strlen(text) + 1;
	u64 key = hash_bytes(HASH_START, text, size);
	struct name *name;

	for (; (name = table_get(&names->by_hash, key)); key++)
		if (!strcmp(name->text, text))
			return name;
	name = malloc(sizeof(*name) + size);
	if (!name || vec_reserve(&names->all, 1) || table_put(&names->by_hash, key, name)) {
		free(name);
		return NULL;
	}
	name->index = names->all.len;
	memcpy(name->text, text, size);
	return names->all.at[names->all.len++] = name;
}

void names_fini(struct names *names)
{
	table_fini_owned(&names->by_hash);
	vec_fini(&names->all);
}
