/* SPDX-License-Identifier: GPL-2.0-only */
/* The types of what a probe can read. */
#pragma once

#include "output/short_name.h"
#include "probe/planner.h"

/* Start with probe_types_init(). It must not be moved. */
struct probe_types {
	struct probe_values values;

	struct planner *planner;
	struct place place; /* without a binary, it is in the kernel */
	const struct btf *btf; /* of a module, or NULL */
	struct prototype prototype;
	char function[SHORT_NAME_SIZE];
};

/* types.c */

/* For a probe at @place, which knows the types that a cast may name, and no others. */
void probe_types_init(struct probe_types *types, struct planner *planner, struct place place);
/* Adds the types of the function that starts there, if known. @hook must outlast them. */
void probe_types_add_function(struct probe_types *types, const struct use *use,
			      const struct hook *hook);
void probe_types_add_kernel_function(struct probe_types *types,
				     const struct kernel_function *function,
				     const struct hook *hook);
/* Adds to the plan the forms of the calls that begin at @vaddr. Returns 0 or -ENOMEM. */
int probe_types_add_forms(const struct probe_types *types, u64 vaddr);
/* Reads the prototype of the function at @entry from DWARF, or leaves it unknown. */
void prototype_of_function(struct place entry, struct prototype *prototype);

/* types_code.c: from how the code uses the registers of @values, fills in those still unknown. */
void types_from_code(struct place entry, const struct hook *hook, u32 values,
		     struct signature *signature);

/* types_kernel.c */

/* The kernel's BTF, with that of @module unless it is ""; or NULL. */
const struct btf *kernel_btf(struct kernel_symbols *kernel, const char *module);
/* Reads the prototype of each function of that name in turn. @cursor starts at 0. */
bool kernel_next_prototype(struct kernel_symbols *kernel, const struct kernel_function *function,
			   u32 *cursor, struct prototype *prototype);
/* The type that the kernel's source spells as @name, such as "const pid_t". */
struct value_type type_from_kernel_name(struct kernel_symbols *kernel, const char *name);

/* Unknown unless @type is an integer or a pointer that fits a register. */
static inline struct value_type value_type_of(const struct datatype *type)
{
	if (!datatype_is_scalar(type))
		return (struct value_type){ 0 };
	return declared_type(type->size,
			     type->kind == TYPE_POINTER ? type->size == 8 : type->is_signed);
}
