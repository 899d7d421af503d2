/* SPDX-License-Identifier: GPL-2.0-only */
/* Intel PT as the recorder's tracer. */
#pragma once

#include "drain/tracer.h"
#include "intel_pt/gates.h"

/* @gate may be GATE_BEST. @aux_size is a power of two, or 0 for the default. */
int pt_tracer_new(const struct pt_pmu *pmu, int gate, size_t aux_size, struct tracer **out);
/* The size of a CPU's trace ring unless the user gives one. */
size_t pt_default_aux_size(bool looks_back);

/* Checks for `ptsnap doctor`. One that fails reports the cause and the remedy. */

/* A trace event can be opened, so no other program holds PT. */
int pt_check_free(const struct pt_pmu *pmu);
/* All CPUs' rings can be locked in memory at once. */
int pt_check_rings(const struct pt_pmu *pmu, size_t aux_size);
