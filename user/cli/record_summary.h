/* SPDX-License-Identifier: GPL-2.0-only */
/* What `ptsnap record` says at its end, on standard error. */
#pragma once

#include "cli/record_args.h"

/* @command_status is the command's wait status, or NULL if it is still running or there is none. */
void record_summary_print(const struct record_args *args, const struct record_result *result,
			  const int *command_status);
