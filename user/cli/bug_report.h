/* SPDX-License-Identifier: GPL-2.0-only */
/* The file of `ptsnap doctor --report`. */
#pragma once

/*
 * Runs @check, which may leave files in the folder that it is given, and packs those, its output
 * and a description of the machine into @path. Returns the exit status.
 */
int bug_report_write(const char *path, int (*check)(void *context, const char *folder),
		     void *context);
