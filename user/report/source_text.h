/* SPDX-License-Identifier: GPL-2.0-only */
/* The text of source files. */
#pragma once

#include "base/mapped.h"
#include "base/vec.h"
#include "output/writer.h"
#include "symbols/source.h"

/* One file at a time. Set the first two, either of which may be NULL, and zero the rest. */
struct source_text {
	const char *folder; /* searched first, for each trailing part of a file's path */
	const char *symfs;

	const char *file, *unit_folder; /* as DWARF has them */
	char path[PATH_MAX]; /* where it was found, or else expected */
	struct mapped text;
	VEC(size_t) starts; /* of each line, and then the end; empty if it was not found */
	u64 changed_unix_ns;
};

/* Changes to the file of @frame. Returns 0 or -ENOMEM. */
int source_text_open(struct source_text *source, const struct source_frame *frame);
/* Whether line @number is missing, or empty. */
bool source_line_is_blank(const struct source_text *source, u32 number);
/* Writes line @number, if there is one, without its newline. */
void put_source_line(struct writer *out, const struct source_text *source, u32 number);
void source_text_fini(struct source_text *source);
