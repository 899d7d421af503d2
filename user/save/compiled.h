/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions that a running process lists in its jitdump file, with their code and names. */
#pragma once

#include "maps/processes.h"
#include "save/notes.h"

struct compiled_function {
	u64 time_ns, vaddr, size;
	const u8 *code;
	const char *name;
	bool replaces_another;
	bool is_saved;
};

/* A zeroed one is empty. */
struct compiled {
	bool is_open, has_tsc_times;
	int fd;
	u64 seen_size, read_size; /* the second counts only whole records */
	VEC(u8 *) parts; /* the functions, and the pieces of the file that they point into */
	struct table by_index, by_page;
	struct table unlisted; /* by address: code that ran before the file listed it */
};

/* Reads what has been added, if @process has such a file. It is @now_ns. Returns 0 or -ENOMEM. */
int compiled_refresh(struct compiled *compiled, const struct traced_process *process, u64 now_ns);
/* The last to have been put at @vaddr by @time_ns, or NULL. */
struct compiled_function *compiled_find(const struct compiled *compiled, u64 time_ns, u64 vaddr);
void compiled_save(struct compiled_function *function, struct notes *notes, u32 pid, u64 mapped_ns,
		   bool with_code);
/*
 * A runtime may buffer the file until it exits, so the first remembers code that ran unlisted, and
 * returns 0 or -ENOMEM. The second saves what the file has listed of it since.
 */
int compiled_await(struct compiled *compiled, u64 time_ns, u64 vaddr, u64 mapped_ns);
void compiled_save_awaited(struct compiled *compiled, struct notes *notes, u32 pid, bool with_code);
/* Forgets what was saved or awaited, for a new file. */
void compiled_restart(struct compiled *compiled);
void compiled_fini(struct compiled *compiled);
