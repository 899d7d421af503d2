// SPDX-License-Identifier: GPL-2.0-only
/* Cuts a trace unit's output where the thread changes, or may have been on another CPU. */
#include "etm/turns.h"

#include "base/table.h"

/* Linux asks for a sync every 4 KiB. Without this bound, rare syncs would take quadratic time. */
#define MAX_LEAD_IN 65536

struct search {
	etm_turn_vec *turns;
	struct table latest; /* from a tid to the index, plus 1, of its latest turn */
	struct etm_turn turn; /* that is under way, once `synced` */
	bool synced;
	bool turn_has_timestamp;
	u64 sync_offset, timestamp; /* the latest */
};

/* A turn that is far from its sync joins the thread's last one, and the two are decoded as one. */
static struct etm_turn *turn_to_join(const struct search *search)
{
	const struct etm_turn *turn = &search->turn;
	size_t found = (uintptr_t)table_get(&search->latest, (u32)turn->tid);
	struct etm_turn *last = found ? &search->turns->at[found - 1] : NULL;

	return last && turn->lead_in > MAX_LEAD_IN && etm_turns_overlap(last, turn) ? last : NULL;
}

static int end_turn(struct search *search, u64 end, bool is_last)
{
	struct etm_turn *turn = turn_to_join(search);

	if (!turn) {
		if (vec_push(search->turns, search->turn) ||
		    table_put(&search->latest, (u32)search->turn.tid, (void *)search->turns->len))
			return -ENOMEM;
		turn = &search->turns->at[search->turns->len - 1];
	}
	turn->size = end - turn->offset;
	turn->is_last = is_last;
	turn->damaged = search->turn.damaged;
	return 0;
}

/* Starts a turn of @tid at @packet. */
static int cut(struct search *search, const struct etm_packet *packet, s32 tid)
{
	struct etm_turn *turn = &search->turn;
	/* A context packet may also hold the address that ends the old thread's last branch. */
	int err = end_turn(search, packet->offset + packet->size, false);

	*turn = (struct etm_turn){
		.unit = turn->unit,
		.tid = tid,
		.offset = search->sync_offset,
		.lead_in = packet->offset - search->sync_offset,
		.timestamp = search->timestamp,
	};
	search->turn_has_timestamp = false;
	return err;
}

/* Leaves out all from @packet to the next sync. */
static int skip_damage(struct search *search, const struct etm_packet *packet)
{
	search->turn.damaged = true;

	int err = end_turn(search, packet->offset, false);

	search->turn = (struct etm_turn){ search->turn.unit, ETM_NO_TID, .is_first = true };
	search->synced = search->turn_has_timestamp = false;
	return err;
}

static int on_packet(void *context, const struct etm_packet *packet)
{
	struct search *search = context;

	if (packet->is_sync) {
		search->sync_offset = packet->offset;
		if (!search->synced)
			search->turn.offset = packet->offset;
		search->synced = true;
	}
	if (packet->has_timestamp) {
		search->timestamp = packet->timestamp;
		if (!search->turn_has_timestamp)
			search->turn.timestamp = packet->timestamp;
		search->turn_has_timestamp = true;
	}
	if (!search->synced)
		return 0;
	/* A unit that does not speculate sends none, and a stray one can crash OpenCSD 1.3. */
	if (packet->is_mispredict && !search->turn.unit->idr8)
		return skip_damage(search, packet);
	/* Only timestamps could put another CPU's turn in between. */
	if (packet->is_trace_on && search->timestamp)
		return cut(search, packet, search->turn.tid);
	if (packet->tid == ETM_NO_TID || packet->tid == search->turn.tid)
		return 0;
	if (!search->turn.is_first || search->turn.tid != ETM_NO_TID)
		return cut(search, packet, packet->tid);
	/* Nothing decodes before the first context, so the first thread takes over that turn. */
	search->turn.tid = packet->tid;
	return 0;
}

int etm_turns_find(const struct etm_unit *unit, const u8 *bytes, size_t size, etm_turn_vec *turns)
{
	struct search search = { turns, .turn = { unit, ETM_NO_TID, .is_first = true } };
	struct etm_sink sink = { .packet = on_packet, .context = &search };
	AUTO(etm_parser_free) struct etm_parser *parser = NULL;
	int err = etm_parser_new(&sink, &parser);

	if (!err)
		err = etm_parser_reset(parser, unit);
	if (!err)
		err = etm_parser_feed(parser, bytes, size);
	if (!err && search.synced)
		err = end_turn(&search, size, true);
	table_fini(&search.latest);
	return err;
}
