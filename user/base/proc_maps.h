/* SPDX-License-Identifier: GPL-2.0-only */
/* The lines of /proc/PID/maps. */
#pragma once

#include "base/vec.h"

struct maps_line {
	u64 vaddr, size, offset, device, inode;
	const char *access; /* four letters, as in "r-xp", with no NUL after them */
	char *name; /* as the process sees it, or "" */
	bool is_deleted; /* the kernel's " (deleted)" has been taken off the name */
};

/* Reads the file of thread @tid into @text, which is empty after an error. Reports nothing. */
int proc_maps_read(u32 tid, byte_vec *text);
/* Parses the next line of the string *@rest, in place, and moves past it. */
bool proc_maps_next(char **rest, struct maps_line *out);
/* Takes " (deleted)" off the end of @name, and says whether it was there. */
bool cut_deleted(char *name);
