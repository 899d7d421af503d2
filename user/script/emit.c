// SPDX-License-Identifier: GPL-2.0-only
/* Lowers expressions for the stack machine in bpf/rules.h, under one reading of each value. */
#include <stdio.h>

#include "script/emitter.h"

u32 emit(struct emitter *emitter, int growth, struct op op)
{
	struct rules *rules = emitter->codegen->rules;

	emitter->depth += growth;
	if (emitter->depth > MAX_STACK)
		emitter_fail(emitter, emitter->span, "this expression is nested too deeply");
	if (rules->ops_len == MAX_OPS)
		emitter_fail(emitter, emitter->span, "the script needs more than %d operations",
			     MAX_OPS);
	if (emitter->err)
		return 0;
	rules->ops[rules->ops_len] = op;
	return rules->ops_len++;
}

static void emit_immediate(struct emitter *emitter, enum op_code code, s64 value, bool is_signed)
{
	emit(emitter, 0,
	     (struct op){ .code = code, .is_signed = is_signed, .immediate = 1, .imm = value });
}

void emit_constant(struct emitter *emitter, s64 value)
{
	emit(emitter, 1, (struct op){ .code = OP_CONST, .imm = value });
}

u32 emit_jump(struct emitter *emitter, enum op_code code)
{
	return emit(emitter, -1, (struct op){ .code = code });
}

void emit_landing(struct emitter *emitter, u32 index)
{
	struct rules *rules = emitter->codegen->rules;

	if (!emitter->err)
		rules->ops[index].index = rules->ops_len;
}

static struct op register_op(const struct expr *value, u32 size, bool is_signed)
{
	return (struct op){ value->op, size, is_signed, .index = value->value };
}

/* Reads @value as an int if it lies from @least to 0xffffffff, and else whole. */
static void emit_int_or_long(struct emitter *emitter, const struct expr *value, u32 least)
{
	emit(emitter, 1, register_op(value, 8, true));
	emit_immediate(emitter, OP_SUB, least, false);
	emit_immediate(emitter, OP_LT, (1LL << 32) - least, false);

	u32 is_wide = emit_jump(emitter, OP_JUMP_IF_ZERO);

	emit(emitter, 1, register_op(value, 4, true));

	u32 done = emit_jump(emitter, OP_JUMP);

	emit_landing(emitter, is_wide);
	emit(emitter, 1, register_op(value, 8, true));
	emit_landing(emitter, done);
}

static void emit_register(struct emitter *emitter, const struct expr *value, enum usage usage)
{
	enum reading reading = value_reading(emitter, value, usage);

	if (reading == READ_INT_OR_LONG)
		emit_int_or_long(emitter, value, 0x80000000);
	else if (reading == READ_LIKELIEST)
		emit_int_or_long(emitter, value, 0xf0000000);
	else
		emit(emitter, 1,
		     register_op(value, reading_size(reading), reading_is_signed(reading)));
}

static void emit_field(struct emitter *emitter, const struct expr *expr)
{
	const struct field *field = field_of(emitter, expr);

	if (field->kind == FIELD_INTEGER) {
		emit(emitter, 1,
		     (struct op){ OP_FIELD, field->size, field->is_signed,
				  .index = field->offset });
		return;
	}
	emit(emitter, 1, (struct op){ .code = OP_RECORD });
	if (field->kind == FIELD_ARRAY)
		return emit_immediate(emitter, OP_ADD, field->offset, false);
	emit(emitter, 1, (struct op){ .code = OP_FIELD, .size = 2, .index = field->offset });
	emit(emitter, -1, (struct op){ .code = OP_ADD });
	if (field->kind == FIELD_RELATIVE)
		emit_immediate(emitter, OP_ADD, field->offset + field->size, false);
}

static u32 intern_string(struct emitter *emitter, const struct expr *literal)
{
	struct codegen *codegen = emitter->codegen;

	for (u32 i = 0; i < codegen->strings_len; i++)
		if (!strcmp(codegen->rules->strings[i], literal->text))
			return i;
	if (codegen->strings_len == MAX_STRINGS) {
		emitter_fail(emitter, literal->span, "a script has %d strings at most",
			     MAX_STRINGS);
		return 0;
	}
	snprintf(codegen->rules->strings[codegen->strings_len], MAX_STRING, "%s", literal->text);
	return codegen->strings_len++;
}

static void emit_match(struct emitter *emitter, const struct expr *expr)
{
	const struct expr *string = expr->left;
	u32 index = intern_string(emitter, expr->right);

	if (string->kind == EXPR_COMM) {
		emit(emitter, 1, (struct op){ .code = OP_COMM_IS, .index = index });
		return;
	}
	if (string->kind == EXPR_FIELD && !field_of(emitter, string)->is_text)
		emitter_fail(emitter, string->span, "this field is not a string");
	emit_expr(emitter, string, AS_ADDRESS);
	emit(emitter, 0, (struct op){ .code = OP_STR_IS, .index = index });
}

/* Whether the binary operation @expr is signed. Both its operands are used as @usage. */
static bool is_signed_operation(const struct emitter *emitter, const struct expr *expr,
				enum usage usage)
{
	enum range left = expr_range(emitter, expr->left, usage);
	enum range right = expr->op == OP_SHR ? left : expr_range(emitter, expr->right, usage);

	return !expr_is_unsigned(expr) && MAX(left, right) != RANGE_UNSIGNED;
}

/*
 * Where a comparison orders an unsigned 64-bit value and a signed one, neither kind of operation is
 * right: the former is the greater if its top bit is set. Adds that test, and returns its jump to
 * the end, or 0. A negative constant asks for a sign, as in `retval > -4096`.
 */
static u32 emit_top_bit_test(struct emitter *emitter, const struct expr *expr)
{
	bool is_left = expr_range(emitter, expr->left, AS_NUMBER) == RANGE_UNSIGNED;

	if (expr->right->kind == EXPR_NUMBER ||
	    (!is_left && expr_range(emitter, expr->right, AS_NUMBER) != RANGE_UNSIGNED))
		return 0;
	emit_expr(emitter, is_left ? expr->left : expr->right, AS_NUMBER);
	emit_immediate(emitter, OP_LT, 0, true);

	u32 is_clear = emit_jump(emitter, OP_JUMP_IF_ZERO);

	emit_constant(emitter, is_left == (expr->op >= OP_GT));

	u32 done = emit_jump(emitter, OP_JUMP);

	emit_landing(emitter, is_clear);
	return done;
}

static void emit_binary(struct emitter *emitter, const struct expr *expr, enum usage usage)
{
	bool is_signed = is_signed_operation(emitter, expr, usage);
	u32 decided = is_signed && expr->op >= OP_LT ? emit_top_bit_test(emitter, expr) : 0;
	s64 constant = expr->right->value;

	/* As in C, -1 equals an unsigned int of all ones, and 0xffffffff equals the int -1. */
	if (is_int_equality(expr)) {
		enum reading reading = value_reading(emitter, expr->left, usage);

		if (reading == READ_S32 || reading == READ_U32)
			constant = reading == READ_S32 ? (s64)(s32)constant : (s64)(u32)constant;
		else if (reading >= READ_INT_OR_LONG && constant >= 0)
			usage = AS_BITS;
	}
	emit_expr(emitter, expr->left, usage);
	if (expr->right->kind == EXPR_NUMBER)
		return emit_immediate(emitter, expr->op, constant, is_signed);
	emit_expr(emitter, expr->right, usage);
	emit(emitter, -1, (struct op){ .code = expr->op, .is_signed = is_signed });
	if (decided)
		emit_landing(emitter, decided);
}

static void emit_choice(struct emitter *emitter, const struct expr *expr, enum usage usage)
{
	emit_expr(emitter, expr->condition, AS_NUMBER);

	u32 otherwise = emit_jump(emitter, OP_JUMP_IF_ZERO);

	emit_expr(emitter, expr->left, usage);

	u32 done = emit_jump(emitter, OP_JUMP);

	emit_landing(emitter, otherwise);
	emit_expr(emitter, expr->right, usage);
	emit_landing(emitter, done);
}

static struct op typed_op(enum op_code code, struct type type)
{
	if (type.indirections)
		return (struct op){ .code = code, .size = 8 };
	return (struct op){ .code = code, .size = type.size, .is_signed = type.is_signed };
}

/* A cast of a register takes the place of its type. */
static void emit_cast(struct emitter *emitter, const struct expr *expr)
{
	struct op cast = typed_op(OP_CAST, expr->type);

	if (expr->left->kind == EXPR_REGISTER) {
		cast.code = expr->left->op;
		cast.index = expr->left->value;
		emit(emitter, 1, cast);
		return;
	}
	emit_expr(emitter, expr->left, AS_ADDRESS);
	if (cast.size < 8)
		emit(emitter, 0, cast);
}

void emit_expr(struct emitter *emitter, const struct expr *expr, enum usage usage)
{
	struct op op = { .code = expr->op, .index = expr->value };
	enum usage inner = operand_usage(expr, usage);

	if (emitter->err)
		return;
	switch (expr->kind) {
	case EXPR_NUMBER:
	case EXPR_STRING: /* these two come here only from a note, which needs no value */
	case EXPR_COMM:
		return emit_constant(emitter, expr->value);
	case EXPR_REGISTER:
		return emit_register(emitter, expr, usage);
	case EXPR_VALUE:
		emit(emitter, 1, op);
		break;
	case EXPR_FIELD:
		return emit_field(emitter, expr);
	case EXPR_STR:
		return emit_expr(emitter, expr->left, inner);
	case EXPR_LOAD:
		emit_expr(emitter, expr->left, inner);
		emit(emitter, 0, typed_op(OP_LOAD, expr->type));
		break;
	case EXPR_CAST:
		return emit_cast(emitter, expr);
	case EXPR_UNARY:
	case EXPR_STORE:
		emit_expr(emitter, expr->left, inner);
		emit(emitter, 0, op);
		break;
	case EXPR_BINARY:
		return emit_binary(emitter, expr, inner);
	case EXPR_MATCH:
		return emit_match(emitter, expr);
	case EXPR_CHOICE:
		return emit_choice(emitter, expr, inner);
	default: /* binding leaves none of the others */
		break;
	}
}
