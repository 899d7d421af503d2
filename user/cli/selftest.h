/* SPDX-License-Identifier: GPL-2.0-only */
/* The self-test of `ptsnap doctor`. */
#pragma once

/*
 * Traces a known function with PT through the gate of that name, or with samples if @gate is NULL.
 * Compares the windows with what the function is known to do, and reports what differs.
 * The capture stays in the folder @keep_in, unless that is NULL.
 */
int selftest_run(const char *gate, const char *keep_in);
