// SPDX-License-Identifier: GPL-2.0-only
/* Feeds the spans of a CoreSight stream to a decoder. Each span is decoded on its own. */
#include "etm/decoder.h"
#include "flow/unit.h"

#define FEED_BYTES 256

static int add_loss(step_vec *steps)
{
	return vec_push(steps, (struct step){ STEP_GAP, .detail = GAP_LOST });
}

static int start_span(struct unit *unit, const struct trace_span *span, step_vec *steps)
{
	int err = unit->etm ? 0 : etm_decoder_new(unit->options.detailed, &unit->etm);

	if (!err && span->lost_before)
		err = add_loss(steps);
	return err ?: etm_decoder_reset(unit->etm, span->turn, unit->route->stream->code);
}

int unit_advance_etm(struct unit *unit, struct chunk *chunk)
{
	const struct route *route = unit->route;

	if (position_equals(unit->at, unit->end)) {
		unit->done = true;
		return route->stream->lost_at_end && route_ends_at(route, unit->end) ?
			       add_loss(&chunk->steps) :
			       0;
	}

	const struct trace_span *span = route_span(route, unit->at);
	size_t size = MIN(span->size - unit->at.offset, FEED_BYTES);
	int err = unit->at.offset ? 0 : start_span(unit, span, &chunk->steps);

	err = err   ?:
		      etm_decoder_feed(unit->etm, span->bytes + unit->at.offset, size,
				       &chunk->steps);
	unit->at.offset += size;
	chunk->trace_bytes += size;
	if (err || unit->at.offset < span->size)
		return err;
	unit->at = route_next_span(route, unit->at);
	return etm_decoder_end(unit->etm, &chunk->steps);
}
