/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of functions, as users type them. */
#pragma once

#include "code/function.h"

/* The glob may be FILE:FUNC, in which "libc" means "libc.so.6". */
bool function_matches(const char *pattern, const struct function *function);
/* The length of @name without the suffix that a compiler gave to one of its clones. */
size_t name_stem_len(const char *name);
/* Removes the mark that V8 gives each compilation, as in "JS:*f". Returns whether there was one. */
bool name_drop_tier(char *name);
