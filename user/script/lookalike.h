/* SPDX-License-Identifier: GPL-2.0-only */
/* Characters that come with pasted text, and look like a blank or like ASCII. */
#pragma once

#include "base/base.h"

struct lookalike {
	const char *bytes; /* in UTF-8 */
	const char *name, *remedy;
};

/* Finds the first that starts in the @len bytes at @text, and sets *@offset. Else NULL. */
const struct lookalike *lookalike_find(const char *text, size_t len, size_t *offset);
