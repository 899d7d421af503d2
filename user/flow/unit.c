// SPDX-License-Identifier: GPL-2.0-only
/* Feeds the spans of a unit to a decoder. */
#include "flow/unit.h"

#include "etm/decoder.h"
#include "pt/decoder.h"
#include "pt/packet.h"

/* A chunk stays in the second-level cache, and is long enough to pay for a lock. */
#define CHUNK_STEPS 8192
#define FEED_BYTES 8192
#define DETAILED_FEED_BYTES 1024 /* which make about as many steps */
#define RATE_SHIFT 20
#define SAMPLE_BYTES (256 << 10)
#define CYC_RESOLUTION_NS 10
#define TSC_RESOLUTION_NS 100000

void unit_start(struct unit *unit, const struct route *route, struct position from,
		struct position end)
{
	unit->route = route;
	unit->at = from;
	unit->end = end;
	unit->started = unit->done = false;
}

static const struct trace_window *window_of(const struct unit *unit)
{
	return unit->route->stream ? NULL : unit->route->windows[unit->at.window];
}

static int start_span(struct unit *unit, const struct trace_span *span, step_vec *steps)
{
	const struct trace_window *window = window_of(unit);
	bool opens_window = window && !unit->at.span && !unit->at.offset;
	bool lost = window ? window->stretches[unit->at.span].note.flags & STRETCH_LOST_BEFORE :
			     span->lost_before;

	if (!unit->started || opens_window)
		pt_decoder_reset(unit->decoder, window ? trace_thread_code(window->thread) :
							 unit->route->stream->code);
	unit->started = true;
	if (lost && !unit->at.offset)
		return pt_decoder_break(unit->decoder, true, steps);
	if (opens_window &&
	    (window->note.start == START_USER_CALL || window->note.start == START_USER_PROBE))
		pt_decoder_expect_probe(unit->decoder, window->note.probe_vaddr);
	if (window && !unit->at.offset && window->stretches[unit->at.span].note.probe_vaddr)
		pt_decoder_expect_probe(unit->decoder,
					window->stretches[unit->at.span].note.probe_vaddr);
	return 0;
}

static int end_span(struct unit *unit, struct chunk *chunk)
{
	const struct trace_window *window = window_of(unit);
	bool lost = window && (window->stretches[unit->at.span].note.flags & STRETCH_LOST_AFTER);

	unit->at = route_next_span(unit->route, unit->at);
	if (!window)
		return 0;
	return pt_decoder_break(unit->decoder, lost, &chunk->steps) ?:
		       vec_push(&chunk->stretch_ends, chunk->steps.len);
}

static int finish(struct unit *unit, step_vec *steps)
{
	const struct route *route = unit->route;

	unit->done = true;
	if (unit->end.offset) {
		const struct trace_span *span = route_span(route, unit->end);

		return pt_decoder_join(unit->decoder, span->bytes + unit->end.offset,
				       span->size - unit->end.offset, steps);
	}
	if (!route->stream)
		return 0;
	return pt_decoder_break(unit->decoder,
				route->stream->lost_at_end && route_ends_at(route, unit->end),
				steps);
}

static int feed(struct unit *unit, const struct trace_span *span, struct chunk *chunk)
{
	bool is_last = unit->at.window == unit->end.window && unit->at.span == unit->end.span;
	size_t offset = unit->at.offset;
	size_t size = MIN((is_last ? unit->end.offset : span->size) - offset,
			  unit->options.detailed ? DETAILED_FEED_BYTES : FEED_BYTES);

	unit->at.offset += size;
	chunk->trace_bytes += size;
	trace_release(unit->options.trace, size);
	return size ? pt_decoder_feed(unit->decoder, span->bytes + offset, size, &chunk->steps) : 0;
}

static int advance(struct unit *unit, struct chunk *chunk)
{
	if (position_equals(unit->at, unit->end))
		return finish(unit, &chunk->steps);

	const struct trace_span *span = route_span(unit->route, unit->at);
	int err = 0;

	if (!span) {
		unit->at = route_next_span(unit->route, unit->at);
		return 0;
	}
	if (!unit->started || !unit->at.offset)
		err = start_span(unit, span, &chunk->steps);
	err = err ?: feed(unit, span, chunk);
	return err || unit->at.offset < span->size ? err : end_span(unit, chunk);
}

/*
 * Steps between two timing packets have the time of the first. Spreads them up to the second, in
 * proportion to their instructions, unless tracing stopped between the two.
 */
static void interpolate(struct step *steps, size_t len, u64 period_ns)
{
	for (size_t first = 0, next; first < len; first = next) {
		u64 time_ns = steps[first].time_ns, insns = 0;
		bool whole = true;

		for (next = first; next < len && steps[next].time_ns == time_ns; next++) {
			insns += steps[next].insns;
			whole &= steps[next].kind < STEP_BEGIN || steps[next].kind > STEP_GAP;
		}
		if (next == len || !whole || steps[next].time_ns < time_ns)
			continue;

		u64 span_ns = MIN(steps[next].time_ns - time_ns, period_ns);
		u64 rate = (span_ns << RATE_SHIFT) / (insns + 1), done = 0;

		for (size_t i = first; i < next; i++) {
			done += steps[i].insns;
			steps[i].time_ns = time_ns + (done * rate >> RATE_SHIFT);
		}
	}
}

int unit_decode(struct unit *unit, struct chunk *chunk)
{
	bool is_pt = trace_info(unit->options.trace)->format == TRACE_INTEL_PT;
	int err = 0;

	chunk->steps.len = chunk->stretch_ends.len = chunk->trace_bytes = 0;
	if (is_pt && !unit->decoder)
		err = pt_decoder_new(&trace_info(unit->options.trace)->pt, unit->options.detailed,
				     &unit->decoder);
	while (!err && !unit->done && chunk->steps.len < CHUNK_STEPS)
		err = is_pt ? advance(unit, chunk) : unit_advance_etm(unit, chunk);
	if (unit->options.resolution_ns > CYC_RESOLUTION_NS && unit->options.interpolated)
		interpolate(chunk->steps.at, chunk->steps.len, unit->options.resolution_ns);
	return err;
}

void unit_fini(struct unit *unit)
{
	if (unit->decoder)
		pt_decoder_free(TAKE(unit->decoder));
	if (unit->etm)
		etm_decoder_free(TAKE(unit->etm));
}

void chunk_free(struct chunk *chunk)
{
	vec_fini(&chunk->steps);
	vec_fini(&chunk->stretch_ends);
	free(chunk);
}

/* Adds the types of @span's first packets to the set @types, and returns how many bytes it read. */
static size_t sample_types(const struct trace_span *span, u64 *types)
{
	size_t size = MIN(span->size, SAMPLE_BYTES / 16);
	struct packet_context context = { 0 };
	struct packet packet;

	for (size_t at = size ? pt_find_psb(span->bytes, size) : 0;
	     at < size && packet_read(&context, span->bytes + at, size - at, &packet) > 0;
	     at += packet.size)
		*types |= 1ULL << packet.type;
	return size + 1;
}

/* A file need not say which timing packets were enabled, so this looks at some of the trace. */
u64 trace_resolution_ns(const struct trace *trace)
{
	const struct trace_info *info = trace_info(trace);
	const struct pt_config *config = &info->pt;
	size_t sampled = 0;
	u64 types = 0;

	if (info->format == TRACE_SAMPLES)
		return info->period_ns;
	if (info->format != TRACE_INTEL_PT)
		return info->timeless ? 0 : TSC_RESOLUTION_NS;
	vec_for_each(stream, &info->streams)
		for (size_t i = 0; i < stream->spans.len && sampled < SAMPLE_BYTES; i++)
			sampled += sample_types(&stream->spans.at[i], &types);
	for (size_t i = 0; i < info->windows.len && sampled < SAMPLE_BYTES / 16; i++)
		if (info->windows.at[i].stretches_len)
			sampled += sample_types(&info->windows.at[i].stretches->span, &types);

	if (!info->capture && !(types & 1ULL << PT_TSC))
		return 0;
	if (types & 1ULL << PT_CYC)
		return CYC_RESOLUTION_NS;
	if (!config->tsc_ctc_d || !(info->capture || (types & 1ULL << PT_MTC)))
		return TSC_RESOLUTION_NS;

	u64 period_tsc = ((u64)config->tsc_ctc_n << (config->mtc_period & 15)) / config->tsc_ctc_d;

	return MAX(pt_tsc_to_ns(config, period_tsc) - pt_tsc_to_ns(config, 0), 1);
}
