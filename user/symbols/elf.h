/* SPDX-License-Identifier: GPL-2.0-only */
/* The inside of an image, shared by the files of this folder. */
#pragma once

#include <gelf.h>
#include <pthread.h>

#include "base/mapped.h"
#include "base/reader.h"
#include "base/table.h"
#include "base/vec.h"
#include "symbols/table.h"

struct elf_section {
	Elf_Scn *handle;
	const char *name;
	const u8 *bytes; /* NULL if the file does not hold them */
	u64 size, vaddr, flags, entry_size;
	u32 type, link, name_off;
};

/* The code that one entry of .eh_frame describes. */
struct frame_range {
	u64 vaddr, size;
	u64 lsda_vaddr; /* of its exception table, or 0 */
};

/* The first release of Go with each layout of its table. */
enum go_version { GO_NONE, GO_1_2, GO_1_16, GO_1_18, GO_1_20 };

/* The header of Go's pclntab. */
struct go_table {
	struct reader bytes; /* from the header to the end of its section */
	u64 vaddr;
	enum go_version version;
	u8 word_size;
	u64 text_vaddr; /* the base of the functions' offsets; 0 before GO_1_18 */
	u64 functions_len;
	/* Of funcnametab, pctab and functab in `bytes`. GO_1_2 has only the last. */
	u64 names_off, pc_tables_off, functions_off;
};

struct go_function {
	u64 vaddr, size;
	const char *name;
	/* Its runtime._func after the entry, a u32 each: nameOff, args, deferreturn, pcsp... */
	struct reader record;
};

struct image {
	char *path;
	char *root; /* NULL for an image from memory */
	const char *origin_root; /* or NULL */
	struct mapped file; /* empty for an image from memory */
	Elf *elf;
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
	struct image *debug, *mini_debug;
	symbol_vec symbols;
	VEC(char *) made_names;
	VEC(struct frame_range) frames; /* by address */
	struct frame_rules *rules;
	struct debug_info *debug_info;
	struct table units; /* that image_scope_at() has indexed, by offset */
};

const struct elf_section *elf_section_named(const struct image *image, const char *name);
/* The string at @offset of the table that is section number @section, or "". */
const char *elf_string(const struct image *image, size_t section, u64 offset);
/* Reads entry @index of a symbol table of either class. The name is "" if it is not valid. */
bool elf_symbol_at(const struct image *image, const struct elf_section *table, u64 index,
		   GElf_Sym *symbol, const char **name);
/* The separate debug file, or NULL. */
struct image *elf_debug_image(struct image *image);
/* The debug file with @id, from under @root, the system's folder or DEBUGINFOD_URLS; or NULL. */
struct image *elf_fetch_debug_file(const char *root, const struct build_id *id);
/* Unpacks the file in .gnu_debugdata, or gives NULL. Call it once, under the lock. */
const struct image *elf_mini_debug_image(struct image *image);
/* Adds a symbol for each PLT stub. */
int elf_add_plt_symbols(struct image *image);
/* Finds the table of Go's runtime. This may search the image's data, so keep the result. */
bool elf_go_table(const struct image *image, struct go_table *out);
/* Reads function @index of @table, where they are in the order of their addresses. */
bool go_function_at(const struct go_table *table, u64 index, struct go_function *out);
int elf_add_go_symbols(struct image *image, const struct go_table *table);
/* Gives SYMBOL_GO to the symbols of the code that @table lists. */
void elf_mark_go_symbols(struct image *image, const struct go_table *table);
/* The last entry of .eh_frame that starts at or before @vaddr, or NULL. */
const struct frame_range *elf_frame_before(struct image *image, u64 vaddr);

struct go_frame;
bool go_frame_at(const struct go_table *table, u64 vaddr, struct go_frame *out);

void frame_rules_free(struct frame_rules *rules);
void debug_info_free(struct debug_info *info);
void scope_units_fini(struct table *units);
