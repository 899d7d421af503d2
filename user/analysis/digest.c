// SPDX-License-Identifier: GPL-2.0-only
/* Opens the entries that have a large share of the time, and adds up their small children. */
#include "analysis/digest.h"

/* The share of the whole that opens an entry, that gives it a row, and that gives the rest one. */
#define OPENED_PERCENT 25
#define SHOWN_PERCENT 4
#define REST_PERCENT 1

#define IS_VITAL 1
#define HOLDS_VITAL 2

struct digest {
	const struct outline_entry *entries;
	u8 *marks;
	u64 whole_ns; /* of the roots, which may be a small part of their window */
};

static bool has_share(const struct digest *digest, u64 ns, u32 percent)
{
	return ns && ns >= digest->whole_ns / 100.0 * percent;
}

static bool is_shown(const struct digest *digest, u32 at)
{
	return digest->marks[at] || has_share(digest, digest->entries[at].total_ns, SHOWN_PERCENT);
}

/* The first that is shown of @at and the siblings after it, or 0. */
static u32 first_shown(const struct digest *digest, u32 at)
{
	while (at && !is_shown(digest, at))
		at = digest->entries[at].next;
	return at;
}

static int add_rest(const struct digest *digest, u32 parent, digest_vec *rows)
{
	struct digest_row rest = { .depth = parent ? digest->entries[parent].depth + 1 : 0 };

	for (u32 at = digest->entries[parent].first_child; at; at = digest->entries[at].next) {
		rest.rest_len += !is_shown(digest, at);
		rest.rest_ns += is_shown(digest, at) ? 0 : digest->entries[at].total_ns;
	}
	return has_share(digest, rest.rest_ns, REST_PERCENT) ? vec_push(rows, rest) : 0;
}

static int add_rows(const struct digest *digest, digest_vec *rows)
{
	const struct outline_entry *entries = digest->entries;
	u32 parent = 0, at = first_shown(digest, entries->first_child);

	for (;;) {
		if (!at) {
			if (add_rest(digest, parent, rows))
				return -ENOMEM;
			if (!parent)
				return 0;
			at = first_shown(digest, entries[parent].next);
			parent = entries[parent].parent;
			continue;
		}
		if (vec_push(rows, (struct digest_row){ at, entries[at].depth }))
			return -ENOMEM;
		if (!(digest->marks[at] & HOLDS_VITAL) &&
		    !has_share(digest, entries[at].total_ns, OPENED_PERCENT)) {
			at = first_shown(digest, entries[at].next);
			continue;
		}
		parent = at;
		at = first_shown(digest, entries[at].first_child);
	}
}

int digest_fill(digest_vec *rows, const struct outline *outline,
		bool (*is_vital)(void *context, const struct outline_entry *entry), void *context)
{
	AUTO(free) u8 *marks = calloc(outline->entries.len, 1);
	if (!marks)
		return -ENOMEM;

	for (size_t at = outline->entries.len; at-- > 1;) {
		marks[at] |= is_vital(context, &outline->entries.at[at]) * IS_VITAL;
		marks[outline->entries.at[at].parent] |= marks[at] ? HOLDS_VITAL : 0;
	}

	struct digest digest = { outline->entries.at, marks };

	for (u32 at = digest.entries->first_child; at; at = digest.entries[at].next)
		digest.whole_ns += digest.entries[at].total_ns;
	rows->len = 0;
	return add_rows(&digest, rows);
}
