// SPDX-License-Identifier: GPL-2.0-only
/* Lists the Intel PT packets of each stream or window. */
#include "base/diag.h"
#include "output/number.h"
#include "pt/packet.h"
#include "text/text.h"
#include "trace/query.h"

#define PACKET_TEXT_SIZE 96
#define CHUNK_SIZE 4096

/* Spans may end anywhere, even in a PSB, so bytes pass through a buffer. */
struct lister {
	struct writer *out;
	struct packet_context context;
	bool in_sync;
	u64 offset; /* of bytes[0], in the stream */
	u64 skipped; /* before it, in search of a PSB */
	size_t len;
	u8 bytes[CHUNK_SIZE];
};

static void put_offset(struct writer *out, u64 offset)
{
	if (offset >> 32)
		put_hex(out, offset >> 32);
	out->at = print_hex8(writer_reserve(out, NUMBER_SIZE), offset);
	put_str(out, "  ");
}

static void put_skipped(struct lister *lister, u64 end_offset)
{
	if (!lister->skipped)
		return;
	put_offset(lister->out, end_offset - lister->skipped);
	put_format(lister->out, "[%" PRIu64 " bytes skipped]\n", lister->skipped);
	lister->skipped = 0;
}

/* Returns the position of the next PSB, or of the bytes that could still begin one. */
static size_t skip_to_psb(struct lister *lister, size_t at)
{
	size_t left = lister->len - at, skipped = pt_find_psb(lister->bytes + at, left);

	lister->in_sync = skipped < left;
	if (!lister->in_sync)
		skipped -= MIN(left, PT_PSB_SIZE - 1);
	lister->skipped += skipped;
	lister->context = (struct packet_context){ 0 };
	if (lister->in_sync)
		put_skipped(lister, lister->offset + at + skipped);
	return at + skipped;
}

/* Returns how many of the buffered bytes it is done with. */
static size_t put_buffered(struct lister *lister)
{
	for (size_t at = 0;;) {
		char text[PACKET_TEXT_SIZE] = "[bad packet]";
		struct packet packet;

		if (!lister->in_sync)
			at = skip_to_psb(lister, at);
		if (!lister->in_sync || at == lister->len)
			return at;

		int size = packet_read(&lister->context, lister->bytes + at, lister->len - at,
				       &packet);
		if (!size)
			return at;

		if (size > 0)
			packet_format(&packet, text, sizeof(text));
		put_offset(lister->out, lister->offset + at);
		put_str(lister->out, text);
		put_char(lister->out, '\n');
		lister->in_sync = size > 0;
		at += MAX(size, 1);
	}
}

/* Ends a run of bytes that nothing continues. */
static void put_end(struct lister *lister, bool lost)
{
	lister->skipped += lister->len;
	put_skipped(lister, lister->offset + lister->len);
	lister->len = 0;
	lister->in_sync = false;
	if (lost)
		put_str(lister->out, "# trace lost\n");
}

static void put_span(struct lister *lister, const struct trace_span *span)
{
	if (span->lost_before)
		put_end(lister, true);
	lister->offset = span->offset - lister->len;
	for (size_t taken = 0; taken < span->size && !lister->out->err;) {
		size_t part = MIN(span->size - taken, CHUNK_SIZE - lister->len);

		memcpy(lister->bytes + lister->len, span->bytes + taken, part);
		lister->len += part;
		taken += part;

		size_t done = put_buffered(lister);

		lister->len -= done;
		lister->offset += done;
		memmove(lister->bytes, lister->bytes + done, lister->len);
	}
}

static void put_stream(struct lister *lister, const struct trace_stream *stream)
{
	put_format(lister->out, "# cpu %d, tid %d: %" PRIu64 " bytes\n", stream->cpu,
		   stream->thread ? stream->thread->tid : -1, stream->size);
	vec_for_each(span, &stream->spans)
		put_span(lister, span);
	put_end(lister, stream->lost_at_end);
}

static void put_window(struct lister *lister, const struct trace_window *window)
{
	for (size_t i = 0; i < window->stretches_len; i++) {
		const struct trace_stretch *stretch = &window->stretches[i];

		put_format(lister->out, "# window %" PRIu64 ", cpu %d, tid %d: %zu bytes\n",
			   window->note.number, stretch->note.cpu, window->note.tid,
			   stretch->span.size);
		put_span(lister, &stretch->span);
		put_end(lister, stretch->note.flags & STRETCH_LOST_AFTER);
	}
}

int report_packets(const struct report *report)
{
	const struct selection *selection = &report->selection;
	const struct trace *trace = report->trace;
	struct lister lister = { .out = report->out };

	if (!trace->capture && (selection->from_ns || selection->to_ns || selection->has_tid)) {
		diag("the packets of a file from perf have no thread or time until they are decoded");
		diag_hint("leave out --time and --tid, or use --events");
		return -EINVAL;
	}
	if (trace->format == TRACE_CORESIGHT)
		return report_etm_packets(report);
	vec_for_each(stream, &trace->streams)
		put_stream(&lister, stream);
	vec_for_each(window, &trace->windows) {
		size_t len;
		const struct trace_window *parts = window_parts(window, &len);

		for (size_t i = 0;
		     i < len && selection_has_window(selection, report->trace, window); i++)
			put_window(&lister, &parts[i]);
	}
	return report->out->err;
}
