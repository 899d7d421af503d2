/* SPDX-License-Identifier: GPL-2.0-only */
/* Gets a regular file for whatever the user names as a trace. */
#pragma once

/*
 * Opens a file, the `data` in a folder from `perf record --kcore`, or "-". A pipe is copied to an
 * unnamed temporary file. Returns the descriptor, and in *@path the file's path, to be freed.
 * Reports its errors.
 */
int input_open(const char *name, char **path);
