/* SPDX-License-Identifier: GPL-2.0-only */
/* Arm CoreSight bytes (ETMv4 or ETE) to the steps of one thread. Each span is one turn of it. */
#pragma once

#include "code/decoder.h"
#include "etm/turns.h"

/* It takes no `config`. A span's turn and the code must outlive its decoding. */
extern const struct decoder_ops etm_decoder_ops;
