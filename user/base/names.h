/* SPDX-License-Identifier: GPL-2.0-only */
/* Strings that are stored once each, and numbered from 0. A zeroed set is empty. */
#pragma once

#include "base/table.h"
#include "base/vec.h"

struct name {
	u32 index;
	char text[];
};

struct names {
	struct table by_hash;
	VEC(struct name *) all;
};

/* The one name with this @text, which lasts as the set does; NULL when out of memory. */
const struct name *names_get(struct names *names, const char *text);
void names_fini(struct names *names);
