// SPDX-License-Identifier: GPL-2.0-only
/* The PT decoder behind the interface that all decoders share. */
#include "pt/decoder.h"
#include "pt/packet.h"

#define SURVEYED_SIZE (16 << 10)

static int create(const void *config, bool detailed, void **out)
{
	return pt_decoder_new(config, detailed, (struct pt_decoder **)out);
}

static void destroy(void *decoder)
{
	pt_decoder_free(decoder);
}

static int begin(void *decoder, const struct trace_span *span, const struct code_source *code,
		 bool restarts)
{
	if (restarts)
		pt_decoder_reset(decoder, code);
	return 0;
}

static int feed(void *decoder, const u8 *bytes, size_t size, step_vec *steps)
{
	return pt_decoder_feed(decoder, bytes, size, steps);
}

static int interrupt(void *decoder, bool lost, step_vec *steps)
{
	return pt_decoder_break(decoder, lost, steps);
}

static void expect_probe(void *decoder, u64 vaddr)
{
	pt_decoder_expect_probe(decoder, vaddr);
}

static void fold_into(void *decoder, struct folder *folder)
{
	pt_decoder_fold_into(decoder, folder);
}

static int join(void *decoder, const u8 *next, size_t size, step_vec *steps)
{
	return pt_decoder_join(decoder, next, size, steps);
}

/* Finds the first PSB with a time from *@offset on that starts before @limit. */
static bool next_timed_psb(const void *config, const span_vec *spans, u64 *offset, u64 limit,
			   u64 *time_ns)
{
	size_t index = vec_partition(spans, span, span->offset + span->size <= *offset);

	while (index < spans->len && *offset < limit) {
		const struct trace_span *span = &spans->at[index];
		const u8 *bytes = span->bytes + (*offset - span->offset);
		size_t left = span->offset + span->size - *offset;
		size_t size = MIN(left, limit - *offset + PT_PSB_SIZE - 1);
		size_t at = pt_find_psb(bytes, size);

		*offset += at;
		if (at == size) {
			index++;
			continue;
		}
		if (pt_psb_time(config, bytes + at, left - at, time_ns))
			return *offset < limit;
		*offset += PT_PSB_SIZE;
	}
	return false;
}

static u64 seek(const void *config, const span_vec *spans, u64 time_ns)
{
	u64 low = 0,
	    high = spans->len ? spans->at[spans->len - 1].offset + spans->at[spans->len - 1].size :
				0,
	    best = 0;

	/* The answer is `best`, or a PSB that starts in [low, high). */
	while (low < high) {
		u64 middle = low + (high - low) / 2, psb = middle, psb_ns;

		if (next_timed_psb(config, spans, &psb, high, &psb_ns) && psb_ns < time_ns) {
			best = psb;
			low = psb + PT_PSB_SIZE;
		} else {
			high = middle;
		}
	}
	return best;
}

static void survey(const struct trace_span *span, struct timing *timing)
{
	size_t size = MIN(span->size, SURVEYED_SIZE);
	struct packet_context context = { 0 };
	struct packet packet;

	for (size_t at = size ? pt_find_psb(span->bytes, size) : 0;
	     at < size && packet_read(&context, span->bytes + at, size - at, &packet) > 0;
	     at += packet.size)
		timing->packet_types |= 1ULL << packet.type;
	timing->size += size + 1;
}

static u64 resolution_ns(const void *settings, const struct timing *timing)
{
	const struct pt_config *config = settings;
	u64 types = timing->packet_types;

	if (!timing->is_capture && !(types & 1ULL << PT_TSC))
		return 0;
	if (types & 1ULL << PT_CYC)
		return FINE_RESOLUTION_NS;
	if (!config->tsc_ctc_d || !(timing->is_capture || (types & 1ULL << PT_MTC)))
		return COARSE_RESOLUTION_NS;

	u64 period_tsc = ((u64)config->tsc_ctc_n << (config->mtc_period & 15)) / config->tsc_ctc_d;

	return MAX(pt_tsc_to_ns(config, period_tsc) - pt_tsc_to_ns(config, 0), 1);
}

const struct decoder_ops pt_decoder_ops = { { 8192, 1024 }, create,   destroy,	 begin,
					    feed,	    NULL,     interrupt, expect_probe,
					    pt_find_split,  join,     seek,	 survey,
					    resolution_ns,  fold_into };
