// SPDX-License-Identifier: GPL-2.0-only
/* Deals the pieces of a CoreSight trace out to threads: a span is one turn of one thread. */
#include "base/diag.h"
#include "etm/frames.h"
#include "load/coresight.h"

struct dealt {
	struct trace_thread *thread;
	size_t order;
	const u8 *output; /* that `turn` is in; NULL where there is only a loss */
	struct etm_turn turn;
	bool lost_before, lost_after;
};

struct dealer {
	struct trace *trace;
	const struct coresight *coresight;
	VEC(struct dealt) dealt;
	etm_turn_vec turns;
	u64 timestamp; /* the latest, for turns that have none */
	u64 unknown_bytes; /* under trace ids that no unit has */
};

static void dealer_fini(struct dealer *dealer)
{
	vec_fini(&dealer->dealt);
	vec_fini(&dealer->turns);
}

static int deal(struct dealer *dealer, const struct aux_piece *piece, const u8 *output,
		struct etm_turn turn)
{
	struct trace *trace = dealer->trace;
	u64 time_ns = trace->timeless ? 0 : piece->time_ns;
	struct trace_thread *thread =
		turn.tid == ETM_NO_TID ?
			thread_get(&trace->threads, piece->pid, piece->tid, time_ns) :
			thread_get(&trace->threads, -1, turn.tid, time_ns);

	dealer->timestamp = turn.timestamp = turn.timestamp ?: dealer->timestamp;
	turn.clock = trace->timeless ? NULL : dealer->coresight->clock;
	if (!thread)
		return -ENOMEM;
	return vec_push(&dealer->dealt,
			(struct dealt){ thread, dealer->dealt.len, output, turn,
					.lost_before = turn.is_first && piece->lost_before,
					.lost_after = !output || turn.damaged ||
						      (turn.is_last && piece->lost_after) });
}

static int deal_output(struct dealer *dealer, const struct aux_piece *piece,
		       struct trace_output output)
{
	dealer->turns.len = 0;

	int err = etm_turns_find(output.unit, output.bytes, output.size, &dealer->turns);
	if (err == -ENOTSUP) {
		diag("OpenCSD cannot decode what the trace unit of CPU %d was set up to trace",
		     output.unit->cpu);
		diag_hint("record instructions only, or try a newer OpenCSD");
	}
	vec_for_each(turn, &dealer->turns)
		err = err ?: deal(dealer, piece, output.bytes, *turn);
	return err ?: vec_push(&dealer->trace->outputs, output);
}

static int deal_sources(struct dealer *dealer, const struct aux_piece *piece,
			const struct etm_sources *sources)
{
	for (int id = 0; id < ETM_TRACE_IDS; id++) {
		const byte_vec *bytes = &sources->by_id[id];
		const struct etm_unit *unit =
			bytes->len ? coresight_unit_of_id(dealer->coresight, piece->cpu, id) : NULL;

		if (!unit) {
			dealer->unknown_bytes += bytes->len;
			continue;
		}

		u8 *kept = trace_allocate(dealer->trace, bytes->len);
		if (!kept)
			return -ENOMEM;
		memcpy(kept, bytes->at, bytes->len);

		int err =
			deal_output(dealer, piece, (struct trace_output){ unit, kept, bytes->len });
		if (err)
			return err;
	}
	return 0;
}

static int deal_frames(struct dealer *dealer, const struct aux_piece *piece)
{
	struct aux_piece part = *piece;
	int err = 0;

	while (!err && reader_left(&part.bytes)) {
		SCOPED(etm_sources_fini) struct etm_sources sources = { 0 };
		bool barrier;
		ssize_t used = etm_frames_split(part.bytes.at, reader_left(&part.bytes), &sources,
						&barrier);

		if (used < 0)
			return used;
		reader_take(&part.bytes, used);
		trace_release(dealer->trace, used);
		part.lost_after = piece->lost_after && !reader_left(&part.bytes);
		err = deal_sources(dealer, &part, &sources);
		part.lost_before = barrier;
	}
	return err;
}

static int deal_piece(struct dealer *dealer, const struct aux_piece *piece)
{
	size_t size = reader_left(&piece->bytes), before = dealer->dealt.len;
	struct trace_output raw = { coresight_unit_of_cpu(dealer->coresight, piece->cpu),
				    piece->bytes.at, size };
	int err = size && piece->aux.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW ?
			  deal_output(dealer, piece, raw) :
			  deal_frames(dealer, piece);

	dealer->trace->trace_bytes += size;
	if (err || dealer->dealt.len > before ||
	    (size && !piece->lost_before && !piece->lost_after))
		return err;
	return deal(dealer, piece, NULL, (struct etm_turn){ .tid = ETM_NO_TID });
}

static int compare_dealt(const void *left, const void *right)
{
	const struct dealt *a = left, *b = right;

	if (a->thread != b->thread)
		return a->thread->index < b->thread->index ? -1 : 1;
	if (a->turn.timestamp != b->turn.timestamp)
		return a->turn.timestamp < b->turn.timestamp ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

/* Joins the turns that follow one another in one output, so that they are decoded only once. */
static void join_neighbours(struct dealer *dealer)
{
	struct dealt *last = NULL;

	vec_for_each(next, &dealer->dealt) {
		if (last && next->output && next->output == last->output &&
		    next->thread == last->thread && next->turn.tid == last->turn.tid &&
		    etm_turns_overlap(&last->turn, &next->turn)) {
			last->turn.size = MAX(last->turn.size, next->turn.offset + next->turn.size -
								       last->turn.offset);
			last->lost_after |= next->lost_after;
		} else {
			last = last ? last + 1 : next;
			*last = *next;
		}
	}
	dealer->dealt.len = last ? last + 1 - dealer->dealt.at : 0;
}

/* `lost_at_end` carries a loss to the next span. */
static int append(struct trace *trace, struct trace_stream *stream, const struct dealt *dealt)
{
	struct trace_span span = { .size = dealt->turn.size,
				   .offset = stream->size,
				   .lost_before = dealt->lost_before || stream->lost_at_end };

	stream->lost_at_end = dealt->lost_after;
	if (!dealt->output)
		return 0;

	struct etm_turn *turn = trace_allocate(trace, sizeof(*turn));
	if (!turn)
		return -ENOMEM;
	*turn = dealt->turn;
	span.turn = turn;
	span.bytes = dealt->output + turn->offset;
	stream->size += span.size;
	return vec_push(&stream->spans, span);
}

static int gather(struct dealer *dealer)
{
	__typeof__(dealer->trace->streams) *streams = &dealer->trace->streams;

	vec_for_each(dealt, &dealer->dealt) {
		bool is_new = dealt == dealer->dealt.at || dealt->thread != dealt[-1].thread;

		if ((is_new && vec_push(streams, (struct trace_stream){ -1, dealt->thread })) ||
		    append(dealer->trace, &streams->at[streams->len - 1], dealt))
			return -ENOMEM;
	}
	return 0;
}

int coresight_make_streams(struct trace *trace, const struct coresight *coresight)
{
	SCOPED(dealer_fini) struct dealer dealer = { trace, coresight };

	vec_for_each(piece, &coresight->pieces) {
		int err = deal_piece(&dealer, piece);
		if (err)
			return err;
	}
	if (dealer.unknown_bytes)
		diag("%" PRIu64 " bytes of %s come from no CPU that it lists, and are not decoded",
		     dealer.unknown_bytes, trace->file->name);
	if (dealer.dealt.len)
		qsort(dealer.dealt.at, dealer.dealt.len, sizeof(struct dealt), compare_dealt);
	join_neighbours(&dealer);
	return gather(&dealer);
}
