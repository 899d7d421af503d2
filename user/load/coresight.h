/* SPDX-License-Identifier: GPL-2.0-only */
/* The reading of a CoreSight recording, shared by coresight*.c. */
#pragma once

#include "etm/decoder.h"
#include "threads/sideband.h"
#include "trace/trace.h"

/* What one AUX record announced. The trace units start afresh in each. */
struct aux_piece {
	struct record_aux aux;
	u64 time_ns;
	size_t order;
	s32 pid, tid, cpu;
	struct reader bytes; /* empty if the file lacks them */
	bool lost_before, lost_after;
};

struct aux_buffer {
	u64 owner, offset;
	s32 tid, cpu;
	struct reader bytes;
};

struct coresight {
	u32 pmu_type; /* of the trace's event */
	struct etm_unit *units;
	size_t units_len;
	bool has_hw_ids;
	struct etm_clock *clock; /* NULL without a TIME_CONV record */
	VEC(struct aux_buffer) buffers;
	VEC(struct aux_piece) pieces;
};

/* Reads the file again for its trace, and plays @sideband. Reports all errors but -ENOMEM. */
int coresight_load(struct trace *trace, sideband_vec *sideband);

/* coresight_units.c */
/* Takes in AUXTRACE_INFO, AUX_OUTPUT_HW_ID or TIME_CONV. Reports all errors but -ENOMEM. */
int coresight_add_setting(struct trace *trace, struct coresight *coresight,
			  const struct perf_record *record, const struct perf_sample *sample);
/* The unit of @cpu, or the first. */
const struct etm_unit *coresight_unit_of_cpu(const struct coresight *coresight, s32 cpu);
/* The unit that has @trace_id in the sink of @cpu, or NULL. */
const struct etm_unit *coresight_unit_of_id(const struct coresight *coresight, s32 cpu,
					    u8 trace_id);

/* coresight_pieces.c */
/* Takes in an AUX or AUXTRACE record. */
int coresight_add_trace(struct trace *trace, struct coresight *coresight,
			const struct perf_record *record, const struct perf_sample *sample);
/* Gives each piece its bytes, and sorts the pieces by time. */
int coresight_fill_pieces(struct coresight *coresight);

/* coresight_streams.c: makes a stream of each thread. Reports all errors but -ENOMEM. */
int coresight_make_streams(struct trace *trace, const struct coresight *coresight);
