/* SPDX-License-Identifier: GPL-2.0-only */
/* Objects: whatever can be mapped as code. Their bytes and names are read on first use. */
#pragma once

#include "base/mapped.h"
#include "base/table.h"
#include "code/source.h"
#include "symbols/table.h"

enum object_kind {
	OBJECT_UNKNOWN, /* memory whose contents were not recorded */
	OBJECT_FILE, /* a file of the traced machine, to be found by name and build id */
	OBJECT_SAVED, /* an image in a capture */
	OBJECT_BYTES, /* bare code that is already in memory */
	OBJECT_KCORE, /* the running kernel's memory, from kcore_vaddr on */
};

/* Some of the bytes of a saved image. */
struct saved_part {
	u64 offset, size;
	const u8 *bytes;
};

/* The functions made so far from one array of symbols. */
struct function_set {
	struct table by_start;
	struct table hot_parts; /* the symbols that have a cold part, by a hash of the name */
};

struct object {
	enum object_kind kind;
	char *name; /* a path, or the name of its only function */
	bool is_function; /* all of it is one function: compiled at run time, or a BPF program */
	bool is_elf; /* of a saved image */
	struct build_id build_id; /* that the file must have */
	u64 kcore_vaddr;
	VEC(struct saved_part) new_parts; /* not yet loaded */
	VEC(struct saved_part) parts; /* the ranges that hold code, by offset */
	struct table landings; /* the addresses of landing pads, by return address */
	struct object *debug; /* the saved debug file */
	struct table probes; /* by offset */
	symbol_vec symbols; /* that a capture gives in place of the file's own tables */
	bool has_new_symbols;

	bool loaded;
	const u8 *bytes; /* NULL if they could not be had */
	u64 size;
	struct mapped memory;
	struct image *image; /* or NULL */
	struct function_set functions;
	struct function *unnamed;
	struct table inlined; /* functions, by a hash of the name */
};

/* Names for code outside ELF files: the kernel's, or those of a perf map. */
struct name_list {
	bool is_kallsyms;
	VEC(struct object *) parts; /* the text that lists them */
	symbol_vec extra; /* those that it lacks */

	bool parsed; /* the next two follow from the above */
	VEC(char) text;
	symbol_vec symbols;
	struct function_set functions;
};

/* All the objects and functions of one trace. Callers keep to one thread at a time. */
struct catalog {
	const char *symfs; /* or NULL */
	bool same_kernel; /* the trace is from the kernel release that runs here */
	bool hides_probes; /* ptsnap's probes were attached */
	bool hinted_symfs;
	VEC(struct object *) objects;
	VEC(struct name_list *) name_lists;
	VEC(struct function *) functions;
	struct table by_name; /* by a hash of name and build id */
	struct object *nowhere; /* stands for unmapped addresses */
};

int catalog_init(struct catalog *catalog, const char *symfs);
void catalog_fini(struct catalog *catalog);

/* These return NULL when out of memory. @name is copied, and @bytes are not. */
struct object *object_new(struct catalog *catalog, enum object_kind kind, const char *name);
struct object *object_of_bytes(struct catalog *catalog, const char *name, const u8 *bytes,
			       u64 size);
/* The one object of this kind, name and build id. */
struct object *object_get(struct catalog *catalog, enum object_kind kind, const char *name,
			  const struct build_id *id);
/* Makes *@names unless it exists, and adds @text, which may be NULL. Returns 0 or -ENOMEM. */
int name_list_add(struct catalog *catalog, struct name_list **names, bool is_kallsyms,
		  struct object *text);
/* The same, and takes over @text. */
int name_list_take(struct catalog *catalog, struct name_list **names, bool is_kallsyms,
		   struct mapped *text);

/* Gets the bytes and the image of @object, or warns, once, that it cannot. */
void object_load(struct catalog *catalog, struct object *object);
/* The known bytes of a loaded object from @offset on, or NULL. */
const u8 *object_code_at(const struct object *object, u64 offset, size_t *size);
/* files.c: maps a file that a runtime wrote about its code, from under @symfs or else in place. */
int runtime_file_open(const char *symfs, const char *name, struct mapped *out);
/* files.c: finds the file of an OBJECT_FILE. */
void object_find_file(struct catalog *catalog, struct object *object);

/*
 * Fills in the function and its range for @vaddr, at which lies @offset of the loaded @object.
 * @names may be NULL. Returns 0 or -ENOMEM.
 */
int object_name_place(struct catalog *catalog, struct object *object, struct name_list *names,
		      u64 vaddr, u64 offset, struct code_place *place);
/* The one inlined function called @name in @object; NULL when out of memory. */
const struct function *object_inlined_function(struct catalog *catalog, struct object *object,
					       const char *name);
/* The enum function_role bits of the function with this symbol name. */
u32 function_roles(const char *name);
