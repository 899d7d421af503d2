/* SPDX-License-Identifier: GPL-2.0-only */
/* Lowers a checked script to the rules that the BPF programs interpret. */
#pragma once

#include "script/signature.h"
#include "script/tree.h"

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
	bool is_text; /* an array of char, or a pointer to one */
};

/* The fields of a tracepoint's record. */
typedef VEC(struct field) field_vec;

static inline void field_vec_fini(field_vec *fields)
{
	vec_fini(fields);
}

/* What a routine can read where it runs. */
struct probe_values {
	const field_vec *fields; /* or NULL */
	struct signature signature;
	bool is_part; /* the routine gives 0, and does nothing, for a hit that codegen_part() marks
		       */
};

struct codegen {
	const struct script *script;
	struct rules *rules; /* zeroed at first */
	u32 strings_len;
	u32 leaving, arriving; /* the routines of codegen_part() */
	u32 warned[16], warned_len; /* where in the script */
};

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
 * Gives two actions that mark the calls which come to a function's split-off part from its head:
 * @leaving runs on the head's jump, and @arriving at the start of the part, for every call.
 */
int codegen_part(struct codegen *codegen, struct text_range span, u32 *leaving, u32 *arriving);
/* Adds the rule of the script's next window. @values are those of all its probes. */
int codegen_window(struct codegen *codegen, const struct probe_values *values);
/* Once all those are there, shares the rules that are left among the calls of requests. */
void codegen_calls(struct codegen *codegen);
