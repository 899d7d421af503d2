/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The profile of a capture's windows, on all jobs. A window needs nothing from its neighbours, so
 * each job decodes, follows and adds up whole batches of them.
 */
#pragma once

#include "flow/run.h"

/* Fills @out, which starts empty but for its resolution, with the profile of @windows. */
int profile_in_batches(struct trace *trace, const struct selection *options,
		       const window_vec *windows, struct profile *out);
