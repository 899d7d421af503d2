// SPDX-License-Identifier: GPL-2.0-only
/* Matches wildcards. */
#include "base/glob.h"

bool is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?");
}

bool glob_matches(const char *pattern, const char *text)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if (*pattern == '?' || *pattern == *text) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}
