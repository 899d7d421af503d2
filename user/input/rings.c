// SPDX-License-Identifier: GPL-2.0-only
/* Puts the buffers that perf copied out of each AUX ring back together, and marks the losses. */
#include "input/state.h"
#include "pt/packet.h"

#define PADDING_MAX 7

struct ring {
	s32 cpu, tid;
	VEC(struct trace_span) buffers; /* as in the file; `offset` is the ring's own */
	VEC(u64) losses; /* the offsets at which the ring was full */
	bool sampled; /* the buffers are samples, and have no offsets */
};

struct rings {
	VEC(struct ring *) all;
	struct table by_owner;
	VEC(s32) stream_tids; /* for each stream, the thread that its records name */
};

void rings_free(struct rings *rings)
{
	if (!rings)
		return;
	vec_for_each(ring, &rings->all) {
		vec_fini(&(*ring)->buffers);
		vec_fini(&(*ring)->losses);
		free(*ring);
	}
	vec_fini(&rings->all);
	vec_fini(&rings->stream_tids);
	table_fini(&rings->by_owner);
	free(rings);
}

static u64 owner_key(s32 cpu, s32 tid)
{
	return cpu == -1 ? 1ULL << 32 | (u32)tid : (u32)cpu;
}

static struct ring *ring_get(struct trace *trace, s32 cpu, s32 tid)
{
	if (!trace->rings && !(trace->rings = calloc(1, sizeof(*trace->rings))))
		return NULL;

	struct rings *rings = trace->rings;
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

static int add_buffer(struct trace *trace, const struct perf_record *record)
{
	struct record_auxtrace aux;

	if (perf_record_read(record, &aux, sizeof(aux)).failed || !reader_left(&record->payload))
		return 0;

	struct trace_span span = { record->payload.at, reader_left(&record->payload), aux.offset,
				   aux.reference };
	struct ring *ring = ring_get(trace, aux.cpu, aux.tid);
	if (!ring)
		return -ENOMEM;
	ring->tid = aux.tid;
	return vec_push(&ring->buffers, span);
}

/* The record names the CPU even if the ring is a thread's, so per_cpu decides. */
static struct ring *ring_of_sample(struct trace *trace, const struct perf_sample *sample)
{
	return ring_get(trace, trace->per_cpu ? sample->cpu : -1, sample->tid);
}

static int add_loss(struct trace *trace, const struct perf_record *record,
		    const struct perf_sample *sample)
{
	struct record_aux aux;

	perf_record_read(record, &aux, sizeof(aux));
	if (!(aux.flags & PERF_AUX_FLAG_TRUNCATED))
		return 0;

	struct ring *ring = ring_of_sample(trace, sample);
	return ring ? vec_push(&ring->losses, aux.offset + aux.size) : -ENOMEM;
}

static int add_sample(struct trace *trace, const struct perf_record *record,
		      const struct perf_sample *sample)
{
	struct trace_span span = { trace_keep(trace, record, sample->aux),
				   reader_left(&sample->aux) };
	struct ring *ring = ring_of_sample(trace, sample);

	if (!ring || !span.bytes)
		return -ENOMEM;
	ring->sampled = true;
	span.reference_tsc = intel_pt_ns_to_tsc(&trace->info.pt, sample->time_ns);
	return vec_push(&ring->buffers, span);
}

int rings_add(struct trace *trace, const struct perf_record *record,
	      const struct perf_sample *sample)
{
	if (record->header.type == RECORD_AUXTRACE)
		return add_buffer(trace, record);
	if (record->header.type == PERF_RECORD_AUX)
		return add_loss(trace, record, sample);
	return reader_left(&sample->aux) ? add_sample(trace, record, sample) : 0;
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

static int compare_offsets(const void *left, const void *right)
{
	const u64 *a = left, *b = right;

	return (*a > *b) - (*a < *b);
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
		qsort(ring->losses.at, ring->losses.len, sizeof(u64), compare_offsets);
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

	return compare_offsets(&a_key, &b_key);
}

int rings_make_streams(struct trace *trace)
{
	struct trace_info *info = &trace->info;
	struct rings *rings = trace->rings;

	if (!rings)
		return 0;
	qsort(rings->all.at, rings->all.len, sizeof(*rings->all.at), compare_rings);
	vec_for_each(entry, &rings->all) {
		struct ring *ring = *entry;

		if (!ring->buffers.len)
			continue;
		if (vec_push(&info->streams, (struct trace_stream){ ring->cpu }) ||
		    vec_push(&rings->stream_tids, ring->tid))
			return -ENOMEM;

		struct trace_stream *stream = &info->streams.at[info->streams.len - 1];
		if (trace->snapshots || ring->sampled ? join_snapshots(trace, ring, stream) :
							join_buffers(ring, stream))
			return -ENOMEM;
		info->trace_bytes += stream->size;
		info->pt.reference_tsc = info->pt.reference_tsc ?: ring->buffers.at->reference_tsc;
	}
	return 0;
}

int rings_bind_threads(struct trace *trace)
{
	for (size_t i = 0; trace->rings && i < trace->info.streams.len; i++) {
		struct trace_stream *stream = &trace->info.streams.at[i];
		s32 tid = trace->rings->stream_tids.at[i];

		/* A CPU's ring names the first thread that perf followed: a last resort. */
		if (stream->cpu != -1 && (stream->marks.len || tid == -1))
			continue;

		struct thread *thread = thread_get(trace, -1, tid, UINT64_MAX);
		if (!thread)
			return -ENOMEM;
		struct trace_mark start = { 0, &thread->public, stream->cpu, MARK_TRACE_START };
		if (stream->cpu == -1)
			stream->thread = &thread->public;
		else if (marks_add(&stream->marks, start))
			return -ENOMEM;
	}
	return 0;
}
