/* SPDX-License-Identifier: GPL-2.0-only */
/* Records the windows of a script, from attaching to the finished capture. */
#pragma once

#include "attach/target.h"
#include "record/result.h"

/* Reports its errors. @result is valid if `started` is set, even after an error. */
int record(const struct record_options *options, struct target *target,
	   struct record_result *result);
