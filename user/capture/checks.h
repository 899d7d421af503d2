/* SPDX-License-Identifier: GPL-2.0-only */
/* What recording needs of the machine. A check that fails reports the cause and the remedy. */
#pragma once

#include "capture/tracer.h"

/* There is trace hardware; fills in @tracer. */
int check_tracer(struct tracer *tracer);
/* This process has the capabilities, and sees process ids as the kernel does. */
int check_privileges(void);
/* The kernel describes its types, and is not locked down against tracing. */
int check_kernel(void);
/* A trace event can be opened, so no other program holds the tracer. */
int check_tracer_free(const struct tracer *tracer);

/* Report why opening a trace event, or mapping its rings, failed. Both return @err. */
int explain_open_failure(int err, int cpu);
int explain_map_failure(int err, int cpu, size_t size);
