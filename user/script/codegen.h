/* SPDX-License-Identifier: GPL-2.0-only */
/* Lowers a checked script to the rules that the BPF programs interpret. */
#pragma once

#include "script/signature.h"
#include "script/tree.h"
#include "types/form.h"

#define DEFAULT_TIMEOUT_NS 10000000000ULL

enum field_kind {
	FIELD_INTEGER,
	FIELD_ARRAY, /* its value is its address */
	FIELD_DYNAMIC, /* the same, of an array elsewhere in the record, at the offset held here */
	FIELD_RELATIVE, /* that offset counts from the end of the field */
};

struct field {
	char name[64];
	enum field_kind kind;
	u32 offset, size;
	bool is_signed;
	char syscall_type[32]; /* of an integer that a system call's record has widened to a word */
	char pointee[64]; /* the name of the struct that it points to, or "" */
	bool is_text; /* an array of char, or a pointer to one */
};

/* The fields of a tracepoint's record. */
typedef VEC(struct field) field_vec;

static inline void field_vec_fini(field_vec *fields)
{
	vec_fini(fields);
}

/* @fields may be NULL. */
static inline const struct field *field_named(const field_vec *fields, const char *name)
{
	for (size_t i = 0; fields && i < fields->len; i++)
		if (!strcmp(fields->at[i].name, name))
			return &fields->at[i];
	return NULL;
}

/* Finds what a script names among the types of the program, or of the kernel. */
struct type_finder {
	bool (*find_type)(void *context, struct type_name name, struct datatype *out);
	bool (*find_enumerator)(void *context, const char *name, s64 *value);
	void *context;
};

/* What a routine can read where it runs. */
struct probe_values {
	const field_vec *fields; /* or NULL */
	struct signature signature;
	const char *function; /* or NULL, if the probe is not at the start or the end of one */
	const struct prototype *prototype; /* of that function, or NULL */
	const struct arg *args; /* of its hook */
	const struct parameter *result; /* what `retval` is, or NULL */
	struct type_finder finder; /* may be zeroed */
	bool is_part; /* the routine only gives 0 for a call that codegen_part() has flagged */
};

struct codegen {
	const struct script *script;
	struct rules *rules; /* zeroed at first */
	struct form (*note_forms)[MAX_NOTES]; /* of each judging; empty for a plain number */
	allocation_vec nodes; /* of the expressions that have been bound */
	VEC(u32) routines; /* where each starts */
	u32 strings_len;
	u32 leaving, arriving; /* the routines of codegen_part() */
	u32 warned[16], warned_len; /* the offsets in the script that have had a warning */
};

void codegen_fini(struct codegen *codegen);
/*
 * Adds the routine of a hook and gives its index, or 0 if there is nothing to run. @predicate
 * and @statements may be NULL. Errors are reported, and give -EINVAL.
 */
int codegen_hook(struct codegen *codegen, const struct expr *predicate,
		 const struct expr *statements, const struct probe_values *values, u32 *routine);
/* The same for the routine that gives a request's key. */
int codegen_key(struct codegen *codegen, const struct expr *key, const struct probe_values *values,
		u32 *routine);
/*
 * Gives two actions that flag the calls which come to a function's split-off part from its head
 * (see probe/part.c): @leaving runs on the head's jump, and @arriving at the start of the part, for
 * every call.
 */
int codegen_part(struct codegen *codegen, struct text_range span, u32 *leaving, u32 *arriving);
/* Adds the rule of the script's next window. */
void codegen_window(struct codegen *codegen);
/* Gives the index of what window @index computes, if it opens at a probe that has @values. */
int codegen_judging(struct codegen *codegen, u32 index, const struct probe_values *values,
		    u32 *judging);
/* After the last window, shares the unused window rules among the calls of requests. */
void codegen_calls(struct codegen *codegen);
