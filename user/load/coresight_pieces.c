// SPDX-License-Identifier: GPL-2.0-only
/* Cuts the buffers that perf copied out of the AUX rings into the pieces that the kernel wrote. */
#include "load/coresight.h"
#include "perfdata/inflate.h"

static u64 owner_of(s32 cpu, s32 tid)
{
	return cpu == -1 ? 1ULL << 32 | (u32)tid : (u32)cpu;
}

static bool announces_loss(const struct record_aux *aux)
{
	bool raw = aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;

	return aux->flags & (PERF_AUX_FLAG_TRUNCATED | (raw ? PERF_AUX_FLAG_COLLISION : 0));
}

/* `simpleperf record -z` compresses each buffer on its own. A damaged one is left empty. */
static int unpack(struct trace *trace, struct reader *bytes)
{
	SCOPED(byte_vec_fini) byte_vec unpacked = { 0 };

	if (!reader_left(&trace->file->features[FEATURE_SIMPLEPERF_META_INFO]) ||
	    !perf_is_compressed(*bytes))
		return 0;

	int err = perf_inflate_whole(*bytes, &unpacked);
	u8 *kept = err == -ENOMEM ? NULL : trace_allocate(trace, unpacked.len);
	if (!kept)
		return -ENOMEM;
	*bytes = err ? (struct reader){ 0 } :
		       reader_of(memcpy(kept, unpacked.at, unpacked.len), unpacked.len);
	return 0;
}

int coresight_add_trace(struct trace *trace, struct coresight *coresight,
			const struct perf_record *record, const struct perf_sample *sample)
{
	struct aux_piece piece = { .time_ns = sample->time_ns,
				   .order = coresight->pieces.len,
				   .pid = sample->pid,
				   .tid = sample->tid,
				   .cpu = sample->cpu };
	struct record_auxtrace aux;

	if (record->header.type == PERF_RECORD_AUX) {
		perf_record_read(record, &piece.aux, sizeof(piece.aux));
		return piece.aux.size || announces_loss(&piece.aux) ?
			       vec_push(&coresight->pieces, piece) :
			       0;
	}
	if (perf_record_read(record, &aux, sizeof(aux)).failed || !reader_left(&record->payload))
		return 0;

	struct aux_buffer buffer = { owner_of(aux.cpu, aux.tid), aux.offset, aux.tid, aux.cpu,
				     record->payload };
	return unpack(trace, &buffer.bytes) ?: vec_push(&coresight->buffers, buffer);
}

static int compare_buffers(const void *left, const void *right)
{
	const struct aux_buffer *a = left, *b = right;

	if (a->owner != b->owner)
		return a->owner < b->owner ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct aux_piece *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

/* The buffer of @owner that holds the byte at @offset of its ring, or NULL. */
static const struct aux_buffer *buffer_at(const struct coresight *coresight, u64 owner, u64 offset)
{
	struct aux_buffer key = { owner, offset };
	size_t count = vec_partition(&coresight->buffers, other, compare_buffers(other, &key) <= 0);
	const struct aux_buffer *buffer = count ? &coresight->buffers.at[count - 1] : NULL;

	if (!buffer || buffer->owner != owner ||
	    offset - buffer->offset >= reader_left(&buffer->bytes))
		return NULL;
	return buffer;
}

/* Returns false if the ring of @owner has none of the piece. A snapshot may have only its end. */
static bool fill_from(const struct coresight *coresight, struct aux_piece *piece, u64 owner)
{
	const struct record_aux *aux = &piece->aux;
	bool snapshot = aux->flags & PERF_AUX_FLAG_OVERWRITE;
	u64 start = snapshot ? aux->offset - MIN(aux->size, aux->offset) : aux->offset;
	u64 end = snapshot ? aux->offset : aux->offset + aux->size;
	const struct aux_buffer *buffer = buffer_at(coresight, owner, start);

	if (snapshot && (!buffer || end - buffer->offset > reader_left(&buffer->bytes)))
		buffer = buffer_at(coresight, owner, end - 1);
	if (!buffer || end <= start)
		return false;

	u64 skip = MAX(start, buffer->offset) - buffer->offset;
	u64 stop = MIN(end - buffer->offset, reader_left(&buffer->bytes));

	piece->bytes = reader_of(buffer->bytes.at + skip, stop - skip);
	piece->lost_after = stop < end - buffer->offset;
	return true;
}

static void fill(const struct coresight *coresight, struct aux_piece *piece)
{
	if (!fill_from(coresight, piece, owner_of(piece->cpu, piece->tid)))
		fill_from(coresight, piece, owner_of(-1, piece->tid));
	/*
	 * When full, a CPU's own buffer (TRBE) stops, and a formatter's sink overwrites its start.
	 */
	if (piece->aux.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW)
		piece->lost_after |= announces_loss(&piece->aux);
	else
		piece->lost_before = announces_loss(&piece->aux);
}

/* Where the AUX records have been stripped, each buffer must be taken as one formatted piece. */
static int pieces_from_buffers(struct coresight *coresight)
{
	vec_for_each(buffer, &coresight->buffers)
		if (vec_push(&coresight->pieces, (struct aux_piece){ .pid = -1,
								     .tid = buffer->tid,
								     .cpu = buffer->cpu,
								     .bytes = buffer->bytes }))
			return -ENOMEM;
	return 0;
}

int coresight_fill_pieces(struct coresight *coresight)
{
	if (!coresight->pieces.len)
		return pieces_from_buffers(coresight);
	if (coresight->buffers.len)
		qsort(coresight->buffers.at, coresight->buffers.len, sizeof(struct aux_buffer),
		      compare_buffers);
	qsort(coresight->pieces.at, coresight->pieces.len, sizeof(struct aux_piece),
	      compare_pieces);
	vec_for_each(piece, &coresight->pieces)
		fill(coresight, piece);
	return 0;
}
