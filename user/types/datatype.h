/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A type of the traced program, from DWARF or from BTF. It is a value that needs no freeing, and
 * lasts as long as the file that it came from. What cannot be read is TYPE_OPAQUE.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/base.h"

/* No chain of members, bases or typedefs is followed further, whatever the file says. */
#define TYPE_DEPTH_MAX 16
#define TYPE_NAME_SIZE 256

enum datatype_kind {
	TYPE_OPAQUE,
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_CHAR,
	TYPE_BOOL,
	TYPE_ENUM,
	TYPE_POINTER,
	TYPE_FLOAT,
	TYPE_ARRAY,
	TYPE_STRUCT, /* or a class, or a union */
};

union type_entry {
	Dwarf_Die die;
	u32 id;
};

struct datatype {
	enum datatype_kind kind;
	u64 size;
	const char *name; /* without typedefs; may be NULL */
	bool is_signed;
	bool is_reference; /* a pointer that C++ follows by itself */
	bool is_incomplete; /* a struct that is only declared here */

	const struct datatype_ops *ops; /* NULL only for TYPE_OPAQUE and TYPE_VOID */
	const void *source;
	union type_entry written, entry; /* with its typedefs and qualifiers, and without */
	u32 dimension; /* which one this is, if the entry is an array with several */
};

struct member {
	const char *name; /* may be NULL */
	struct datatype type;
	u64 bit_offset;
	u32 bit_size; /* of a bit field, else 0 */
	bool is_merged; /* its members count as the outer struct's: it is a base, or has no name */
};

struct enumerator {
	const char *name;
	s64 value;
};

/* Starts zeroed. */
struct type_cursor {
	u32 index;
	Dwarf_Die die;
};

struct datatype_ops {
	struct datatype (*target)(const struct datatype *type);
	struct datatype (*complete)(const struct datatype *type);
	bool (*next_member)(const struct datatype *type, struct type_cursor *cursor,
			    struct member *out);
	bool (*next_enumerator)(const struct datatype *type, struct type_cursor *cursor,
				struct enumerator *out);
	void (*spell)(const struct datatype *type, char text[TYPE_NAME_SIZE]);
};

/* Whether it is a whole number or a pointer that fits a register. */
static inline bool datatype_is_scalar(const struct datatype *type)
{
	return type->kind >= TYPE_INTEGER && type->kind <= TYPE_POINTER && type->size &&
	       type->size <= 8 && !(type->size & (type->size - 1));
}

/* What a pointer points to, or an array is made of. */
static inline struct datatype datatype_target(const struct datatype *type)
{
	return type->ops->target(type);
}

/* Looks elsewhere in the file for the definition of a struct that is only declared. */
static inline struct datatype datatype_complete(const struct datatype *type)
{
	return type->is_incomplete ? type->ops->complete(type) : *type;
}

static inline bool datatype_next_member(const struct datatype *type, struct type_cursor *cursor,
					struct member *out)
{
	return type->kind == TYPE_STRUCT && type->ops->next_member(type, cursor, out);
}

static inline bool datatype_next_enumerator(const struct datatype *type, struct type_cursor *cursor,
					    struct enumerator *out)
{
	return type->kind == TYPE_ENUM && type->ops->next_enumerator(type, cursor, out);
}

/* As the source would write it. Returns @text. */
const char *datatype_spell(const struct datatype *type, char text[TYPE_NAME_SIZE]);
/* The same, followed by @name as in a declaration. */
const char *datatype_declare(const struct datatype *type, const char *name,
			     char text[TYPE_NAME_SIZE]);
/* For the readers: puts @before and @after around @text, as far as they fit. */
void type_name_wrap(char text[TYPE_NAME_SIZE], const char *before, const char *after);
/* Adds a `*` or `&`. */
void type_name_point(char text[TYPE_NAME_SIZE], const char *mark);
/* Puts @qualifier in front, unless @text is a pointer or a reference. */
void type_name_qualify(char text[TYPE_NAME_SIZE], const char *qualifier);

/* Visits the members that have a name, those of bases too, until @visit returns true. */
bool datatype_visit_members(const struct datatype *type,
			    bool (*visit)(void *context, const struct member *member),
			    void *context);
bool datatype_find_member(const struct datatype *type, const char *name, struct member *out);

/* One of the numbers or pointers that a value is made of. */
struct leaf {
	struct datatype type;
	u64 offset;
	bool is_in_array; /* of several elements */
};

/* Fills up to @max leaves. Returns how many, or -1 if there are more, or a part is opaque. */
int datatype_leaves(const struct datatype *type, struct leaf *leaves, int max);
