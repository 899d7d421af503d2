// SPDX-License-Identifier: GPL-2.0-only
/* Puts the buffers that perf copied out of each AUX ring back together, and marks the losses. */
#include "load/rings.h"

#include "base/sort.h"
#include "pt/packet.h"

#define PADDING_MAX 7

struct ring {
	s32 cpu, tid;
	VEC(struct trace_span) buffers; /* as in the file; `offset` is the ring's own */
	VEC(u64) losses; /* the offsets at which the ring was full */
	bool sampled; /* the buffers are samples, and have no offsets */
};

void rings_fini(struct rings *rings)
{
	vec_for_each(ring, &rings->all) {
		vec_fini(&(*ring)->buffers);
		vec_fini(&(*ring)->losses);
		free(*ring);
	}
	vec_fini(&rings->all);
	vec_fini(&rings->stream_tids);
	table_fini(&rings->by_owner);
}

static u64 owner_key(s32 cpu, s32 tid)
{
	return cpu == -1 ? 1ULL << 32 | (u32)tid : (u32)cpu;
}

static struct ring *ring_get(struct rings *rings, s32 cpu, s32 tid)
{
	struct ring *ring = table_get(&rings->by_owner, owner_key(cpu, tid));
	if (ring)
		return ring;

	ring = calloc(1, sizeof(*ring));
	if (!ring || vec_push(&rings->all, ring)) {
		free(ring);
		return NULL;
	}
	ring->cpu = cpu;
	ring->tid = tid;
	return table_put(&rings->by_owner, owner_key(cpu, tid), ring) ? NULL : ring;
}

static int add_buffer(struct rings *rings, const struct perf_record *record)
{
	struct record_auxtrace aux;

	if (perf_record_read(record, &aux, sizeof(aux)).failed || !reader_left(&record->payload))
		return 0;

	struct trace_span span = { record->payload.at, reader_left(&record->payload), aux.offset,
				   aux.reference };
	struct ring *ring = ring_get(rings, aux.cpu, aux.tid);
	if (!ring)
		return -ENOMEM;
	ring->tid = aux.tid;
	return vec_push(&ring->buffers, span);
}

/* The record names the CPU even if the ring is a thread's, so per_cpu decides. */
static struct ring *ring_of_sample(struct rings *rings, const struct perf_sample *sample)
{
	return ring_get(rings, rings->setup->per_cpu ? sample->cpu : -1, sample->tid);
}

static int add_loss(struct rings *rings, const struct perf_record *record,
		    const struct perf_sample *sample)
{
	struct record_aux aux;

	perf_record_read(record, &aux, sizeof(aux));
	if (!(aux.flags & PERF_AUX_FLAG_TRUNCATED))
		return 0;

	struct ring *ring = ring_of_sample(rings, sample);
	return ring ? vec_push(&ring->losses, aux.offset + aux.size) : -ENOMEM;
}

static int add_sample(struct rings *rings, const struct perf_record *record,
		      const struct perf_sample *sample)
{
	struct trace_span span = { trace_keep(rings->trace, record, sample->aux),
				   reader_left(&sample->aux) };
	struct ring *ring = ring_of_sample(rings, sample);

	if (!ring || !span.bytes)
		return -ENOMEM;
	ring->sampled = true;
	span.reference_tsc = intel_pt_ns_to_tsc(&rings->trace->pt, sample->time_ns);
	return vec_push(&ring->buffers, span);
}

int rings_add(struct rings *rings, const struct perf_record *record,
	      const struct perf_sample *sample)
{
	if (record->header.type == RECORD_AUXTRACE)
		return add_buffer(rings, record);
	if (record->header.type == PERF_RECORD_AUX)
		return add_loss(rings, record, sample);
	return reader_left(&sample->aux) ? add_sample(rings, record, sample) : 0;
}

/* Appends @size bytes of @buffer from @skip on. `lost_at_end` carries a loss to the next span. */
static int append(struct trace_stream *stream, const struct trace_span *buffer, size_t skip,
		  size_t size)
{
	struct trace_span span = { buffer->bytes + skip, size, stream->size, buffer->reference_tsc,
				   stream->lost_at_end };

	if (!size)
		return 0;
	stream->size += size;
	stream->lost_at_end = false;
	return vec_push(&stream->spans, span);
}

/* Only the next buffer's offset tells the zeros that perf pads with from those of the trace. */
static size_t unpadded_size(const struct trace_span *buffer, const struct trace_span *next)
{
	u64 size = next->offset - buffer->offset;

	return size < buffer->size && buffer->size - size <= PADDING_MAX ? size : buffer->size;
}

static int join_buffers(struct ring *ring, struct trace_stream *stream)
{
	size_t loss = 0;

	if (ring->losses.len)
		qsort(ring->losses.at, ring->losses.len, sizeof(u64), compare_u64);
	for (size_t i = 0; i < ring->buffers.len; i++) {
		const struct trace_span *buffer = &ring->buffers.at[i];
		bool last = i + 1 == ring->buffers.len;
		size_t size = last ? buffer->size : unpadded_size(buffer, buffer + 1), done = 0;

		for (; loss < ring->losses.len && ring->losses.at[loss] <= buffer->offset + size;
		     loss++) {
			u64 at = MAX(ring->losses.at[loss], buffer->offset) - buffer->offset;

			if (at > done && at <= size) {
				if (append(stream, buffer, done, at - done))
					return -ENOMEM;
				done = at;
			}
			stream->lost_at_end = true;
		}
		/* What follows a last loss within the padding is only padding. */
		if (last && done && size - done <= PADDING_MAX)
			break;
		if (append(stream, buffer, done, size - done))
			return -ENOMEM;
		stream->lost_at_end |= !last && buffer[1].offset != buffer->offset + size;
	}
	stream->lost_at_end |= loss < ring->losses.len;
	return 0;
}

static void drop_padding(struct trace_stream *stream, size_t padding)
{
	struct trace_span *span =
		stream->spans.len ? &stream->spans.at[stream->spans.len - 1] : NULL;

	if (span && padding < span->size) {
		span->size -= padding;
		stream->size -= padding;
	}
}

static int join_snapshots(struct trace *trace, const struct ring *ring, struct trace_stream *stream)
{
	const struct trace_span *earlier = NULL;

	vec_for_each(buffer, &ring->buffers) {
		size_t repeated = 0, padding = 0;
		bool continues = true;

		if (earlier) {
			repeated = pt_find_overlap(earlier->bytes, earlier->size, buffer->bytes,
						   buffer->size, &continues, &padding);
			trace_release(trace, earlier->size);
		}
		if (repeated >= buffer->size)
			continue;
		if (continues)
			drop_padding(stream, padding);
		stream->lost_at_end = !continues;
		if (append(stream, buffer, repeated, buffer->size - repeated))
			return -ENOMEM;
		earlier = buffer;
	}
	return 0;
}

static int compare_rings(const void *left, const void *right)
{
	const struct ring *const *a = left, *const *b = right;
	u64 a_key = owner_key((*a)->cpu, (*a)->tid), b_key = owner_key((*b)->cpu, (*b)->tid);

	return compare_u64(&a_key, &b_key);
}

int rings_make_streams(struct rings *rings)
{
	if (rings->all.len)
		qsort(rings->all.at, rings->all.len, sizeof(*rings->all.at), compare_rings);
	vec_for_each(entry, &rings->all) {
		struct ring *ring = *entry;

		if (!ring->buffers.len)
			continue;
		if (vec_push(&rings->trace->streams, (struct trace_stream){ ring->cpu }) ||
		    vec_push(&rings->stream_tids, ring->tid))
			return -ENOMEM;

		struct trace_stream *stream =
			&rings->trace->streams.at[rings->trace->streams.len - 1];
		if (ring->cpu != -1 &&
		    !(stream->events = threads_watch_cpu(&rings->trace->threads, ring->cpu)))
			return -ENOMEM;
		if (rings->setup->snapshots || ring->sampled ?
			    join_snapshots(rings->trace, ring, stream) :
			    join_buffers(ring, stream))
			return -ENOMEM;
		rings->trace->trace_bytes += stream->size;
		rings->trace->pt.reference_tsc =
			rings->trace->pt.reference_tsc ?: ring->buffers.at->reference_tsc;
	}
	return 0;
}

int rings_bind_threads(struct rings *rings)
{
	for (size_t i = 0; i < rings->stream_tids.len; i++) {
		struct trace_stream *stream = &rings->trace->streams.at[i];

		if (stream->events && stream->events->len)
			continue;

		/* A CPU's ring names the first thread that perf followed: a last resort. */
		struct trace_thread *thread = thread_get(&rings->trace->threads, -1,
							 rings->stream_tids.at[i], UINT64_MAX);

		if (!thread)
			return -ENOMEM;
		if (!stream->events)
			stream->thread = thread;
		else if (thread_events_add(stream->events,
					   (struct thread_event){ 0, thread, stream->cpu,
								  THREAD_TRACE_START }))
			return -ENOMEM;
	}
	return 0;
}
