// SPDX-License-Identifier: GPL-2.0-only
/* Reads the rings that overwrite themselves, and cuts one thread's stretches out of them. */
#include "capture/look_back.h"

struct collection {
	VEC(struct note_stretch) stretches;
	byte_vec bytes;
};

static void collection_fini(struct collection *collection)
{
	vec_fini(&collection->stretches);
	vec_fini(&collection->bytes);
}

static int compare_stretches(const void *left, const void *right)
{
	const struct note_stretch *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int find_stretches(const struct lane *lane, struct look_back wanted,
			  struct collection *collection)
{
	vec_for_each(past, &lane->history) {
		struct note_stretch stretch = past->stretch;

		if (past->tid != wanted.tid || stretch.end_ns <= wanted.start_ns ||
		    stretch.start_ns >= wanted.end_ns)
			continue;
		stretch.start_ns = MAX(stretch.start_ns, wanted.start_ns);
		if (vec_push(&collection->stretches, stretch))
			return -ENOMEM;
	}
	return 0;
}

/* A ring starts out as zeros, and no trace holds a long run of them. */
static bool has_wrapped(const struct ring *ring, size_t head)
{
	static const u8 zeros[256];
	size_t size = MIN(ring->aux_size - head, sizeof(zeros));

	return memcmp(ring->aux + ring->aux_size - size, zeros, size) != 0;
}

static int read_ring(struct lane *lane)
{
	const struct ring *ring = &lane->events->ring;

	if (lane->cutter)
		return 0;

	int err = pt_cutter_new(&lane->events->options->tracer->pt, &lane->cutter);
	if (err)
		return err;
	/* The head is brought up to date only when the event stops. */
	cpu_events_enable(lane->events, false);

	size_t head = ring_aux_head(ring) & (ring->aux_size - 1);

	if (has_wrapped(ring, head))
		err = pt_cutter_lose(lane->cutter) ?:
			      pt_cutter_feed(lane->cutter, ring->aux + head, ring->aux_size - head);
	err = err ?: pt_cutter_feed(lane->cutter, ring->aux, head);
	cpu_events_enable(lane->events, true);
	return err;
}

int look_back_last_ran(const lane_vec *lanes, struct look_back wanted, u64 *time_ns)
{
	SCOPED(collection_fini) struct collection found = { 0 };

	vec_for_each(lane, lanes)
		if (*lane && find_stretches(*lane, wanted, &found))
			return -ENOMEM;
	if (found.stretches.len)
		qsort(found.stretches.at, found.stretches.len, sizeof(*found.stretches.at),
		      compare_stretches);
	for (size_t i = found.stretches.len; i--;) {
		const struct note_stretch *stretch = &found.stretches.at[i];
		struct lane *lane = lanes->at[stretch->cpu];

		int err = read_ring(lane);
		if (err)
			return err;

		u64 last_ns = pt_cutter_last_flow_ns(lane->cutter, stretch->start_ns,
						     MIN(stretch->end_ns, wanted.end_ns));
		if (last_ns) {
			*time_ns = last_ns;
			break;
		}
	}
	return 0;
}

int look_back_collect(const lane_vec *lanes, struct windows *windows, struct look_back wanted)
{
	SCOPED(collection_fini) struct collection found = { 0 };
	int err = 0;

	vec_for_each(lane, lanes) {
		size_t len_before = found.stretches.len;

		if (*lane)
			err = err ?: find_stretches(*lane, wanted, &found);
		if (*lane && found.stretches.len > len_before)
			err = err ?: read_ring(*lane);
	}
	if (found.stretches.len) {
		qsort(found.stretches.at, found.stretches.len, sizeof(*found.stretches.at),
		      compare_stretches);
		found.stretches.at[0].flags |= wanted.cut_short ? STRETCH_LOST_BEFORE : 0;
	}
	vec_for_each(stretch, &found.stretches) {
		err = err ?: stretch_cut(stretch, lanes->at[stretch->cpu]->cutter, &found.bytes);
		err = err ?: windows_add(windows, wanted.tid, stretch, found.bytes.at);
	}
	vec_for_each(lane, lanes)
		if (*lane && (*lane)->cutter)
			pt_cutter_free(TAKE((*lane)->cutter));
	return err;
}

void look_back_forget(struct lane *lane, u64 time_ns)
{
	size_t old = 0;

	while (old < lane->history.len && lane->history.at[old].stretch.end_ns < time_ns)
		old++;
	if (!old)
		return;
	lane->history.len -= old;
	memmove(lane->history.at, lane->history.at + old,
		lane->history.len * sizeof(*lane->history.at));
}
