/* SPDX-License-Identifier: GPL-2.0-only */
/* Source lines and inlined frames, from DWARF. */
#pragma once

#include "symbols/image.h"

/* The strings live as long as the image. */
struct source_frame {
	const char *function; /* NULL if unknown */
	const char *file;
	u32 line;
	const char *folder; /* that a relative `file` starts in, or NULL */
};

/*
 * Fills up to @max frames for the instruction at @vaddr and returns how many: first its own line,
 * in the innermost inlined function, then the line that each function was inlined at. The last one
 * is in the real function. Asks the servers in DEBUGINFOD_URLS where there is no debug file.
 */
size_t image_source(struct image *image, u64 vaddr, struct source_frame *frames, size_t max);
/* Where the next entry of the table of lines starts after @vaddr, or UINT64_MAX. */
u64 image_next_line(struct image *image, u64 vaddr);
