/* SPDX-License-Identifier: GPL-2.0-only */
/* Types and prototypes from the DWARF of @image, which is open. */
#pragma once

#include "symbols/dwarf.h"
#include "types/prototype.h"

/* dwarf_types.c */

struct datatype dwarf_datatype(struct image *image, Dwarf_Die *die);
/* That of a member, a parameter or a function's result. */
struct datatype dwarf_datatype_of(struct image *image, Dwarf_Die *die);
bool datatype_is_of_dwarf(const struct datatype *type);
/* An attribute, or 0 if it is absent. */
u64 dwarf_number_of(Dwarf_Die *die, unsigned int name);
bool dwarf_flag_of(Dwarf_Die *die, unsigned int name);

/* dwarf_search.c: @unit, which may be NULL, is searched first. Outer scopes may be left out. */

bool dwarf_find_datatype(struct image *image, Dwarf_Die *unit, struct type_name name,
			 struct datatype *out);
bool dwarf_find_enumerator(struct image *image, Dwarf_Die *unit, const char *name, s64 *value);
/* For datatype_complete(). */
struct datatype dwarf_find_definition(const struct datatype *declared);

/* dwarf_prototype.c */

struct dwarf_function {
	struct image *image;
	Dwarf_Die die;
	u64 vaddr; /* of its entry */
	enum abi abi; /* ABI_C stands for any language on x86-64 but Go */
	bool is_changed; /* it is a clone, or is otherwise not called as its type says */
};

void dwarf_read_prototype(struct dwarf_function *function, struct prototype *out);
