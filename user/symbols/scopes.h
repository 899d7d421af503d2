/* SPDX-License-Identifier: GPL-2.0-only */
/* Which function, and which copy of an inlined one, each instruction belongs to, from DWARF. */
#pragma once

#include "code/function.h"
#include "symbols/image.h"

/* Scopes that are nested deeper count as part of their callers. */
#define SCOPE_DEPTH_MAX 127

/* A real function, or one place where another was inlined. It lives as long as the image. */
struct code_scope {
	const struct code_scope *parent; /* NULL for a real function */
	u32 depth; /* 0 for a real function */
	bool has_inlined; /* it has children */
	u64 vaddr; /* of one of its instructions */
	u32 call_file, call_line; /* where it was inlined; the first indexes its unit's files */
	char *symbol; /* as DWARF has it, or NULL */
	char *name; /* private: use scope_name() */
	const struct function *function; /* for the use of the image's owner */
};

/* The innermost scope of the instruction at @vaddr, or NULL. It may ask debuginfod for DWARF. */
const struct code_scope *image_scope_at(struct image *image, u64 vaddr);
/* Whether anything was inlined in the function at @vaddr. It downloads nothing. */
bool image_has_inlined(struct image *image, u64 vaddr);
/* Demangled; NULL if it has none. */
const char *scope_name(struct image *image, const struct code_scope *scope);
