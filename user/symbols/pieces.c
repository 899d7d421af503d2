// SPDX-License-Identifier: GPL-2.0-only
/* The pieces that compilers and optimisers split a function into. */
#include <ctype.h>

#include "symbols/image.h"

size_t symbol_whole_name_len(const struct symbol *symbol)
{
	/* GCC's, clang's and BOLT's; BOLT's; and two of clang's -fbasic-block-sections. */
	static const char *const suffixes[] = { ".cold", ".warm", ".__part", ".eh" };
	const char *name = symbol->flags & SYMBOL_GO ? "" : symbol->name;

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

bool image_calls_piece(const struct image *image, const struct symbol *whole,
		       const struct symbol *piece)
{
	size_t size = 0;
	const u8 *code = image_at(image, whole->vaddr, &size);

	for (size_t next = CALL_SIZE; next <= MIN(size, whole->size); next++) {
		s32 distance;

		memcpy(&distance, code + next - sizeof(distance), sizeof(distance));
		if (code[next - CALL_SIZE] == CALL_OPCODE &&
		    whole->vaddr + next + distance == piece->vaddr)
			return true;
	}
	return false;
}
