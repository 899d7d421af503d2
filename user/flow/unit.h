/* SPDX-License-Identifier: GPL-2.0-only */
/* Decodes one unit of a route, a chunk at a time. Only this layer of flow knows the decoders. */
#pragma once

#include "code/step.h"
#include "flow/route.h"

/* Steps whose times do not fall within a stream or a stretch. */
struct chunk {
	step_vec steps;
	VEC(size_t)
	stretch_ends; /* in windows: the number of steps before the end of each stretch */
	u64 trace_bytes;
	struct chunk *next; /* for whoever holds it */
};

struct unit_options {
	struct trace *trace;
	u64 resolution_ns;
	bool detailed;
	bool interpolated; /* steps between two timing packets get estimated times */
};

/* A zeroed one, with its options set, can be started again and again. */
struct unit {
	struct unit_options options;
	bool started, done;
	const struct route *route;
	struct position at, end;
	struct pt_decoder *decoder;
	struct etm_decoder *etm;
};

void unit_start(struct unit *unit, const struct route *route, struct position from,
		struct position end);
/* Replaces what @chunk holds with the next steps, which may be none. Returns 0 or -ENOMEM. */
int unit_decode(struct unit *unit, struct chunk *chunk);
/* unit_etm.c: one step of unit_decode() in a CoreSight trace. */
int unit_advance_etm(struct unit *unit, struct chunk *chunk);
void unit_fini(struct unit *unit);
void chunk_free(struct chunk *chunk);

/* The resolution of the times in @trace, as in a tree. */
u64 trace_resolution_ns(const struct trace *trace);
