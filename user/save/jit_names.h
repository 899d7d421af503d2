/* SPDX-License-Identifier: GPL-2.0-only */
/* Saves those lines of a process's perf map that name code which was seen to run. */
#pragma once

#include "maps/processes.h"
#include "save/notes.h"
#include "symbols/table.h"

/* A zeroed one is empty. */
struct jit_names {
	VEC(char) text; /* the file's whole lines so far, parsed in place */
	u64 changed_ns; /* of the file, when it was read */
	symbol_vec symbols;
	struct table wanted; /* the addresses that have no name yet */
	bool has_new_wanted;
	struct table saved; /* by address and name */
	symbol_vec written; /* the lines of the capture, which own their names */
};

/* These return 0 or -ENOMEM. */
int jit_names_want(struct jit_names *names, u64 vaddr);
/* Saves what the file says by now. A runtime may write it late, or only as it exits. */
int jit_names_save(struct jit_names *names, struct traced_process *process, struct notes *notes);
/* Forgets what was saved or wanted, for a new file. */
void jit_names_restart(struct jit_names *names);
void jit_names_fini(struct jit_names *names);
