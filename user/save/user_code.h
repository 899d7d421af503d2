/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts a process's code, or only its names, in the capture, before the window that needs them. */
#pragma once

#include "maps/files.h"
#include "save/notes.h"

/* Set the first two, and zero the rest. */
struct user_code {
	struct notes *notes;
	struct code_files *files;
	struct table saved_files; /* by the address of their code_file */
	u32 uprobes_image;
	bool needs_perf_map;
};

/* Saves what @process had mapped during a window. Changing code is read once in each @round. */
int user_code_save(struct user_code *code, struct traced_process *process, u64 start_ns, u64 end_ns,
		   u64 round);
/* Saves the name of the function that @process had at @vaddr at @time_ns. */
int user_code_name(struct user_code *code, struct traced_process *process, u64 time_ns, u64 vaddr);
/* Saves the names of generated code, if the calls above have met any. */
void user_code_finish_window(struct user_code *code, struct traced_process *process);
void user_code_fini(struct user_code *code);
