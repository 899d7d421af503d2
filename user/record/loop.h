/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs the recording of one plan. */
#pragma once

#include "record/deploys.h"
#include "record/recording.h"
#include "record/result.h"

/*
 * Returns once its probes are gone and its windows flushed, and adds to @result, which holds what
 * came of earlier plans. The `counts` there lack the windows that the journal counts. Reports its
 * errors.
 */
int loop_run(struct recording *recording, struct deploys *deploys, struct record_result *result);
/* Why to stop, of the reasons that need no probes; or GO_ON. */
enum stop_reason loop_outer_reason(const struct record_options *options,
				   const struct target *target, const struct record_result *result);
