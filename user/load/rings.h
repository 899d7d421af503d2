/* SPDX-License-Identifier: GPL-2.0-only */
/* The Intel PT in a file of perf's: the buffers that it copied out of each ring. */
#pragma once

#include "load/intel_pt.h"

/* Set the first two, and zero the rest. Functions return 0 or -ENOMEM. */
struct rings {
	struct trace *trace;
	const struct pt_setup *setup;
	VEC(struct ring *) all;
	struct table by_owner;
	VEC(s32) stream_tids; /* for each stream, the thread that its records name */
};

/* Takes in an AUXTRACE or AUX record, or a sample with trace. */
int rings_add(struct rings *rings, const struct perf_record *record,
	      const struct perf_sample *sample);
/* Makes a stream of each ring. */
int rings_make_streams(struct rings *rings);
/* Gives the streams their threads, which must exist by now. */
int rings_bind_threads(struct rings *rings);
void rings_fini(struct rings *rings);
