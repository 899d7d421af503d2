/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An ELF file: its segments, build id and functions. Addresses here are the file's own (link-time)
 * ones. Opening reads only the headers; the rest is read on first use. After image_set_debug(),
 * every function but image_free() may be called from any thread.
 */
#pragma once

#include <limits.h>

#include "base/base.h"

#define BUILD_ID_MAX 20

struct build_id {
	u8 size; /* 0: there is none */
	u8 bytes[BUILD_ID_MAX];
};

struct image_segment {
	u64 vaddr, file_off, file_size;
	bool executable;
};

#define SYMBOL_IFUNC 1 /* the address is a resolver's, which returns the real function */
#define SYMBOL_PLT 2 /* a stub, named "NAME@plt" */
#define SYMBOL_UNNAMED 4 /* known only from .eh_frame; `name` is "" */
#define SYMBOL_LOCAL 8
#define SYMBOL_WEAK 16
#define SYMBOL_OLD_VERSION 32 /* NAME@VERSION, which only old programs bind to */
#define SYMBOL_GO 64 /* a function of Go's, so whole even if it is named main.cold */
#define SYMBOL_CALLED_PIECE 128 /* only in a capture of samples; see image_calls_piece() */

struct symbol {
	u64 vaddr, size;
	const char *name; /* as in the file: mangled, and perhaps with "@VERSION" after it */
	u32 flags;
	u32 unit; /* the same for the local symbols of one source file; 0 if there is none */
};

struct image;

/*
 * Opens the regular file at @path, and never blocks on anything else. Separate debug files are
 * looked for under @root, which may be NULL. Reports nothing; -ENOEXEC means that it is not ELF.
 */
int image_open(const char *path, const char *root, struct image **out);
/* The same from memory that outlives the image, and is writable. No other file is looked for. */
int image_from_memory(const char *name, void *bytes, size_t size, struct image **out);
/*
 * The same where only @stored bytes were filled in, and the rest are zeros. Larger sections are
 * ignored, so that a damaged header cannot make us walk a terabyte of nothing.
 */
int image_from_sparse(const char *name, void *bytes, size_t size, u64 stored, struct image **out);
/* Takes over @debug as the separate debug file. Call it before asking for any symbol. */
void image_set_debug(struct image *image, struct image *debug);
/*
 * Lets an image from memory take source lines from the file that it was copied from, if that is
 * still at its path under @root with the same GNU or Go build id. @root must outlive the image.
 */
void image_set_origin(struct image *image, const char *root);
void image_free(struct image *image);
DEFINE_AUTO(image_free)

struct Elf *image_elf(const struct image *image);
const char *image_path(const struct image *image);
/* The whole file. */
const u8 *image_bytes(const struct image *image, size_t *size);
/* EM_X86_64, EM_386, EM_AARCH64... */
u16 image_machine(const struct image *image);
const struct build_id *image_build_id(const struct image *image);
/*
 * The path of the separate debug file, or NULL. It is found by build id or .gnu_debuglink, in
 * perf's cache or, for an image with no names of its own, on the servers in DEBUGINFOD_URLS.
 */
const char *image_debug_path(struct image *image);

/*
 * The vmlinux with @id: under @root, which may be "", where distributions put it, or if
 * @may_download from debuginfod. NULL if there is none.
 */
struct image *image_find_vmlinux(const char *root, const struct build_id *id, bool may_download);

/* The PT_LOAD segments, which lie within the file. */
const struct image_segment *image_segments(const struct image *image, size_t *len);
bool image_offset_to_vaddr(const struct image *image, u64 file_off, u64 *vaddr);
bool image_vaddr_to_offset(const struct image *image, u64 vaddr, u64 *file_off);
/* The file's bytes from @vaddr to the end of its segment, or NULL. */
const u8 *image_at(const struct image *image, u64 vaddr, size_t *size);

struct image_section {
	const u8 *bytes; /* as in the file, so perhaps compressed */
	u64 size, vaddr, file_off;
};

/* Finds a section that has contents in the file. */
bool image_section(const struct image *image, const char *name, struct image_section *out);

/* The next three step through a table from a zeroed cursor. Keep them to one thread at a time. */

struct relocation {
	u64 vaddr, addend;
	u32 type;
	const char *name; /* of its symbol, or NULL */
	u32 section, index; /* the cursor */
};

/* Each relocation that the dynamic linker applies. */
bool image_next_relocation(const struct image *image, struct relocation *out);
/* The string of each dynamic entry with @tag, such as DT_NEEDED; then NULL. */
const char *image_next_dynamic_string(const struct image *image, s64 tag, int *index);
/* The body of each note of @type in @section; then NULL. */
const u8 *image_next_note(const struct image *image, const char *section, u32 type, size_t *cursor,
			  size_t *size);

/*
 * Every function, by address: from .symtab, .dynsym, the separate debug file, MiniDebugInfo, Go's
 * table and the PLT. Aliases are all there, the best name first. Out of memory, there are none.
 */
const struct symbol *image_symbols(struct image *image, size_t *len);
/* Gives the symbol at @index, and prefetches a later one's name: names are scattered in memory. */
static inline const struct symbol *symbols_walk(const struct symbol *symbols, size_t len,
						size_t index)
{
	if (index + 16 < len) {
		__builtin_prefetch(symbols[index + 16].name);
		__builtin_prefetch(symbols[index + 16].name + 64);
	}
	return &symbols[index];
}

/* Whether Go's linker made any of the image. */
bool image_has_go(const struct image *image);
/* Replaces the image's symbols with a copy of @symbols. Nothing else may use it meanwhile. */
void image_set_symbols(struct image *image, const struct symbol *symbols, size_t len);
/* The function that holds @vaddr: its best name, else its bounds from .eh_frame. */
bool image_find_symbol(struct image *image, u64 vaddr, struct symbol *out);
/* Where the first function after @vaddr starts, or UINT64_MAX. @unnamed counts .eh_frame's too. */
u64 image_next_function(struct image *image, u64 vaddr, bool unnamed);

/*
 * Returns the C++ or Rust @name as written in source, to be freed, or NULL if it is not mangled.
 * Rust's hash is left out, and so are C++ parameter types unless @parameters.
 */
char *symbol_demangle(const char *name, bool parameters);

/* The length of NAME in the symbol of a piece of it, such as NAME.cold or NAME.__part.1; else 0. */
size_t symbol_whole_name_len(const struct symbol *symbol);
/* x86's direct call: this byte, and then the distance from the instruction's end. */
#define CALL_OPCODE 0xe8
#define CALL_SIZE 5
/* Whether @whole enters its @piece by a call, as LLVM has it do, so that both are on the stack. */
bool image_calls_piece(const struct image *image, const struct symbol *whole,
		       const struct symbol *piece);

/* Writes the folder of perf's build-id cache: that under @symfs or, if that is NULL, the user's. */
bool build_id_cache_path(const char *symfs, char path[PATH_MAX]);
/* Writes @id in hex. */
void build_id_format(const struct build_id *id, char text[2 * BUILD_ID_MAX + 1]);
/* Whether both ids are known and differ. Trailing zeros, which old perf pads with, do not count. */
bool build_id_differs(const struct build_id *a, const struct build_id *b);
