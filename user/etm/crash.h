/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns a crash inside OpenCSD, which trusts the order of packets, into an error. The heap may be
 * damaged by then and its locks held, so the process cannot go on, nor even unwind to main().
 */
#pragma once

#include "base/base.h"

/* From now on, such a crash is reported and ends the process with status 1. */
void etm_catch_crashes(void);

/* Whether this thread runs OpenCSD's code. Any other crash takes its usual course. */
extern __thread volatile bool etm_in_library;
