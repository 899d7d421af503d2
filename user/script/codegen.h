/* SPDX-License-Identifier: GPL-2.0-only */
/* Lowers a checked script to the rules that the BPF programs interpret. */
#pragma once

#include "script/tree.h"

#define DEFAULT_TIMEOUT_NS 10000000000ULL

enum field_kind {
	FIELD_INTEGER,
	FIELD_REGISTER, /* a word that may hold an int, as a system call's arguments do */
	FIELD_ARRAY, /* its value is its address */
	FIELD_DYNAMIC, /* the same, of an array elsewhere in the record, at the offset held here */
	FIELD_RELATIVE, /* that offset counts from the end of the field */
};

struct field {
	char name[64];
	enum field_kind kind;
	u32 offset, size;
	bool is_signed;
	bool is_text; /* an array of char, or a pointer to one */
};

/* The fields of a tracepoint's record. */
typedef VEC(struct field) field_vec;

static inline void field_vec_fini(field_vec *fields)
{
	vec_fini(fields);
}

struct codegen {
	const struct script *script;
	struct rules *rules; /* zeroed at first */
	u32 strings_len;
};

/*
 * Adds the routine of a hook and gives its index, or 0 if there is nothing to run. @predicate,
 * @statements and @fields may be NULL. Errors are reported, and give -EINVAL.
 */
int codegen_hook(struct codegen *codegen, const struct expr *predicate,
		 const struct expr *statements, const field_vec *fields, u32 *routine);
/* Adds the rule of the script's next window. @fields are those of its opening probe. */
int codegen_window(struct codegen *codegen, const field_vec *fields);
