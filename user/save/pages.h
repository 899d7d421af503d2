/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads generated code from a process, and saves only the instructions that ran. */
#pragma once

#include "maps/processes.h"
#include "save/notes.h"

/* When and how code is being read. Times are on the tracer's clock. */
struct reading {
	u64 round; /* a page is read once in each */
	u64 now_ns;
	const struct note_window *window;
	/* NULL, or not 0 while the window's thread waits at its end. Storing 0 lets it go on. */
	volatile u32 *hold;
};

/* The pages of one process. A zeroed one is empty. */
struct pages {
	struct table by_vaddr;
};

/* Gives the bytes from @vaddr to the end of its page, or NULL. They last for the round. */
int pages_read(struct pages *pages, u32 pid, const struct mapping *mapping,
	       const struct reading *reading, u64 vaddr, const u8 **bytes, size_t *size);
/*
 * Saves bytes that pages_read() gave. Raises *@stable_ns to the time since which they are known to
 * have been as they are.
 */
void pages_save(struct pages *pages, struct notes *notes, const struct mapping *mapping,
		const struct note_window *window, u64 vaddr, u64 size, u64 *stable_ns);
/* Forgets what was saved, for a new file. */
void pages_restart(struct pages *pages);
void pages_fini(struct pages *pages);
