/* SPDX-License-Identifier: GPL-2.0-only */
/* Saves the parts of an ELF file that are needed. Its data, and its DWARF, stay out. */
#pragma once

#include "maps/files.h"
#include "save/notes.h"

struct saved_file {
	struct notes *notes;
	struct code_file *file;
	u32 id; /* of its image in the capture */
	bool whole;
	size_t probes_len;
	struct table names; /* the functions whose symbols are saved, by address */
};

/* Saves the headers of @file, as @name; with @whole, also its code, symbols and unwind tables. */
void saved_file_init(struct saved_file *saved, struct notes *notes, struct code_file *file,
		     const char *name, bool whole);
void saved_file_fini(struct saved_file *saved);

/* Saves the symbol of the function that holds the file's own @vaddr. Returns 0 or -ENOMEM. */
int saved_file_add_name(struct saved_file *saved, u64 vaddr);
/* Tells of the probes that have been set in the file since the last call. */
void saved_file_add_probes(struct saved_file *saved);
