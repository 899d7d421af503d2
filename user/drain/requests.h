/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes one window of a request and the calls that were made for it, on any threads. */
#pragma once

#include "drain/description.h"

/* Takes over @call, which has closed. Past the limit on a window's size, it becomes a gap. */
int request_add_call(struct windows *windows, struct open_window *request,
		     struct open_window *call);
/* Once no call of a request that has closed is under way: fits it and its calls to each other. */
void request_settle(const struct plan *plan, struct open_window *request);
/* These are as window_describe(). A call must be described before its request. */
void request_describe_call(const struct plan *plan, const struct open_window *request,
			   struct open_window *call, struct kept_window *kept);
void request_describe(const struct plan *plan, struct open_window *request,
		      struct kept_window *kept);
/* Whether @call began before the end of its request's trace. */
bool request_holds(const struct plan *plan, const struct open_window *request,
		   const struct open_window *call);
