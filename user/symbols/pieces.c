// SPDX-License-Identifier: GPL-2.0-only
/* The names that compilers and optimisers give to the pieces of a function that they split. */
#include <ctype.h>

#include "symbols/image.h"

size_t symbol_whole_name_len(const char *name)
{
	/* GCC's, clang's and BOLT's; BOLT's; and two of clang's -fbasic-block-sections. */
	static const char *const suffixes[] = { ".cold", ".warm", ".__part", ".eh" };

	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
			size_t len = strlen(suffixes[i]);

			if (!strncmp(dot, suffixes[i], len) &&
			    (!dot[len] || (dot[len] == '.' && isdigit((u8)dot[len + 1]))))
				return dot - name;
		}
	}
	return 0;
}
