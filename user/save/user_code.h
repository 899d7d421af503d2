/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts a process's code, or only its names, in the capture, before the window that needs them. */
#pragma once

#include "code/source.h"
#include "maps/files.h"
#include "save/pages.h"

/* Set the first four, and zero the rest. */
struct user_code {
	struct notes *notes;
	struct code_files *files;
	struct processes *processes;
	bool needs_code; /* and not only names */
	struct reading reading; /* of the window that is being saved */
	u64 restarts; /* how often user_code_restart() was called */
	struct table saved_files; /* by the address of their code_file */
	struct table runtimes; /* what is known of generated code, by pid */
};

/* Instructions that run one after the other. */
struct code_run {
	u64 time_ns, vaddr, size;
	bool ends_in_call;
};

/* Those that return an int give 0 or -ENOMEM. */

/* Sets the bytes and size of @place, and is_probe_page. Returns 1 for generated code. */
int user_code_locate(struct user_code *code, struct traced_process *process, u64 time_ns, u64 vaddr,
		     struct code_place *place);
/* Saves located code. Raises *@stable_ns to the time since which it cannot have changed. */
int user_code_save(struct user_code *code, struct traced_process *process,
		   const struct code_run *run, u64 *stable_ns);
/* Saves the name of the function that @process had at @vaddr at @time_ns. */
int user_code_name(struct user_code *code, struct traced_process *process, u64 time_ns, u64 vaddr);
/* Saves the names of generated code that the calls above have met, as far as they are known. */
int user_code_finish_window(struct user_code *code, struct traced_process *process);
/* The same for every process, and frees the state of those no longer in `processes`. */
int user_code_review(struct user_code *code, u64 now_ns);
/* A new file has begun, which holds none of what was saved. */
void user_code_restart(struct user_code *code);
/* The file has lost all images but those whose ids are in @images, and their mappings. */
void user_code_keep_images(struct user_code *code, const struct table *images);
void user_code_fini(struct user_code *code);
