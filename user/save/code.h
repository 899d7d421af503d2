/* SPDX-License-Identifier: GPL-2.0-only */
/* The code that the target runs: followed as it is mapped, and saved as kept windows need it. */
#pragma once

#include "save/kernel_code.h"
#include "save/kernel_names.h"
#include "save/user_code.h"

struct traced_code {
	struct processes processes;
	struct code_files files;
	struct user_code user;
	struct kernel_code *kernel; /* or NULL */
	struct kernel_names *kernel_names; /* or NULL */
	bool maps_are_stale; /* records of mappings may have been lost */
};

/* @code starts zeroed. */
void traced_code_init(struct traced_code *code, struct notes *notes, bool needs_code);
/* Follows the kernel too. Reports its errors. */
int traced_code_add_kernel(struct traced_code *code, u64 time_ns);
/* Follows one of the kernel's records. They must come in order of time. */
int traced_code_apply(struct traced_code *code, const struct perf_event_header *record,
		      u64 time_ns);
/* Starts saving @window, at @now_ns. See struct reading for @hold. */
void traced_code_begin_window(struct traced_code *code, const struct note_window *window,
			      u64 now_ns, volatile u32 *hold);
/* Saves the name of what process @pid, or the kernel, had at @vaddr at @time_ns. */
int traced_code_name(struct traced_code *code, u32 pid, u64 time_ns, u64 vaddr);
/* Saves the names of @callers, and whatever else has been put off for process @pid. */
int traced_code_finish(struct traced_code *code, u32 pid, u64 time_ns, const u64 *callers,
		       size_t callers_len);
/* The same for @window's probe and callers. */
int traced_code_finish_window(struct traced_code *code, const struct kept_window *window);
/* All records from before @time_ns have been applied. */
int traced_code_end_round(struct traced_code *code, u64 time_ns);
/* A new file has begun, so whatever a window needs is saved again. */
void traced_code_restart(struct traced_code *code);
void traced_code_fini(struct traced_code *code);
