/* SPDX-License-Identifier: GPL-2.0-only */
/* Separates the output of several trace units that a CoreSight formatter has interleaved. */
#pragma once

#include "base/vec.h"

#define ETM_TRACE_IDS 0x70 /* 0 is padding, and those from here on are reserved */

struct etm_sources {
	byte_vec by_id[ETM_TRACE_IDS];
};

/*
 * Appends the bytes of each source in @frames to @sources. Stops after a barrier, which a driver
 * puts where trace was lost, and then sets *@barrier. Returns the bytes used, or -ENOMEM.
 */
ssize_t etm_frames_split(const u8 *frames, size_t size, struct etm_sources *sources, bool *barrier);
void etm_sources_fini(struct etm_sources *sources);
