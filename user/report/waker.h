/* SPDX-License-Identifier: GPL-2.0-only */
/* What is known of the end of a wait, for every output alike. */
#pragma once

#include "flow/tree.h"
#include "trace/trace.h"

#define WAKER_NAME_SIZE 64
#define RUNNABLE_UNKNOWN UINT64_MAX

/* What ended @node, a NODE_OFF_CPU, or ran instead of it; or NULL. It lasts as the trace does. */
const struct trace_waker *waker_of(const struct node *node);
/* The part of @node that was spent waiting for a CPU, or RUNNABLE_UNKNOWN. */
u64 runnable_ns_of(const struct node *node);
/* As in "woken by NAME". It holds a thread's own name, unescaped. */
const char *waker_name(char name[WAKER_NAME_SIZE], const struct note_waker *waker);
/* The value of the JSON field `kind`, and that of `name` or NULL. */
const char *waker_kind_name(const struct note_waker *waker);
const char *waker_device_name(const struct note_waker *waker);
