// SPDX-License-Identifier: GPL-2.0-only
/* Makes the nodes of expressions: works out their types, and folds constants. */
#include "base/units.h"
#include "script/parser.h"

/* Later passes recurse over the tree. */
#define HEIGHT_MAX 256
/* Nodes may be shared, so this bounds their count with each use counted. */
#define WEIGHT_MAX (1 << 16)

static const struct type signed_type = { .size = 8, .is_signed = true };
static const struct type unsigned_type = { .size = 8 };

struct expr *expr_new(struct parser *parser, struct expr model)
{
	const struct expr *children[] = { model.condition, model.left, model.right };

	if (!model.type.size)
		model.type = signed_type;
	if (model.kind == EXPR_LOAD || model.kind == EXPR_STR)
		model.uses |= USES_MEMORY;
	for (size_t i = 0; i < ARRAY_SIZE(children); i++) {
		if (!children[i])
			continue;
		model.uses |= children[i]->uses;
		model.height = MAX(model.height, children[i]->height + 1);
		model.weight += children[i]->weight + 1;
		model.span = span_join(model.span, children[i]->span);
	}
	if (model.height > HEIGHT_MAX || model.weight > WEIGHT_MAX)
		parser_fail(parser, model.span, "this expression is too long");

	struct expr *expr = parser->err ? NULL : parser_alloc(parser, sizeof(*expr));

	if (!expr)
		return &parser->placeholder;
	*expr = model;
	return expr;
}

struct expr *expr_number(struct parser *parser, struct text_range span, s64 value)
{
	return expr_new(parser, (struct expr){ .kind = EXPR_NUMBER,
					       .span = span,
					       .value = value,
					       .is_boolean = value == 0 || value == 1 });
}

static bool is_string(const struct expr *expr)
{
	return expr->kind == EXPR_STRING || expr->kind == EXPR_COMM || expr->kind == EXPR_STR;
}

struct expr *expr_known(struct parser *parser, struct expr *expr)
{
	if (expr->kind == EXPR_NAME && !parser->in_query)
		parser_fail(parser, expr->span,
			    "unknown value '%.*s' (use arg0 to arg5, args.NAME, retval, duration, "
			    "pid, tid, cpu, comm, str(), $global or @per_thread)",
			    RANGE_TEXT(parser->script, expr->span));
	return expr;
}

struct expr *expr_integer(struct parser *parser, struct expr *expr)
{
	if (is_string(expr_known(parser, expr)))
		parser_fail(parser, expr->span,
			    "a string can only be compared with a \"literal\", by == or !=");
	return expr;
}

struct expr *expr_boolean(struct parser *parser, struct expr *expr)
{
	if (expr_integer(parser, expr)->is_boolean)
		return expr;
	if (expr->kind == EXPR_CHOICE)
		return expr_choice(parser, expr->condition, expr_boolean(parser, expr->left),
				   expr_boolean(parser, expr->right));
	return expr_binary(parser, OP_NE, expr, expr_number(parser, expr->span, 0));
}

struct expr *expr_unary(struct parser *parser, struct text_range span, enum op_code op,
			struct expr *of)
{
	struct expr model = { .kind = EXPR_UNARY, .op = op, .span = span, .left = of };

	if (op == OP_NOT)
		model.left = expr_boolean(parser, of);
	model.is_boolean = op == OP_NOT;
	model.is_time = op == OP_NEG && of->is_time;
	if (type_is_unsigned(expr_integer(parser, of)->type) && op != OP_NOT)
		model.type = unsigned_type;
	if (of->kind == EXPR_NUMBER && op != OP_NOT) {
		model.kind = EXPR_NUMBER;
		model.value = op == OP_NEG ? -(u64)of->value : ~(u64)of->value;
	}
	return expr_new(parser, model);
}

/* Folds the operators that are the same for either sign, which spell most sizes and masks. */
static bool fold(enum op_code op, u64 left, u64 right, s64 *out)
{
	switch (op) {
	case OP_ADD:
		*out = left + right;
		return true;
	case OP_SUB:
		*out = left - right;
		return true;
	case OP_MUL:
		*out = left * right;
		return true;
	case OP_OR:
		*out = left | right;
		return true;
	case OP_SHL:
		*out = left << (right & 63);
		return true;
	default:
		return false;
	}
}

/* For a string with a length. Compares a word at a time, as OP_STR_IS needs a NUL. */
static struct expr *match_counted(struct parser *parser, struct expr *string, struct expr *literal)
{
	u32 len = strlen(literal->text);
	struct expr *equal =
		expr_binary(parser, OP_EQ, string->right, expr_number(parser, literal->span, len));

	for (u32 at = 0; at < len; at += sizeof(u64)) {
		u32 size = MIN(len - at, sizeof(u64));
		u64 word = 0;

		memcpy(&word, literal->text + at, size);
		equal = expr_and(parser, equal,
				 expr_binary(parser, OP_EQ,
					     expr_bytes(parser, string->left, at, size, false),
					     expr_number(parser, literal->span, word)));
	}
	if (string->value)
		return equal;

	struct expr *has_room =
		expr_binary(parser, OP_GT, string->right, expr_number(parser, literal->span, len));
	struct expr *ended = expr_string(parser, string->left, NULL, false);

	return expr_or(parser,
		       expr_and(parser, has_room, expr_binary(parser, OP_EQ, ended, literal)),
		       equal);
}

static struct expr *match(struct parser *parser, enum op_code op, struct expr *string,
			  struct expr *literal)
{
	if (string->kind == EXPR_COMM && strlen(literal->text) > 15)
		parser_fail(parser, literal->span,
			    "the kernel cuts comm to 15 bytes: write \"%.15s\"", literal->text);
	if (expr_known(parser, string)->kind != EXPR_COMM && string->kind != EXPR_STR &&
	    string->kind != EXPR_FIELD)
		parser_fail(parser, string->span,
			    "this is a number: write str() around the address of a string");

	struct expr *equal = string->kind == EXPR_STR && string->right ?
				     match_counted(parser, string, literal) :
				     expr_new(parser, (struct expr){ .kind = EXPR_MATCH,
								     .span = string->span,
								     .is_boolean = true,
								     .left = string,
								     .right = literal });

	return op == OP_EQ ? equal : expr_unary(parser, equal->span, OP_NOT, equal);
}

static struct expr *pointee_size(struct parser *parser, const struct expr *pointer)
{
	return expr_number(parser, pointer->span,
			   pointer->type.indirections > 1 ? 8 : pointer->type.size);
}

static void require_unit(struct parser *parser, const struct expr *time, const struct expr *other)
{
	if (time->is_time && time->uses & USES_DURATION && other->kind == EXPR_NUMBER &&
	    other->value && !other->is_time)
		parser_fail(parser, other->span, "a duration needs a unit (" TIME_UNITS ")");
}

static struct expr *arithmetic(struct parser *parser, enum op_code op, struct expr *left,
			       struct expr *right)
{
	struct expr model = { .kind = EXPR_BINARY, .op = op, .span = left->span };

	model.left = expr_integer(parser, left);
	model.right = expr_integer(parser, right);
	model.is_boolean = op_compares(op);
	/* A quotient is no time: `duration / 1000` is the user's own change of unit. */
	model.is_time = op <= OP_MUL && (left->is_time || right->is_time);
	if (model.is_boolean || op == OP_ADD || op == OP_SUB) {
		require_unit(parser, left, right);
		require_unit(parser, right, left);
	}
	if (!model.is_boolean && expr_is_unsigned(&model))
		model.type = unsigned_type;
	if (right->kind != EXPR_NUMBER)
		return expr_new(parser, model);

	if ((op == OP_DIV || op == OP_MOD) && !right->value)
		parser_fail(parser, right->span, "division by zero");
	if ((op == OP_SHL || op == OP_SHR) && (u64)right->value > 63)
		parser_fail(parser, right->span, "a shift goes from 0 to 63");
	if (left->kind == EXPR_NUMBER && fold(op, left->value, right->value, &model.value))
		model.kind = EXPR_NUMBER;
	return expr_new(parser, model);
}

static struct expr *offset_pointer(struct parser *parser, enum op_code op, struct expr *pointer,
				   struct expr *offset)
{
	struct expr *size = pointee_size(parser, pointer);

	if (offset->type.indirections) {
		parser_fail(parser, offset->span, "cast the pointers to u64 first");
		return pointer;
	}
	if (size->value > 1)
		offset = arithmetic(parser, OP_MUL, offset, size);

	struct expr *sum = arithmetic(parser, op, pointer, offset);

	sum->type = pointer->type;
	return sum;
}

/* A word may be an enumerator only beside what the program has given a type. */
static void check_name(struct parser *parser, struct expr *expr, const struct expr *other)
{
	if (other->kind != EXPR_REGISTER &&
	    (other->kind == EXPR_STR || !(other->uses & USES_TYPES)))
		expr_known(parser, expr);
}

static struct expr *defer(struct parser *parser, enum op_code op, struct expr *left,
			  struct expr *right)
{
	check_name(parser, left, right);
	check_name(parser, right, left);
	return expr_new(parser, (struct expr){ .kind = EXPR_BINARY,
					       .op = op,
					       .span = left->span,
					       .is_boolean = op_compares(op) || op == OP_STR_IS,
					       .left = left,
					       .right = right });
}

struct expr *expr_binary(struct parser *parser, enum op_code op, struct expr *left,
			 struct expr *right)
{
	if ((left->uses | right->uses) & USES_TYPES)
		return defer(parser, op, left, right);
	if ((op == OP_EQ || op == OP_NE) && right->kind == EXPR_STRING)
		return match(parser, op, left, right);
	if ((op == OP_EQ || op == OP_NE) && left->kind == EXPR_STRING)
		return match(parser, op, right, left);
	if ((op == OP_ADD || op == OP_SUB) && left->type.indirections)
		return offset_pointer(parser, op, left, right);
	if (op == OP_ADD && right->type.indirections)
		return offset_pointer(parser, op, right, left);

	/* A constant belongs on the right, where it can be an immediate. */
	if (op_compares(op) && left->kind == EXPR_NUMBER) {
		static const u8 mirrored[] = { [OP_EQ] = OP_EQ, [OP_NE] = OP_NE, [OP_LT] = OP_GT,
					       [OP_LE] = OP_GE, [OP_GT] = OP_LT, [OP_GE] = OP_LE };

		return arithmetic(parser, mirrored[op], right, left);
	}
	return arithmetic(parser, op, left, right);
}

struct expr *expr_choice(struct parser *parser, struct expr *condition, struct expr *left,
			 struct expr *right)
{
	struct expr model = { .kind = EXPR_CHOICE, .span = condition->span };

	model.condition = expr_boolean(parser, condition);
	model.left = expr_integer(parser, left);
	model.right = expr_integer(parser, right);
	model.is_boolean = left->is_boolean && right->is_boolean;
	if (left->type.indirections)
		model.type = left->type;
	else if (type_is_unsigned(left->type) || type_is_unsigned(right->type))
		model.type = unsigned_type;
	return expr_new(parser, model);
}

struct expr *expr_and(struct parser *parser, struct expr *left, struct expr *right)
{
	return expr_choice(parser, left, expr_boolean(parser, right),
			   expr_number(parser, right->span, 0));
}

struct expr *expr_or(struct parser *parser, struct expr *left, struct expr *right)
{
	return expr_choice(parser, left, expr_number(parser, right->span, 1),
			   expr_boolean(parser, right));
}

struct expr *expr_load(struct parser *parser, struct text_range span, struct expr *address)
{
	struct expr model = { .kind = EXPR_LOAD, .span = span, .left = address };

	if (expr_integer(parser, address)->type.indirections) {
		model.type = address->type;
		model.type.indirections--;
	}
	return expr_new(parser, model);
}

struct expr *expr_index(struct parser *parser, struct expr *pointer, struct expr *index)
{
	if (!pointer->type.indirections || ((pointer->uses | index->uses) & USES_TYPES))
		return expr_new(parser, (struct expr){ .kind = EXPR_INDEX,
						       .span = pointer->span,
						       .uses = USES_TYPES | USES_MEMORY,
						       .left = expr_integer(parser, pointer),
						       .right = index });

	struct expr *address = expr_binary(parser, OP_ADD, pointer, index);

	return expr_load(parser, address->span, address);
}

struct expr *expr_cast(struct parser *parser, struct type type, struct expr *of)
{
	return expr_new(parser, (struct expr){ .kind = EXPR_CAST,
					       .span = of->span,
					       .type = type,
					       .left = expr_integer(parser, of) });
}

struct expr *expr_bytes(struct parser *parser, struct expr *address, u64 offset, u32 size,
			bool is_signed)
{
	if (address->type.indirections || !type_is_unsigned(address->type))
		address = expr_cast(parser, unsigned_type, address);
	if (offset)
		address = arithmetic(parser, OP_ADD, address,
				     expr_number(parser, address->span, offset));
	return expr_new(parser, (struct expr){ .kind = EXPR_LOAD,
					       .span = address->span,
					       .type = { .size = size, .is_signed = is_signed },
					       .left = address });
}

struct expr *expr_string(struct parser *parser, struct expr *address, struct expr *length,
			 bool is_counted)
{
	return expr_new(parser, (struct expr){ .kind = EXPR_STR,
					       .span = address->span,
					       .value = is_counted,
					       .left = address,
					       .right = length });
}

const struct expr *expr_find_use(const struct expr *expr, u32 uses)
{
	if (!expr || !(expr->uses & uses))
		return NULL;
	return expr_find_use(expr->condition, uses)	?:
		       expr_find_use(expr->left, uses)	?:
		       expr_find_use(expr->right, uses) ?:
							  expr;
}

const struct expr *window_find_use(const struct script_window *window, u32 uses)
{
	const struct expr *found = expr_find_use(window->keep, uses);

	for (u32 i = 0; !found && i < window->notes_len; i++)
		found = expr_find_use(window->notes[i].value, uses);
	return found;
}
