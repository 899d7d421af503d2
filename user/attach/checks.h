/* SPDX-License-Identifier: GPL-2.0-only */
/* What recording needs of the machine. A check that fails reports the cause and the remedy. */
#pragma once

#include <stdbool.h>

/* This process has the capabilities, and /proc is that of its PID namespace. */
int check_privileges(void);
/* The kernel describes its types, and is not locked down against tracing. */
int check_kernel(void);
/* This is the lab, or another machine whose CPU is QEMU's emulation. */
bool machine_is_emulated(void);

/* Reports why a perf event could not be opened, and returns @err. */
int explain_open_failure(int err, int cpu);
/* An older kernel may have what is needed, so only `ptsnap doctor` goes by this. */
int check_version(void);
bool is_in_pid_namespace(void);
