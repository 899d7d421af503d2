/* SPDX-License-Identifier: GPL-2.0-only */
/* Intel PT as the recorder's tracer. */
#pragma once

#include "drain/tracer.h"
#include "intel_pt/gates.h"

/* @gate may be GATE_BEST. @aux_size is a power of two, or 0 for the default. */
int pt_tracer_new(const struct pt_pmu *pmu, int gate, size_t aux_size, struct tracer **out);
