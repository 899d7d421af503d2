// SPDX-License-Identifier: GPL-2.0-only
/* The formatter's frames: CoreSight Architecture Specification (IHI 0029), "Trace Formatter". */
#include "etm/frames.h"

#define FRAME_SIZE 16

static bool is_barrier(const u8 *frame)
{
	static const u8 full_sync[] = { 0xff, 0xff, 0xff, 0x7f };

	for (size_t at = 0; at < FRAME_SIZE; at += sizeof(full_sync)) {
		if (memcmp(frame + at, full_sync, sizeof(full_sync)) != 0)
			return false;
	}
	return true;
}

static int put(struct etm_sources *sources, u8 id, u8 byte)
{
	return id && id < ETM_TRACE_IDS ? vec_push(&sources->by_id[id], byte) : 0;
}

/*
 * An even byte is a new id if its low bit is set, and data otherwise. The last byte has a bit for
 * each: the low bit of that data, or whether the id takes effect only after the odd byte.
 */
static int split_frame(const u8 *frame, struct etm_sources *sources, u8 *id)
{
	for (int at = 0; at < FRAME_SIZE; at += 2) {
		u8 extra = frame[FRAME_SIZE - 1] >> at / 2 & 1;
		u8 odd_id = *id;

		if (frame[at] & 1) {
			*id = frame[at] >> 1;
			if (!extra)
				odd_id = *id;
		} else if (put(sources, *id, frame[at] | extra)) {
			return -ENOMEM;
		}
		if (at + 2 < FRAME_SIZE && put(sources, odd_id, frame[at + 1]))
			return -ENOMEM;
	}
	return 0;
}

ssize_t etm_frames_split(const u8 *frames, size_t size, struct etm_sources *sources, bool *barrier)
{
	u8 id = 0;

	*barrier = false;
	for (size_t at = 0; size - at >= FRAME_SIZE; at += FRAME_SIZE) {
		if (is_barrier(frames + at)) {
			*barrier = true;
			return at + FRAME_SIZE;
		}
		if (split_frame(frames + at, sources, &id))
			return -ENOMEM;
	}
	return size;
}

void etm_sources_fini(struct etm_sources *sources)
{
	for (int id = 0; id < ETM_TRACE_IDS; id++)
		vec_fini(&sources->by_id[id]);
}
