/* SPDX-License-Identifier: GPL-2.0-only */
/* The window flags of `ptsnap record`, which are shorthand for a script. */
#pragma once

#include "base/vec.h"

/* Each as the user wrote it, or NULL. */
struct window_flags {
	const char *trigger, *open, *close, *for_time, *at, *before, *after;
	const char *keep, *slower_than, *slowest, *typical, *count, *skip, *every, *timeout;
	const char *script; /* -e */
	const char *file; /* -f; "-" is standard input */
	VEC(const char *) notes, watches;
};

/*
 * Checks that @flags go together and gives the script that they stand for, to be freed. It ends
 * with a newline and holds no NUL. Errors are reported; -EINVAL means bad usage.
 */
int window_flags_lower(const struct window_flags *flags, char **text);
/* What to call that script in messages: the name for script_parse(). */
const char *window_flags_name(const struct window_flags *flags);
