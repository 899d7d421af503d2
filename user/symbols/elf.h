/* SPDX-License-Identifier: GPL-2.0-only */
/* The inside of an image, shared by the files of this folder. */
#pragma once

#include <elf.h>
#include <pthread.h>

#include "base/mapped.h"
#include "base/reader.h"
#include "base/table.h"
#include "base/vec.h"
#include "symbols/table.h"

struct elf_section {
	const char *name;
	const u8 *bytes; /* NULL if the file does not hold them */
	u64 size, vaddr, flags, entry_size;
	u32 type, link;
};

/* The code that one entry of .eh_frame describes. */
struct frame_range {
	u64 vaddr, size;
	u64 lsda_vaddr; /* of its exception table, or 0 */
};

struct image {
	char *path;
	char *root; /* NULL for an image from memory */
	const char *origin_root; /* or NULL */
	struct mapped file; /* empty for an image from memory */
	u8 *bytes;
	size_t size;
	bool wide; /* ELFCLASS64 */
	u16 machine;
	u64 eh_frame_hdr_vaddr;
	struct build_id build_id;
	VEC(struct image_segment) segments;
	VEC(struct elf_section) sections;

	pthread_mutex_t lock; /* recursive; guards the rest, which is filled on first use */
	bool debug_sought, symbols_read, frames_read;
	struct image *debug;
	symbol_vec symbols;
	VEC(char *) made_names;
	VEC(struct frame_range) frames; /* by address */
	struct frame_rules *rules;
	struct debug_info *debug_info;
};

const struct elf_section *elf_section_named(const struct image *image, const char *name);
/* Reads entry @index of a symbol table of either class. The name is "" if it is not valid. */
bool elf_symbol_at(const struct image *image, const struct elf_section *table, u64 index,
		   Elf64_Sym *symbol, const char **name);
/* The separate debug file, or NULL. */
struct image *elf_debug_image(struct image *image);
/* Adds a symbol for each PLT stub. */
int elf_add_plt_symbols(struct image *image);
/* Adds the functions in the table of Go's runtime, if there is one. */
int elf_add_go_symbols(struct image *image);
/* The last entry of .eh_frame that starts at or before @vaddr, or NULL. */
const struct frame_range *elf_frame_before(struct image *image, u64 vaddr);

void frame_rules_free(struct frame_rules *rules);
void debug_info_free(struct debug_info *info);
