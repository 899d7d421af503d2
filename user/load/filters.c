// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ranges of `perf record --filter`. perf records them as "filter START/SIZE", and in user space
 * as "filter OFFSET/SIZE@FILE". The decoder takes them only if each has one address throughout.
 */
#include "load/mmaps.h"

/* Turns the offset *@start of @file into an address. */
static bool find_in_file(const struct mmaps *mmaps, const char *file, u64 *start)
{
	u64 found = 0;

	vec_for_each(event, &mmaps->user) {
		u64 into = *start - event->offset;

		if (into >= event->size || strcmp(event->name, file) != 0)
			continue;
		if (found && found != event->vaddr + into)
			return false;
		found = event->vaddr + into;
	}
	*start = found;
	return found;
}

int filters_resolve(struct mmaps *mmaps, const char *filters)
{
	AUTO(free) char *text = strdup(filters ?: "");
	struct pt_config config = mmaps->trace->pt;

	if (!text)
		return -ENOMEM;
	for (char *rest = text, *filter; (filter = strsep(&rest, ","));) {
		if (strncmp(filter, "filter ", strlen("filter ")) != 0)
			continue;

		char *end;
		u64 start = strtoull(filter + strlen("filter "), &end, 0);
		u64 size = *end == '/' ? strtoull(end + 1, &end, 0) : 0;
		if (!size || config.filters_len == PT_MAX_FILTERS ||
		    (*end == '@' && !find_in_file(mmaps, end + 1, &start)))
			return 0;
		config.filters[config.filters_len].first = start;
		config.filters[config.filters_len++].last = start + size - 1;
	}
	mmaps->trace->pt = config;
	return 0;
}
