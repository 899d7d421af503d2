/* SPDX-License-Identifier: GPL-2.0-only */
/* The files of running processes. */
#pragma once

#include "probe/binary.h"

#define PROC_PATH_SIZE 48

/* How to reach a process's files through /proc. */
struct process {
	pid_t tid; /* a thread that has not exited, if there is one */
	char root[PROC_PATH_SIZE]; /* "" unless the process sees other files than we do */
	char cwd[PROC_PATH_SIZE]; /* ends with a slash */
};

struct process process_of(pid_t pid);
/* Adds the files that @pid has mapped. Errors are reported. */
int process_add_binaries(struct binaries *binaries, pid_t pid);
/*
 * Adds to @found the files that were at @path when the target mapped them, and have since been
 * replaced, moved or deleted. Gives 0 or -ENOMEM.
 */
int process_find_replaced(struct binaries *binaries, const char *path, binary_vec *found);
