// SPDX-License-Identifier: GPL-2.0-only
/* Makes any bytes safe to print. */
#include "output/escape.h"

#include <stdio.h>

#define STRAY_BYTE UINT32_MAX

/* A part of the escaped text: either the original's own bytes, or one escape. */
struct piece {
	const char *bytes;
	size_t size;
	char escape[16];
};

/* Returns the character at @text, or STRAY_BYTE where UTF-8 (RFC 3629) has none. */
static u32 decode_utf8(const u8 *text, size_t *size)
{
	static const u32 smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };

	*size = 1;
	if (*text < 0x80)
		return *text;
	if (*text < 0xc0 || *text >= 0xf8)
		return STRAY_BYTE;

	size_t len = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
	u32 code = *text & (0x7f >> len);

	for (size_t i = 1; i < len; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return STRAY_BYTE;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < smallest[len] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return STRAY_BYTE;
	*size = len;
	return code;
}

static bool is_plain(u32 code, enum escaping escaping)
{
	if (code == '"' || code == '\\')
		return escaping != ESCAPE_JSON;
	if (code == ';')
		return escaping != ESCAPE_FOLDED;
	if (code < 0xa0)
		return code >= ' ' && code < 0x7f;
	/* Line separators, and the controls that reorder a line. */
	if ((code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069))
		return false;
	return code != STRAY_BYTE;
}

static size_t print_escape(struct piece *piece, u32 code, u8 byte, enum escaping escaping)
{
	bool json = escaping == ESCAPE_JSON;

	if (code == '"' || code == '\\')
		return sprintf(piece->escape, "\\%c", byte);
	if (code == STRAY_BYTE)
		return sprintf(piece->escape, "%s\\x%02x", json ? "\\" : "", byte);
	if (json || code >= 0x80)
		return sprintf(piece->escape, "\\u%04x", code);
	return sprintf(piece->escape, "\\x%02x", code);
}

/* Fills @piece from the start of @text, which is not empty. Returns the rest. */
static const char *next_piece(const char *text, enum escaping escaping, struct piece *piece)
{
	const char *end = text;
	size_t size;
	u32 code;

	while (is_plain(code = decode_utf8((const u8 *)end, &size), escaping))
		end += size;
	if (end > text) {
		piece->bytes = text;
		piece->size = end - text;
		return end;
	}
	piece->bytes = piece->escape;
	piece->size = print_escape(piece, code, *text, escaping);
	return text + size;
}

void put_escaped(struct writer *out, const char *text, enum escaping escaping)
{
	struct piece piece;

	while (*text) {
		text = next_piece(text, escaping, &piece);
		put_bytes(out, piece.bytes, piece.size);
	}
}

int append_escaped(byte_vec *to, const char *text, enum escaping escaping)
{
	struct piece piece;

	while (*text) {
		text = next_piece(text, escaping, &piece);
		if (vec_append(to, piece.bytes, piece.size))
			return -ENOMEM;
	}
	return 0;
}
