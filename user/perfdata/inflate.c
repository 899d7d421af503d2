// SPDX-License-Identifier: GPL-2.0-only
/* The records of `perf record -z`, through a buffer of a fixed size. */
#include "perfdata/inflate.h"

#include <zstd.h>

/* Real records shrink to a tenth or so. Far beyond that, a file is only a way to waste time. */
#define RATIO_MAX 1000
#define RATIO_GRACE (1 << 20)
/* The trace of a tight loop is one byte over and over, but only for the length of a ring. */
#define FRAME_GRACE (16 << 20)

struct perf_inflater {
	ZSTD_DStream *stream;
	ZSTD_inBuffer in;
	u64 total_in, total_out;
	size_t start, end; /* of the bytes not yet handed out */
	u8 buffer[4 * (UINT16_MAX + 1)];
};

int perf_inflater_new(struct perf_inflater **out)
{
	AUTO(free) struct perf_inflater *inflater = calloc(1, sizeof(*inflater));

	if (!inflater || !(inflater->stream = ZSTD_createDStream()))
		return -ENOMEM;
	*out = TAKE(inflater);
	return 0;
}

void perf_inflater_free(struct perf_inflater *inflater)
{
	if (inflater)
		ZSTD_freeDStream(inflater->stream);
	free(inflater);
}

void perf_inflater_feed(struct perf_inflater *inflater, struct reader compressed)
{
	inflater->in = (ZSTD_inBuffer){ compressed.at, reader_left(&compressed) };
	inflater->total_in += inflater->in.size;
}

/* Returns 1 if it got anywhere, 0 if not, or -EBADMSG. */
static int refill(struct perf_inflater *inflater)
{
	size_t kept = inflater->end - inflater->start, used = inflater->in.pos;
	ZSTD_outBuffer out = { inflater->buffer, sizeof(inflater->buffer), kept };

	memmove(inflater->buffer, inflater->buffer + inflater->start, kept);
	size_t status = ZSTD_decompressStream(inflater->stream, &out, &inflater->in);
	inflater->start = 0;
	inflater->end = out.pos;
	inflater->total_out += out.pos - kept;
	if (ZSTD_isError(status) ||
	    inflater->total_out > inflater->total_in * RATIO_MAX + RATIO_GRACE)
		return -EBADMSG;
	if (out.pos < out.size && inflater->in.pos == inflater->in.size)
		inflater->in = (ZSTD_inBuffer){ 0 };
	return out.pos > kept || inflater->in.pos > used;
}

int perf_inflater_next(struct perf_inflater *inflater, struct perf_record *out)
{
	for (;;) {
		const u8 *bytes = inflater->buffer + inflater->start;
		struct reader held = reader_of(bytes, inflater->end - inflater->start);
		struct perf_event_header header;

		if (reader_copy(&held, &header, sizeof(header))) {
			if (header.size < sizeof(header))
				return -EBADMSG;
			if (reader_take(&held, header.size - sizeof(header))) {
				inflater->start += header.size;
				*out = (struct perf_record){ header, bytes, .transient = true };
				return 1;
			}
		}

		int more = inflater->in.src ? refill(inflater) : 0;
		if (more <= 0)
			return more;
	}
}

bool perf_is_compressed(struct reader bytes)
{
	return reader_u32(&bytes) == ZSTD_MAGICNUMBER;
}

DEFINE_AUTO(ZSTD_freeDStream)

int perf_inflate_whole(struct reader compressed, byte_vec *out)
{
	AUTO(ZSTD_freeDStream) ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { compressed.at, reader_left(&compressed) };

	for (size_t status = 1; status;) {
		if (!stream || vec_reserve(out, ZSTD_DStreamOutSize()))
			return -ENOMEM;

		ZSTD_outBuffer room = { out->at, out->cap, out->len };

		status = ZSTD_decompressStream(stream, &room, &in);
		out->len = room.pos;
		if (ZSTD_isError(status) || (status && in.pos == in.size && room.pos < room.size) ||
		    out->len > in.size * RATIO_MAX + FRAME_GRACE)
			return -EBADMSG;
	}
	return 0;
}
