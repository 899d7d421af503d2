// SPDX-License-Identifier: GPL-2.0-only
/* The wire format of protocol buffers. */
#include "export/protobuf.h"

#include <endian.h>

#include "output/escape.h"

#define VARINT_SIZE_MAX 10

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_LENGTH = 2 };

static u8 *encode_varint(u8 *to, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = value | 0x80;
	*to++ = value;
	return to;
}

static bool reserve(struct protobuf *message, size_t size)
{
	message->err = message->err ?: vec_reserve(&message->bytes, size);
	return !message->err;
}

static void add_field(struct protobuf *message, u32 field, enum wire_type type, u64 value)
{
	if (!reserve(message, 2 * VARINT_SIZE_MAX))
		return;

	u8 *to = encode_varint(message->bytes.at + message->bytes.len, field << 3 | type);

	message->bytes.len = encode_varint(to, value) - message->bytes.at;
}

void protobuf_uint(struct protobuf *message, u32 field, u64 value)
{
	add_field(message, field, WIRE_VARINT, value);
}

void protobuf_item(struct protobuf *message, u64 value)
{
	if (reserve(message, VARINT_SIZE_MAX))
		message->bytes.len = encode_varint(message->bytes.at + message->bytes.len, value) -
				     message->bytes.at;
}

void protobuf_fixed(struct protobuf *message, u32 field, u64 value)
{
	protobuf_item(message, field << 3 | WIRE_FIXED64);
	value = htole64(value);
	message->err =
		message->err ?: vec_append(&message->bytes, (const u8 *)&value, sizeof(value));
}

void protobuf_bytes(struct protobuf *message, u32 field, const void *bytes, size_t size)
{
	add_field(message, field, WIRE_LENGTH, size);
	message->err = message->err ?: vec_append(&message->bytes, bytes, size);
}

void protobuf_text(struct protobuf *message, u32 field, const char *text)
{
	size_t begun = protobuf_begin(message, field);

	message->err = message->err ?: append_escaped(&message->bytes, text, ESCAPE_TEXT);
	protobuf_end(message, begun);
}

/* Leaves one byte for the length, which is enough for most messages. */
size_t protobuf_begin(struct protobuf *message, u32 field)
{
	add_field(message, field, WIRE_LENGTH, 0);
	return message->bytes.len;
}

void protobuf_end(struct protobuf *message, size_t begun)
{
	if (!reserve(message, VARINT_SIZE_MAX))
		return;

	u8 length[VARINT_SIZE_MAX], *content = message->bytes.at + begun;
	size_t size = message->bytes.len - begun;
	size_t extra = encode_varint(length, size) - length - 1;

	if (extra)
		memmove(content + extra, content, size);
	memcpy(content - 1, length, extra + 1);
	message->bytes.len += extra;
}
