/* SPDX-License-Identifier: GPL-2.0-only */
/* Decodes each kept window while recording, to learn which code it ran, and saves only that. */
#pragma once

#include "pt/config.h"
#include "save/code.h"

struct replay;

/* Copies @config. */
int replay_new(const struct pt_config *config, struct traced_code *code, struct replay **out);
void replay_free(struct replay *replay);

/* Also sets WINDOW_UNVERIFIED and has_gaps. Returns 0 or -ENOMEM. */
int replay_window(struct replay *replay, struct kept_window *window);
