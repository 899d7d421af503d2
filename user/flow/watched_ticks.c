// SPDX-License-Identifier: GPL-2.0-only
/*
 * The starts and ends of watched calls cut a window into segments. Those that one call has to
 * itself are laid end to end, and each moment goes to the nearest of their ticks. So do those
 * outside all.
 */
#include "flow/sampled.h"

struct segment {
	u64 from_ns, to_ns; /* on the CPU */
	u64 own_ns; /* how much time its call has had before */
	u32 watched;
};

/* The time of one watched call, without those inside it; or the time outside all. */
struct context {
	u64 own_ns;
	u32 outer;
	u32 tick, last_tick; /* the current one and the last, each an index plus 1; or 0 */
};

/* Of a tick. */
struct place {
	u64 own_ns;
	size_t segment;
	u32 next; /* in its context */
};

struct division {
	struct sample_follower *follower;
	const struct trace_window *window;
	VEC(struct segment) segments;
	struct context *contexts;
	struct place *places;
	tick_vec parts;
	/* For turning times into times on the CPU. */
	size_t period;
	u64 away_ns, at_ns, busy_ns;
};

static void division_fini(struct division *division)
{
	vec_fini(&division->segments);
	vec_fini(&division->parts);
	free(division->contexts);
	free(division->places);
}

/* The times must not fall. */
static u64 on_cpu_ns(struct division *division, u64 time_ns)
{
	const struct sample_follower *follower = division->follower;

	for (; division->period < follower->periods.len; division->period++) {
		const struct busy_period *period = &follower->periods.at[division->period];
		u64 busy_ns = time_ns - MIN(division->away_ns, time_ns);

		if (busy_ns <= period->end_ns + period->absent_ns)
			return MIN(busy_ns, period->end_ns);
		division->away_ns += period->absent_ns;
	}
	return division->busy_ns;
}

static int add_segment(struct division *division, u32 watched, u64 until_ns)
{
	struct context *context = &division->contexts[watched];
	struct segment segment = { division->at_ns,
				   MAX(on_cpu_ns(division, until_ns), division->at_ns),
				   context->own_ns, watched };

	context->own_ns += segment.to_ns - segment.from_ns;
	division->at_ns = segment.to_ns;
	return vec_push(&division->segments, segment);
}

static int add_segments(struct division *division)
{
	const struct trace_window *window = division->window;
	u32 current = 0, depth = 0;
	int err = 0;

	for (size_t i = 0; !err && i <= window->watched_len; i++) {
		const struct note_watched *next =
			i < window->watched_len ? &window->watched[i].note : NULL;

		for (; !err && current && depth > (next ? next->depth : 0); depth--) {
			err = add_segment(division, current,
					  window->watched[current - 1].note.end_ns);
			current = division->contexts[current].outer;
		}
		err = err ?: add_segment(division, current, next ? next->start_ns : UINT64_MAX);
		if (next) {
			division->contexts[i + 1].outer = current;
			current = i + 1;
			depth++;
		}
	}
	return err;
}

static void place_ticks(struct division *division)
{
	const tick_vec *ticks = &division->follower->ticks;
	size_t at = 0;

	for (u32 i = 0; i < ticks->len; i++) {
		u64 at_ns = ticks->at[i].at_ns;

		while (at + 1 < division->segments.len && division->segments.at[at].to_ns <= at_ns)
			at++;

		const struct segment *segment = &division->segments.at[at];
		struct context *context = &division->contexts[segment->watched];

		at_ns = MIN(MAX(at_ns, segment->from_ns), segment->to_ns);
		division->places[i] =
			(struct place){ segment->own_ns + at_ns - segment->from_ns, at };
		*(context->last_tick ? &division->places[context->last_tick - 1].next :
				       &context->tick) = i + 1;
		context->last_tick = i + 1;
	}
}

static int fill_segment(struct division *division, const struct segment *segment)
{
	struct context *context = &division->contexts[segment->watched];
	size_t index = segment - division->segments.at;
	u64 end_ns = segment->own_ns + segment->to_ns - segment->from_ns;

	if (!context->tick)
		return vec_push(&division->parts, (struct tick){ .watched = segment->watched,
								 .until_ns = segment->to_ns });
	for (;;) {
		const struct place *place = &division->places[context->tick - 1];
		const struct place *next = place->next ? &division->places[place->next - 1] : NULL;
		u64 until_ns =
			next ? place->own_ns + (next->own_ns - place->own_ns) / 2 : UINT64_MAX;
		struct tick part = division->follower->ticks.at[context->tick - 1];

		part.watched = segment->watched;
		part.is_repeated = place->segment != index;
		part.at_ns = part.is_repeated ? 0 : part.at_ns;
		part.until_ns =
			segment->to_ns - (end_ns - MIN(MAX(until_ns, segment->own_ns), end_ns));
		if (vec_push(&division->parts, part))
			return -ENOMEM;
		if (!next || place->segment > index ||
		    (until_ns >= end_ns && next->segment > index))
			return 0;
		context->tick = place->next;
	}
}

int sample_follower_divide(struct sample_follower *follower, const struct trace_window *window,
			   u64 start_ns, u64 busy_ns)
{
	SCOPED(division_fini)
	struct division division = {
		follower,
		window,
		.contexts = calloc(window->watched_len + 1, sizeof(struct context)),
		.places = calloc(follower->ticks.len + 1, sizeof(struct place)),
		.away_ns = start_ns,
		.busy_ns = busy_ns,
	};
	int err = division.contexts && division.places ? add_segments(&division) : -ENOMEM;

	if (!err)
		place_ticks(&division);
	vec_for_each(segment, &division.segments)
		err = err ?: fill_segment(&division, segment);
	follower->ticks.len = 0;
	return err ?: vec_append(&follower->ticks, division.parts.at, division.parts.len);
}
