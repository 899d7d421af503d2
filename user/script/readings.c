// SPDX-License-Identifier: GPL-2.0-only
/* Works out how each argument, result and field is read where an expression uses it. */
#include "script/emitter.h"
#include "script/parser.h"

#define UNSIGNED_READINGS (1 << READ_U8 | 1 << READ_U16 | 1 << READ_U32 | 1 << READ_U64)

const struct field *field_of(const struct emitter *emitter, const struct expr *expr)
{
	return field_named(emitter->values->fields, expr->text);
}

u16 value_readings(const struct emitter *emitter, u32 index)
{
	return emitter->values->signature.values[index].readings ?: ANY_READING;
}

static bool has_several(u16 readings)
{
	return readings & (readings - 1);
}

/* A type that was only inferred gives way to a use that needs the register as it is. */
static bool is_raw(const struct emitter *emitter, u32 index, enum usage usage)
{
	if (usage == AS_NUMBER || emitter->values->signature.values[index].is_declared)
		return false;
	return usage == AS_BITS || has_several(value_readings(emitter, index));
}

enum reading value_reading(const struct emitter *emitter, const struct expr *value,
			   enum usage usage)
{
	if (value->kind == EXPR_FIELD) {
		const struct field *field = field_of(emitter, value);
		struct value_type type = field && field->kind == FIELD_INTEGER ?
						 declared_type(field->size, field->is_signed) :
						 (struct value_type){ 0 };

		return type.readings ? __builtin_ctz(type.readings) : READ_S64;
	}

	u32 index = value_index(value);
	enum reading reading = emitter->fixed >> index & 1 ?
				       emitter->chosen[index] :
				       __builtin_ctz(value_readings(emitter, index));

	if (is_raw(emitter, index, usage))
		return READ_S64;
	return usage == AS_BITS && reading < READ_S64 ? reading | READ_U8 : reading;
}

enum usage operand_usage(const struct expr *expr, enum usage usage)
{
	enum usage inherited = MIN(usage, AS_ADDRESS);

	switch (expr->kind) {
	case EXPR_BINARY:
		if (expr->op >= OP_AND && expr->op <= OP_SHR)
			return AS_BITS;
		if (expr_is_unsigned(expr))
			return AS_ADDRESS;
		return op_compares(expr->op) ? AS_NUMBER : inherited;
	case EXPR_UNARY:
		if (expr->op == OP_NEG)
			return inherited;
		return expr->op == OP_INVERT ? AS_BITS : AS_NUMBER;
	case EXPR_CHOICE:
	case EXPR_STORE:
		return usage;
	default:
		return AS_ADDRESS;
	}
}

static bool is_equality(const struct expr *expr)
{
	return expr->kind == EXPR_BINARY && (expr->op == OP_EQ || expr->op == OP_NE) &&
	       (expr->left->kind == EXPR_REGISTER || expr->left->kind == EXPR_FIELD) &&
	       expr->right->kind == EXPR_NUMBER;
}

bool is_int_equality(const struct expr *expr)
{
	return is_equality(expr) && expr->right->value >= INT32_MIN &&
	       expr->right->value <= UINT32_MAX;
}

/* Whether all readings of its value give the equality @expr the same answer. */
static bool readings_agree(const struct emitter *emitter, const struct expr *expr)
{
	u16 readings = value_readings(emitter, value_index(expr->left));
	u16 whole = readings_of_size(8) | (expr->right->value >= 0) << READ_INT_OR_LONG;

	return !(readings & ~whole) || (is_int_equality(expr) && readings == readings_of_size(4));
}

u32 values_in_doubt(const struct emitter *emitter, const struct expr *expr, enum usage usage)
{
	if (!expr || !(expr->uses & (USES_ARGS | USES_RETVAL)) ||
	    (expr->kind == EXPR_CAST && expr->left->kind == EXPR_REGISTER) ||
	    (is_equality(expr) && readings_agree(emitter, expr)))
		return 0;
	/* A variable takes the same 64 bits, whatever their sign. */
	if (expr->kind == EXPR_STORE && expr->left->kind == EXPR_REGISTER &&
	    value_readings(emitter, value_index(expr->left)) == readings_of_size(8))
		return 0;
	if (expr->kind == EXPR_STR)
		return values_in_doubt(emitter, expr->left, AS_ADDRESS);
	if (expr->kind == EXPR_REGISTER) {
		u32 index = value_index(expr);

		if (is_raw(emitter, index, usage) || !has_several(value_readings(emitter, index)))
			return 0;
		return 1U << index & ~emitter->fixed;
	}
	usage = operand_usage(expr, usage);
	return values_in_doubt(emitter, expr->condition, AS_NUMBER) |
	       values_in_doubt(emitter, expr->left, usage) |
	       values_in_doubt(emitter, expr->right, usage);
}

/* A difference is signed, so that `arg0 - 10 < 0` holds for a size of 3. */
static enum range binary_range(const struct emitter *emitter, const struct expr *expr,
			       enum usage usage)
{
	if (expr->op == OP_SUB)
		return RANGE_SIGNED;

	enum range left = expr_range(emitter, expr->left, usage);

	if (expr->op == OP_SHL || expr->op == OP_SHR)
		return left;

	enum range right = expr_range(emitter, expr->right, usage);

	return expr->op == OP_AND ? MIN(left, right) : MAX(left, right);
}

enum range expr_range(const struct emitter *emitter, const struct expr *expr, enum usage usage)
{
	enum reading reading;
	enum range left, right;

	if (expr->is_boolean)
		return RANGE_SMALL;
	if (type_is_unsigned(expr->type))
		return RANGE_UNSIGNED;
	switch (expr->kind) {
	case EXPR_NUMBER:
		return expr->value < 0 ? RANGE_SIGNED : RANGE_SMALL;
	case EXPR_REGISTER:
	case EXPR_FIELD:
		reading = value_reading(emitter, expr, usage);
		if (reading_is_signed(reading))
			return RANGE_SIGNED;
		return reading == READ_U64 ? RANGE_UNSIGNED : RANGE_SMALL;
	case EXPR_VALUE:
		return expr->op == OP_GLOBAL || expr->op == OP_LOCAL ? RANGE_SIGNED : RANGE_SMALL;
	case EXPR_BINARY:
		return binary_range(emitter, expr, operand_usage(expr, usage));
	case EXPR_CHOICE:
		left = expr_range(emitter, expr->left, usage);
		right = expr_range(emitter, expr->right, usage);
		return MAX(left, right);
	default:
		return expr->type.is_signed ? RANGE_SIGNED : RANGE_SMALL;
	}
}

/* One expression becomes a routine for each signature, and is warned of once. */
static bool is_first_warning(struct codegen *codegen, struct text_range span)
{
	for (u32 i = 0; i < codegen->warned_len; i++)
		if (codegen->warned[i] == span.start)
			return false;
	if (codegen->warned_len == ARRAY_SIZE(codegen->warned))
		return false;
	codegen->warned[codegen->warned_len++] = span.start;
	return true;
}

void warn_of_unsigned(struct emitter *emitter, const struct expr *expr)
{
	if (!expr)
		return;
	warn_of_unsigned(emitter, expr->condition);
	warn_of_unsigned(emitter, expr->left);
	warn_of_unsigned(emitter, expr->right);
	if (expr->kind != EXPR_BINARY || expr->op < OP_LT || expr_is_unsigned(expr) ||
	    expr->right->kind != EXPR_NUMBER ||
	    (expr->left->kind != EXPR_REGISTER && expr->left->kind != EXPR_FIELD))
		return;

	const struct script *script = emitter->codegen->script;
	const struct expr *value = expr->left;
	enum reading reading = value_reading(emitter, value, AS_NUMBER);
	u16 readings = value->kind == EXPR_FIELD ? 1 << reading :
						   value_readings(emitter, value_index(value));
	bool is_decided = expr->right->value < 0 ?
				  !(readings & 1 << READ_U64) :
				  !expr->right->value && (expr->op == OP_LT || expr->op == OP_GE);

	if (is_decided && !(readings & ~UNSIGNED_READINGS) &&
	    is_first_warning(emitter->codegen, expr->span))
		script_report(script, expr->span,
			      "warning: %.*s is unsigned here, so this is %s true; "
			      "(s%u)%.*s can be negative",
			      RANGE_TEXT(script, value->span),
			      expr->op < OP_GT ? "never" : "always", 8 * reading_size(reading),
			      RANGE_TEXT(script, value->span));
}

void warn_of_guess(struct emitter *emitter, const struct expr *expr, u32 doubts)
{
	const struct script *script = emitter->codegen->script;
	u32 index = __builtin_ctz(doubts);
	const struct expr *value =
		expr_find_use(expr, index == SIGNATURE_RESULT ? USES_RETVAL : 1U << index);

	if (is_first_warning(emitter->codegen, value->span))
		script_report(
			script, value->span,
			"warning: the type of %.*s is not known, and only one reading fits here: "
			"write (int), (long) or (u64) before it to choose",
			RANGE_TEXT(script, value->span));
}
