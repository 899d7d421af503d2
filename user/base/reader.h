/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Bounded reads of untrusted little-endian bytes. A read past the end gives zeros and sets
 * `failed`, so a run of reads needs one check, after the last.
 */
#pragma once

#include "base/base.h"

struct reader {
	const u8 *at, *end;
	bool failed;
};

/* Whether @size bytes at @offset lie within @limit bytes. */
static inline bool range_fits(u64 offset, u64 size, u64 limit)
{
	return offset <= limit && size <= limit - offset;
}

static inline struct reader reader_of(const void *bytes, size_t size)
{
	return (struct reader){ bytes, size ? (const u8 *)bytes + size : bytes };
}

static inline size_t reader_left(const struct reader *reader)
{
	return reader->end - reader->at;
}

/* Passes over @size bytes and returns them, or NULL. */
static inline const u8 *reader_take(struct reader *reader, u64 size)
{
	const u8 *bytes = reader->at;

	if (unlikely(size > reader_left(reader) || !bytes)) {
		reader->at = reader->end;
		reader->failed = true;
		return NULL;
	}
	reader->at += size;
	return bytes;
}

/* What is left of @reader after @offset more bytes. */
static inline struct reader reader_from(struct reader reader, u64 offset)
{
	reader_take(&reader, offset);
	return reader;
}

/* Passes over @size bytes and returns a reader of them alone. */
static inline struct reader reader_split(struct reader *reader, u64 size)
{
	const u8 *bytes = reader_take(reader, size);

	return bytes ? reader_of(bytes, size) : (struct reader){ .failed = true };
}

static inline bool reader_copy(struct reader *reader, void *out, size_t size)
{
	const u8 *bytes = reader_take(reader, size);

	if (bytes)
		memcpy(out, bytes, size);
	else
		memset(out, 0, size);
	return bytes;
}

/* An unsigned integer of @size bytes, at most 8. */
static inline u64 reader_uint(struct reader *reader, size_t size)
{
	u64 value = 0;

	reader_copy(reader, &value, size);
	return value;
}

static inline u8 reader_u8(struct reader *reader)
{
	return reader_uint(reader, 1);
}

static inline u16 reader_u16(struct reader *reader)
{
	return reader_uint(reader, 2);
}

static inline u32 reader_u32(struct reader *reader)
{
	return reader_uint(reader, 4);
}

static inline u64 reader_u64(struct reader *reader)
{
	return reader_uint(reader, 8);
}

/* A little-endian base 128 number, as DWARF and Go write them. */
static inline u64 reader_leb(struct reader *reader, bool is_signed)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		u8 byte = reader_u8(reader);

		value |= (u64)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && byte & 0x40 && shift < 57)
			value |= UINT64_MAX << (shift + 7);
		break;
	}
	return value;
}

/* A string and its NUL; "" if the NUL is missing. */
static inline const char *reader_string(struct reader *reader)
{
	size_t left = reader_left(reader);
	const u8 *bytes =
		reader_take(reader, left ? strnlen((const char *)reader->at, left) + 1 : 1);

	return bytes ? (const char *)bytes : "";
}
