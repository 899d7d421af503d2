/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Intel PT bytes to steps. Bad trace is never an error: it gives a STEP_GAP, and decoding goes on
 * at the next address that the trace names. The only error is -ENOMEM.
 *
 * As in perf, a step has the time of the packet that proved it, except that the direct branches on
 * the way to a packet's first branch have that of the packet before. One decoder serves one thread
 * of ours; it is small, and a reset is cheap.
 */
#pragma once

#include "code/decoder.h"
#include "pt/config.h"

struct pt_decoder;

/* Its `config` is a struct pt_config. */
extern const struct decoder_ops pt_decoder_ops;

/*
 * Copies @config. @detailed adds STEP_RUN and every taken branch. Reset it before the first feed.
 */
int pt_decoder_new(const struct pt_config *config, bool detailed, struct pt_decoder **out);
void pt_decoder_free(struct pt_decoder *decoder);
DEFINE_AUTO(pt_decoder_free)

/* Forgets everything, and copies @source. Bytes before the next PSB will be skipped in silence. */
void pt_decoder_reset(struct pt_decoder *decoder, const struct code_source *source);

/* Says that the trace starts inside the trap of the uprobe at @vaddr. Call it after the reset. */
void pt_decoder_expect_probe(struct pt_decoder *decoder, u64 vaddr);

/* As `fold_into` of struct decoder_ops. The decoder must not be a detailed one. */
void pt_decoder_fold_into(struct pt_decoder *decoder, struct folder *folder);

/*
 * Decodes the next @size bytes, however few, and appends to @steps. The decoder keeps no pointer to
 * either. A byte can give about six steps: feed a few KiB at a time to keep them in the cache.
 */
int pt_decoder_feed(struct pt_decoder *decoder, const u8 *bytes, size_t size, step_vec *steps);

/*
 * Ends a segment that another decoder continues at @next, a PSB from pt_find_split(). Only that
 * PSB+ is read, to run up to the very instruction at which the other's STEP_SYNC starts. Reset the
 * decoder before feeding it again.
 */
int pt_decoder_join(struct pt_decoder *decoder, const u8 *next, size_t next_size, step_vec *steps);

/*
 * Ends a stretch, or the whole trace: hands over the instructions not yet counted and, if @lost,
 * adds a GAP_LOST. Feeding may go on with an unrelated stretch of the same thread, from its first
 * PSB; a uprobe's trap that is under way carries over, unless @lost.
 */
int pt_decoder_break(struct pt_decoder *decoder, bool lost, step_vec *steps);
