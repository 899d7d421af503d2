/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds a window's watched calls in its tree. Functions return 0 or -ENOMEM. */
#pragma once

#include "flow/tree.h"
#include "trace/trace.h"

const struct function *watched_function(const struct trace_window *window, size_t index);
/* Gives the nodes of a traced @tree their `detail`. */
int watched_mark_nodes(const struct tree *tree);
