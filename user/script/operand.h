/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A part of an expression while it is bound: where its value is, and its type in the program. As in
 * the parser, the first error sticks.
 */
#pragma once

#include "script/codegen.h"
#include "script/parser.h"

enum operand_place {
	IS_PLAIN, /* `expr` is its value, and the program gives it no type */
	IS_VALUE, /* the same, with a type */
	IN_MEMORY, /* `expr` is an address */
	IN_PARAMETER,
};

struct operand {
	enum operand_place place;
	struct text_range span;
	struct expr *expr;
	const struct parameter *parameter;
	u64 bit_offset; /* from that address, or within that parameter */
	u32 bit_size; /* of a bit field */
	struct datatype type;
	u32 indirections; /* levels of pointer to `type`; the program may have no such type */
};

struct binder {
	struct parser parser;
	const struct probe_values *values;
};

#define binder_fail(binder, span, ...) parser_fail(&(binder)->parser, span, __VA_ARGS__)
/* The arguments for "%.*s". */
#define OPERAND_TEXT(binder, operand) RANGE_TEXT((binder)->parser.script, (operand)->span)

static inline struct operand plain_operand(struct expr *expr)
{
	return (struct operand){ IS_PLAIN, expr->span, expr };
}

static inline bool operand_is_pointer(const struct operand *operand)
{
	return operand->place != IS_PLAIN &&
	       (operand->indirections || operand->type.kind == TYPE_POINTER);
}

struct operand operand_of_parameter(struct binder *binder, const struct parameter *parameter,
				    struct text_range span);
/* Its value, if that is a whole number or a pointer. That of an array is its address. */
struct expr *operand_number(struct binder *binder, const struct operand *operand);
/* The same as bits, so that a number which is not whole can be shown. */
struct expr *operand_bits(struct binder *binder, const struct operand *operand);
/* An EXPR_STR if it is text, else NULL. With @is_asked, any pointer or array of bytes is text. */
struct expr *operand_string(struct binder *binder, const struct operand *operand, bool is_asked);
/* The element @index, which may be NULL, of a pointer, an array or a container. */
struct operand operand_element(struct binder *binder, const struct operand *operand,
			       struct expr *index);
/* Follows pointers by itself, as `.` and `->` mean the same. */
struct operand operand_member(struct binder *binder, struct operand operand, const char *name,
			      struct text_range name_span);
struct operand operand_address(struct binder *binder, const struct operand *operand);
