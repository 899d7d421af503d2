/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Cuts stretches out of one CPU's continuous trace, by time and without the code. The trace must
 * have been made without return compression.
 */
#pragma once

#include "base/vec.h"
#include "pt/config.h"

struct pt_cutter;

/* Copies @config. */
int pt_cutter_new(const struct pt_config *config, struct pt_cutter **out);
void pt_cutter_free(struct pt_cutter *cutter);
DEFINE_AUTO(pt_cutter_free)

/* Says between which times all bytes fed so far were made. A TSC outside them is a guest's. */
void pt_cutter_bound_times(struct pt_cutter *cutter, u64 earliest_ns, u64 latest_ns);
/* Copies the next bytes. The first ones may start anywhere. Returns 0 or -ENOMEM. */
int pt_cutter_feed(struct pt_cutter *cutter, const u8 *bytes, size_t size);
/* Says that trace is missing before the next bytes, which may start anywhere. 0 or -ENOMEM. */
int pt_cutter_lose(struct pt_cutter *cutter);

/* What a stretch lacks. */
#define CUT_LOST_START 1
#define CUT_LOST_END 2 /* a loss in its middle becomes an OVF packet, and so a gap */
#define CUT_SILENT 4 /* not even a timing packet was written meanwhile */

/*
 * Appends to @out a trace of [@start_ns, @end_ns] that starts with a PSB, or nothing if nothing was
 * traced then, and forgets what is older than @start_ns. All bytes up to @end_ns must have been
 * fed, and @start_ns must not fall from call to call. Where packets were enabled at either end, the
 * trace reaches a little beyond it. Returns CUT_ flags, or -ENOMEM.
 */
int pt_cutter_cut(struct pt_cutter *cutter, u64 start_ns, u64 end_ns, byte_vec *out);
/* When in [@start_ns, @end_ns] an instruction, or one of user space, was last traced; or 0. */
u64 pt_cutter_last_flow_ns(const struct pt_cutter *cutter, u64 start_ns, u64 end_ns,
			   bool user_only);
/* Frees the bytes that no stretch from @time_ns on needs. */
void pt_cutter_forget(struct pt_cutter *cutter, u64 time_ns);
/* Frees all bytes, which count as lost. Returns 0 or -ENOMEM. */
int pt_cutter_abandon(struct pt_cutter *cutter);
/* How many bytes of trace it holds. */
size_t pt_cutter_size(const struct pt_cutter *cutter);
