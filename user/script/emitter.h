/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the code generator share while one routine is made. The first error sticks. */
#pragma once

#include "script/codegen.h"

struct emitter {
	struct codegen *codegen;
	const struct probe_values *values;
	struct text_range span; /* of the whole routine */
	int depth, err;
	/* A bit for each value of the signature whose reading has been chosen, and that reading. */
	u32 fixed;
	u8 chosen[SIGNATURE_VALUES];
	bool may_lack_retval;
};

#define emitter_fail(emitter, span, ...) \
	((emitter)->err =                \
		 (emitter)->err ?: script_fail((emitter)->codegen->script, span, __VA_ARGS__))

/* How the operation above a value uses it. */
enum usage {
	AS_NUMBER,
	AS_ADDRESS, /* or within a cast or an unsigned operation, which settles a sign in doubt */
	AS_BITS,
};

/* What a number may hold. */
enum range {
	RANGE_SMALL, /* nothing negative, and nothing that needs an unsigned operation */
	RANGE_UNSIGNED,
	RANGE_SIGNED,
};

/* The index in a signature of an argument or of retval. */
static inline u32 value_index(const struct expr *value)
{
	return value->op == OP_RETVAL ? SIGNATURE_RESULT : value->value;
}

/*
 * bind.c: gives what @expr means at this probe, in nodes that need no types. Only a note may be a
 * string, or a number that is not whole.
 */
const struct expr *emitter_bind(struct emitter *emitter, const struct expr *expr, bool is_note);

/* readings.c */
u16 value_readings(const struct emitter *emitter, u32 index);
/* How the argument, result or field @value is read here. */
enum reading value_reading(const struct emitter *emitter, const struct expr *value,
			   enum usage usage);
/* How @expr, which is used as @usage, uses its left and right operands. */
enum usage operand_usage(const struct expr *expr, enum usage usage);
/* A bit for each value whose reading is not yet chosen, and may change @expr. */
u32 values_in_doubt(const struct emitter *emitter, const struct expr *expr, enum usage usage);
enum range expr_range(const struct emitter *emitter, const struct expr *expr, enum usage usage);
/* Whether @expr tests a value for equality with a constant that has 32 bits, of either sign. */
bool is_int_equality(const struct expr *expr);
/* Warns of each comparison in @expr that an unsigned type decides. */
void warn_of_unsigned(struct emitter *emitter, const struct expr *expr);
/* Warns that @expr has one value only, although it reads the values in @doubts. */
void warn_of_guess(struct emitter *emitter, const struct expr *expr, u32 doubts);
/* The field that @expr names, or NULL. */
const struct field *field_of(const struct emitter *emitter, const struct expr *expr);

/* emit.c: adds @op, which makes the stack @growth deeper, and returns its index. */
u32 emit(struct emitter *emitter, int growth, struct op op);
void emit_constant(struct emitter *emitter, s64 value);
/* Adds a jump. It counts as popping: the code after it pushes another value in that place. */
u32 emit_jump(struct emitter *emitter, enum op_code code);
/* Makes the jump at @index go to the next op. */
void emit_landing(struct emitter *emitter, u32 index);
void emit_expr(struct emitter *emitter, const struct expr *expr, enum usage usage);

/* routines.c: a routine is what is emitted between these two calls. */
u32 routine_begin(struct emitter *emitter, struct text_range span);
int routine_end(struct emitter *emitter, u32 start, u32 *routine);
/* Settles each value of @expr that is in doubt, with a warning. */
void choose_readings(struct emitter *emitter, const struct expr *expr, enum usage usage);

/* verdict.c: these take a boolean. The first gives 1 if it holds under any reading, else 0. */
void emit_possible(struct emitter *emitter, const struct expr *expr);
/* Gives 0, MATCH_CERTAIN or MATCH_AMBIGUOUS. */
void emit_verdict(struct emitter *emitter, const struct expr *expr);
