/* SPDX-License-Identifier: GPL-2.0-only */
/* Which entries of a long outline are worth a line: the hot path, and what must not be missed. */
#pragma once

#include "analysis/outline.h"

struct digest_row {
	u32 entry; /* or 0 for a row that adds up the siblings that are not shown */
	u32 depth;
	u64 rest_len, rest_ns;
};

typedef VEC(struct digest_row) digest_vec;

/* Replaces @rows, in preorder. Entries that are @is_vital always stay. Returns 0 or -ENOMEM. */
int digest_fill(digest_vec *rows, const struct outline *outline,
		bool (*is_vital)(void *context, const struct outline_entry *entry), void *context);
