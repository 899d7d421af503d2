/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Buffered output. The first failure sticks and later output is dropped, so callers write without
 * checks, look at `err` now and then to stop early, and check writer_close().
 */
#pragma once

#include "base/vec.h"

/* The most that one writer_reserve() may ask for. */
#define WRITER_RESERVE_MAX 4096

enum writer_flags {
	WRITER_PAGER = 1, /* on a terminal, through $PTSNAP_PAGER, $PAGER or less */
	WRITER_COLOUR = 2, /* on a terminal, unless $NO_COLOR is set */
	WRITER_FORCE_COLOUR = 4,
	WRITER_GZIP = 8,
};

struct writer {
	char *at, *end, *buffer;
	int err; /* reported already */
	bool colour;
	bool terminal;
	bool whole_names; /* the owner may set it, so that put_name() does not shorten */
	bool used; /* something has been flushed */

	int fd;
	const char *path; /* NULL for standard output */
	bool wants_pager;
	pid_t pager;
	struct z_stream_s *gzip;
	byte_vec *memory; /* the owner may set it, to have the output appended there instead */
};

/* Creates the file @path, which must outlive the writer. NULL and "-" are standard output. */
int writer_open(struct writer *out, const char *path, enum writer_flags flags);
/* Flushes, waits for the pager and frees. Returns the first error that the writer met. */
int writer_close(struct writer *out);
void writer_flush(struct writer *out);

/* Returns room for @size bytes. The caller moves `at` past those that it fills. */
static inline char *writer_reserve(struct writer *out, size_t size)
{
	if (unlikely((size_t)(out->end - out->at) < size))
		writer_flush(out);
	return out->at;
}

void put_long(struct writer *out, const void *bytes, size_t size);

static inline void put_bytes(struct writer *out, const void *bytes, size_t size)
{
	if (likely(size <= (size_t)(out->end - out->at)))
		out->at = mempcpy(out->at, bytes, size);
	else
		put_long(out, bytes, size);
}

/* For our own words. Text from a trace goes through escape.h. */
static inline void put_str(struct writer *out, const char *text)
{
	put_bytes(out, text, strlen(text));
}

static inline void put_char(struct writer *out, char c)
{
	*writer_reserve(out, 1) = c;
	out->at++;
}

void put_spaces(struct writer *out, size_t count);
/* For cold paths. The result is cut at WRITER_RESERVE_MAX bytes. */
PRINTF(2, 3) void put_format(struct writer *out, const char *format, ...);

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_HOT, STYLE_WAIT, STYLE_WARNING, STYLES };

/* The escape sequence that sets @style. */
const char *style_code(enum style style);
void put_style_code(struct writer *out, enum style style);

/* Sets the style of what follows, if the output is in colour. */
static inline void put_style(struct writer *out, enum style style)
{
	if (unlikely(out->colour))
		put_style_code(out, style);
}
