// SPDX-License-Identifier: GPL-2.0-only
/* Matches the names of functions. */
#include "space/pattern.h"

#include <limits.h>

#include "base/glob.h"

size_t name_stem_len(const char *name)
{
	static const char *const suffixes[] = { " [clone ", ".isra.",	  ".constprop.",
						".part.",   ".lto_priv.", ".llvm." };
	size_t len = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = strstr(name, suffixes[i]);

		len = suffix ? MIN(len, (size_t)(suffix - name)) : len;
	}
	return len;
}

/* Template arguments and the suffixes of clones may be left out, as in a probe. */
static bool name_matches(const char *pattern, const char *name)
{
	size_t len = strlen(pattern);

	if (!strncmp(name, pattern, len) && (name[len] == '<' || len == name_stem_len(name)))
		return true;
	return glob_matches(pattern, name);
}

bool function_matches(const char *pattern, const struct function *function)
{
	const char *colon = strchr(pattern, ':');
	char file[NAME_MAX + sizeof(".so*")];

	if (name_matches(pattern, function->name))
		return true;
	if (!colon || colon[1] == ':' || colon - pattern > NAME_MAX || !function->file ||
	    !name_matches(colon + 1, function->name))
		return false;

	char *end = mempcpy(file, pattern, colon - pattern);

	*end = '\0';
	if (glob_matches(file, function->file))
		return true;
	stpcpy(end, ".so*");
	return glob_matches(file, function->file);
}

bool name_drop_tier(char *name)
{
	size_t at = strlen("JS:"), len = strncmp(name, "JS:", at) ? 0 : strspn(name + at, "~^+*'");

	if (len)
		memmove(name + at, name + at + len, strlen(name + at + len) + 1);
	return len;
}
