/* SPDX-License-Identifier: GPL-2.0-only */
/* The self-test of `ptsnap doctor`. */
#pragma once

/*
 * Traces a known function through the gate of that name, and compares the decoded windows with what
 * it is known to do. Reports what differs.
 */
int selftest_run(const char *gate);
