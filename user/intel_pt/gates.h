/* SPDX-License-Identifier: GPL-2.0-only */
/* Choosing the way in which the trace is switched. */
#pragma once

#include "intel_pt/pmu.h"
#include "marks.h"

#define GATE_BEST (-1)

const char *gate_name(enum gate gate);
/* Returns the gate with that name, or -EINVAL. */
int gate_parse(const char *name);
/* Returns what @gate needs and this machine lacks, or NULL. Nothing is reported. */
const char *gate_obstacle(const struct pt_pmu *pmu, enum gate gate, bool has_tracepoints);
/* The best gate that works, or -ENOTSUP. Nothing is reported. */
int gate_best(const struct pt_pmu *pmu, bool has_tracepoints);
/*
 * Returns @wanted, or the best gate there is for GATE_BEST, and loads the module if it is installed
 * and needed. Reports why a gate cannot be used.
 */
int gate_choose(const struct pt_pmu *pmu, int wanted, bool has_tracepoints);
