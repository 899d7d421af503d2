// SPDX-License-Identifier: GPL-2.0-only
/* Buffered output to a file, a pager or a gzip stream. */
#include "output/writer.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#include "base/diag.h"
#include "output/pager.h"
#include "output/progress.h"

/* Small enough to stay in the L2 cache until the kernel has copied it. */
#define BUFFER_SIZE (128 << 10)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8

static void set_error(struct writer *out, int err)
{
	if (!out->err)
		out->err = fail_errno(err, "cannot write to %s", out->path ?: "standard output");
}

static void write_all(struct writer *out, const char *bytes, size_t size)
{
	while (size && !out->err) {
		ssize_t done = write(out->fd, bytes, size);

		if (done >= 0) {
			bytes += done;
			size -= done;
		} else if (errno != EINTR) {
			set_error(out, -errno);
		}
	}
}

static void write_compressed(struct writer *out, int mode)
{
	z_stream *stream = out->gzip;
	char packed[32 << 10];

	stream->next_in = (u8 *)out->buffer;
	stream->avail_in = out->at - out->buffer;
	do {
		stream->next_out = (u8 *)packed;
		stream->avail_out = sizeof(packed);
		deflate(stream, mode);
		write_all(out, packed, sizeof(packed) - stream->avail_out);
	} while (!stream->avail_out);
}

static int start_gzip(struct writer *out)
{
	AUTO(free) z_stream *stream = calloc(1, sizeof(*stream));

	if (!stream || deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
				    GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	out->gzip = TAKE(stream);
	return 0;
}

static bool terminal_has_colour(void)
{
	const char *refused = getenv("NO_COLOR"), *term = getenv("TERM");

	return !(refused && *refused) && term && strcmp(term, "dumb") != 0;
}

int writer_open(struct writer *out, const char *path, enum writer_flags flags)
{
	AUTO(free) char *buffer = malloc(BUFFER_SIZE);
	if (!buffer)
		return -ENOMEM;

	*out = (struct writer){ .fd = STDOUT_FILENO, .at = buffer, .end = buffer + BUFFER_SIZE };
	if (path && strcmp(path, "-") != 0) {
		out->path = path;
		out->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
		if (out->fd < 0)
			return fail_errno(-errno, "cannot create %s", path);
	}
	out->buffer = TAKE(buffer);
	out->terminal = isatty(out->fd);
	out->wants_pager = out->terminal && !out->path && (flags & WRITER_PAGER);
	out->colour = (flags & WRITER_FORCE_COLOUR) ||
		      (out->terminal && (flags & WRITER_COLOUR) && terminal_has_colour());

	int err = flags & WRITER_GZIP ? start_gzip(out) : 0;
	if (err)
		writer_close(out);
	return err;
}

void writer_flush(struct writer *out)
{
	if (out->at == out->buffer)
		return;
	out->used = true;
	if (out->memory) {
		out->err = out->err ?: vec_append(out->memory, out->buffer, out->at - out->buffer);
		out->at = out->buffer;
		return;
	}
	if (out->terminal)
		progress_end();
	/* Not before there is output: a pager would hide errors and the progress bar. */
	if (out->wants_pager)
		out->pager = pager_start(&out->fd);
	out->wants_pager = false;

	if (out->gzip)
		write_compressed(out, Z_NO_FLUSH);
	else
		write_all(out, out->buffer, out->at - out->buffer);
	out->at = out->buffer;
}

int writer_close(struct writer *out)
{
	writer_flush(out);
	if (out->gzip) {
		write_compressed(out, Z_FINISH);
		deflateEnd(out->gzip);
		free(TAKE(out->gzip));
	}
	if ((out->path || out->pager) && close(out->fd))
		set_error(out, -errno);
	if (out->pager)
		pager_wait(out->pager);
	free(TAKE(out->buffer));
	return out->err;
}

void put_long(struct writer *out, const void *bytes, size_t size)
{
	for (const char *from = bytes; size;) {
		char *to = writer_reserve(out, 1);
		size_t part = MIN(size, (size_t)(out->end - to));

		out->at = mempcpy(to, from, part);
		from += part;
		size -= part;
	}
}

void put_spaces(struct writer *out, size_t count)
{
	while (count) {
		size_t part = MIN(count, WRITER_RESERVE_MAX);

		memset(writer_reserve(out, part), ' ', part);
		out->at += part;
		count -= part;
	}
}

void put_format(struct writer *out, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int size = vsnprintf(writer_reserve(out, WRITER_RESERVE_MAX), WRITER_RESERVE_MAX, format,
			     args);
	va_end(args);
	if (size > 0)
		out->at += MIN(size, WRITER_RESERVE_MAX - 1);
}

const char *style_code(enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m",   [STYLE_BOLD] = "\033[0;1m",
		[STYLE_DIM] = "\033[0;2m",   [STYLE_HOT] = "\033[0;1;31m",
		[STYLE_WAIT] = "\033[0;36m", [STYLE_WARNING] = "\033[0;33m",
	};

	return codes[style];
}

void put_style_code(struct writer *out, enum style style)
{
	put_str(out, style_code(style));
}
