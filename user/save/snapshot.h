/* SPDX-License-Identifier: GPL-2.0-only */
/* Saves code that has no file and may change, such as a JIT's, a page at a time. */
#pragma once

#include "save/notes.h"

/*
 * Saves the pages of @range, in process @range.pid, that are in use and new or changed. New ones
 * count from @range.time_ns, and changed ones from @changed_ns. Gives -ESRCH if the process is
 * gone.
 */
int snapshot_update(u32 **checksums, struct notes *notes, struct note_mapping range,
		    const char *name, u64 changed_ns);
