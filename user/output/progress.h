/* SPDX-License-Identifier: GPL-2.0-only */
/* The progress bar of a long decode. There is one, as there is one standard error. */
#pragma once

#include "base/base.h"

/* Allows the bar. It appears after half a second, and only if standard error is a terminal. */
void progress_begin(void);
void progress_update(u64 done_bytes, u64 total_bytes);
/* Erases the bar, and ignores later updates. */
void progress_end(void);
