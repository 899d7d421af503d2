/* SPDX-License-Identifier: GPL-2.0-only */
/* Saves an ELF file's headers, and those of its functions that are needed. All else stays out. */
#pragma once

#include "maps/files.h"
#include "save/notes.h"

struct saved_file {
	struct notes *notes;
	struct code_file *file;
	u32 id; /* of its image in the capture */
	size_t probes_len;
	struct table names, code, calls; /* what has been saved, each by its address */
};

/* Saves the headers of @file, as @name. */
void saved_file_init(struct saved_file *saved, struct notes *notes, struct code_file *file,
		     const char *name);
void saved_file_fini(struct saved_file *saved);

/* These take the file's own addresses, and return 0 or -ENOMEM. */

/* Saves the symbol of the function that holds @vaddr. */
int saved_file_add_name(struct saved_file *saved, u64 vaddr);
/* Saves the functions that hold these instructions or, if none is known, only those. */
int saved_file_add_code(struct saved_file *saved, u64 vaddr, u64 size);
/* Saves where an exception from the call that returns to @vaddr lands. */
int saved_file_add_call(struct saved_file *saved, u64 vaddr);
/* Tells of the probes that have been set in the file since the last call. */
void saved_file_add_probes(struct saved_file *saved);
