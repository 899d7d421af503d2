/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Arm CoreSight bytes (ETMv4 or ETE) to the steps of one thread. Bad trace is never an error: it
 * gives a STEP_GAP. One decoder serves one thread of ours.
 */
#pragma once

#include "code/source.h"
#include "etm/turns.h"

struct etm_decoder;

/* @detailed adds STEP_RUN and every taken branch. Reset it before the first feed. */
int etm_decoder_new(bool detailed, struct etm_decoder **out);
void etm_decoder_free(struct etm_decoder *decoder);
DEFINE_AUTO(etm_decoder_free)

/* Starts on @turn. It and @source must outlive its decoding. */
int etm_decoder_reset(struct etm_decoder *decoder, const struct etm_turn *turn,
		      const struct code_source *source);
/* Decodes the turn's next @size bytes, however few. A byte can give about 50 steps. */
int etm_decoder_feed(struct etm_decoder *decoder, const u8 *bytes, size_t size, step_vec *steps);
/* Ends the turn with a STEP_END. */
int etm_decoder_end(struct etm_decoder *decoder, step_vec *steps);
