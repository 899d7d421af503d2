/* SPDX-License-Identifier: GPL-2.0-only */
/* What the capture says of a window that has closed. */
#pragma once

#include "drain/windows.h"

/* A window with `for` also ends BY_TIMEOUT, but that is its planned end. */
static inline bool window_timed_out(const struct window_rule *rule, const struct mark *closing)
{
	return closing->end == BY_TIMEOUT && rule->has_close;
}

static inline u64 window_trigger_ns(const struct window_rule *rule,
				    const struct open_window *window)
{
	return looks_back_from_return(rule) ? window->end_ns : window->start_ns;
}

/* The result points into @window, and into the plan. It has no values yet. */
void window_describe(const struct plan *plan, struct open_window *window, struct kept_window *kept);
