/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading the structures of a note, which may have grown since it was written. */
#pragma once

#include "perfdata/input.h"

/* Takes a structure that has @stored bytes in the file, and @size bytes today. */
static inline bool take_struct(struct reader *body, size_t stored, void *out, size_t size)
{
	const u8 *bytes = reader_take(body, stored);

	memset(out, 0, size);
	if (bytes)
		memcpy(out, bytes, MIN(stored, size));
	return bytes;
}

#define TAKE_STRUCT(body, stored, out) take_struct(body, stored, out, sizeof(*(out)))
/* The same for one that ends its note, and had @oldest bytes in version 1. */
#define TAKE_REST(body, oldest, out) TAKE_STRUCT(body, MAX(reader_left(body), oldest), out)
