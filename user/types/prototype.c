// SPDX-License-Identifier: GPL-2.0-only
/* What can be asked of a prototype. */
#include "types/prototype.h"

#include <stdio.h>

#include "output/short_name.h"

const struct value_piece *parameter_piece_at(const struct parameter *parameter, u64 offset,
					     u64 size)
{
	for (const struct value_piece *piece = parameter->pieces;
	     piece < parameter->pieces + parameter->pieces_len; piece++)
		if (offset >= piece->offset && offset + size <= (u64)piece->offset + piece->size)
			return piece;
	return NULL;
}

int piece_arg(const struct value_piece *piece, u64 offset, const struct arg args[MAX_ARGS])
{
	for (int i = 0; args && i < MAX_ARGS; i++) {
		if (piece->place == PIECE_IN_REGISTER && args[i].kind == ARG_REG &&
		    args[i].reg == piece->value)
			return i;
		if (piece->place == PIECE_ON_STACK && args[i].kind == ARG_MEMORY &&
		    args[i].reg == PT_SP && args[i].value == piece->value + (s64)offset)
			return i;
	}
	return -1;
}

char *prototype_spell(const struct prototype *prototype)
{
	char type[TYPE_NAME_SIZE], brief[SHORT_NAME_SIZE], *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	fprintf(out, "%s%s (", name_shorten(datatype_spell(&prototype->result.type, type), brief),
		prototype->has_more_results ? ", …" : "");
	for (u32 i = 0; i < prototype->len; i++) {
		const struct parameter *parameter = &prototype->parameters[i];

		fprintf(out, "%s%s", i ? ", " : "",
			name_shorten(datatype_declare(&parameter->type, parameter->name, type),
				     brief));
	}
	fputs(prototype->is_variadic ? ", ...)" : ")", out);
	if (fclose(out))
		free(TAKE(text));
	return text;
}
