/* SPDX-License-Identifier: GPL-2.0-only */
/* Saves code that has no file and may change, such as a JIT's, a page at a time. */
#pragma once

#include "capture/notes.h"

/* A zeroed one has saved nothing. */
struct snapshot {
	u32 *checksums; /* of each page as it was last saved; 0 if it never was */
};

/*
 * Saves the pages of @range, in process @range.pid, that are in use and new or changed. New ones
 * count from @range.time_ns, and changed ones from @changed_ns. Gives -ESRCH if the process is
 * gone.
 */
int snapshot_update(struct snapshot *snapshot, struct notes *notes, struct note_mapping range,
		    const char *name, u64 changed_ns);
void snapshot_fini(struct snapshot *snapshot);
/* Opens a file of /proc/PID, or returns -1. */
int process_file_open(u32 pid, const char *name);
