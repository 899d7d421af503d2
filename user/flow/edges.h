/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes the two ends of a window what they would be with probes on its first instruction and on its
 * return. The steps that are added have no duration. These return 0 or -ENOMEM.
 */
#pragma once

#include "trace/trace.h"

/* Appends the steps from the entry to the probe that opened @window. */
int edge_add_lead(const struct trace_window *window, bool detailed, step_vec *steps);
/* Appends those from the probe that closed it up to the return. */
int edge_add_tail(const struct trace_window *window, bool detailed, step_vec *steps);
/* Takes out the return instruction with which the @len @steps end. */
void edge_drop_return(struct step *steps, size_t len);
