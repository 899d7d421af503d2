/* SPDX-License-Identifier: GPL-2.0-only */
/* The calls of watched functions inside open windows. */
#pragma once

#include "drain/windows.h"

/* Follows a MARK_ENTER or a MARK_LEAVE. Returns 0 or -ENOMEM. */
int watches_follow(struct windows *windows, const struct long_mark *mark, u64 time_ns);
/* Ends those that were under way as @window closed, and keeps all within what @note describes. */
void watches_settle(struct open_window *window, struct note_window *note);
