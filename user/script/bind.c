// SPDX-License-Identifier: GPL-2.0-only
/* Builds an expression again for one probe, now that the types of its values are known. */
#include <stdio.h>

#include "base/diag.h"
#include "base/suggest.h"
#include "script/emitter.h"
#include "script/operand.h"

#define NO_TYPES_HINT "build it with -g, or install its debug symbols"

static struct operand bind_operand(struct binder *binder, const struct expr *expr);

static struct expr *bind_number(struct binder *binder, const struct expr *expr)
{
	struct operand operand = bind_operand(binder, expr);

	return expr_integer(&binder->parser, operand_number(binder, &operand));
}

static struct operand failed(struct binder *binder)
{
	return plain_operand(&binder->parser.placeholder);
}

static void report_missing(struct binder *binder, const struct expr *expr)
{
	const struct probe_values *values = binder->values;
	size_t count = values->prototype ? values->prototype->len :
		       values->fields	 ? values->fields->len :
					   0;
	struct suggestions near = { expr->text };
	char names[512] = " none";

	for (size_t i = 0, len = 0; i < count; i++) {
		const char *name = values->prototype ? values->prototype->parameters[i].name :
						       values->fields->at[i].name;

		if (name && len < sizeof(names))
			len += snprintf(names + len, sizeof(names) - len, " %s", name);
		if (name)
			suggestions_add(&near, name);
	}
	if (binder->parser.err)
		return;
	if (!values->function)
		binder_fail(binder, expr->span, "the tracepoint has no field '%s'; it has:%s",
			    expr->text, names);
	else if (values->prototype)
		binder_fail(binder, expr->span, "%s has no parameter '%s'; it has:%s",
			    values->function, expr->text, names);
	else
		binder_fail(
			binder, expr->span,
			"the parameters of %s are not known: use arg0 to arg5, or " NO_TYPES_HINT,
			values->function);
	suggestions_report(&near);
}

static struct operand bind_field(struct binder *binder, const struct expr *expr)
{
	const struct prototype *prototype = binder->values->prototype;
	struct expr field = *expr;

	for (u32 i = 0; prototype && i < prototype->len; i++)
		if (!strcmp(prototype->parameters[i].name ?: "", expr->text))
			return operand_of_parameter(binder, &prototype->parameters[i], expr->span);
	if (!field_named(binder->values->fields, expr->text))
		report_missing(binder, expr);
	field.uses = USES_FIELD;
	return plain_operand(expr_new(&binder->parser, field));
}

static bool find_type(const struct binder *binder, struct type_name name, struct datatype *out)
{
	const struct type_finder *finder = &binder->values->finder;

	return finder->find_type && finder->find_type(finder->context, name, out);
}

static const struct parameter *parameter_in(const struct probe_values *values,
					    const struct expr *reg)
{
	if (reg->op == OP_RETVAL)
		return values->result;
	for (u32 i = 0; values->prototype && i < values->prototype->len; i++) {
		const struct parameter *parameter = &values->prototype->parameters[i];

		if (parameter->pieces_len &&
		    piece_arg(parameter->pieces, 0, values->args) == reg->value)
			return parameter;
	}
	return NULL;
}

/* Binds what precedes `->` or `[]`. Only there do argN and a tracepoint's fields have types. */
static struct operand bind_typed(struct binder *binder, const struct expr *expr)
{
	const struct parameter *parameter =
		expr->kind == EXPR_REGISTER ? parameter_in(binder->values, expr) : NULL;
	struct operand operand = parameter ? operand_of_parameter(binder, parameter, expr->span) :
					     bind_operand(binder, expr);
	const struct field *field =
		expr->kind == EXPR_FIELD ? field_named(binder->values->fields, expr->text) : NULL;

	if (field && *field->pointee &&
	    find_type(binder, (struct type_name){ field->pointee, KEYWORD_STRUCT },
		      &operand.type)) {
		operand.place = IS_VALUE;
		operand.indirections = 1;
	}
	return operand;
}

static struct operand bind_member(struct binder *binder, const struct expr *expr)
{
	struct operand operand = bind_typed(binder, expr->left);

	if (operand.place != IS_PLAIN)
		return operand_member(binder, operand, expr->text, expr->text_span);
	binder_fail(binder, operand.span,
		    "the type of %.*s is not known: cast it, as in ((struct NAME *)%.*s)->%s; "
		    "a program has types if you " NO_TYPES_HINT,
		    OPERAND_TEXT(binder, &operand), OPERAND_TEXT(binder, &operand), expr->text);
	return operand;
}

static struct operand bind_index(struct binder *binder, const struct expr *expr)
{
	struct operand operand = bind_typed(binder, expr->left);
	struct expr *index = bind_number(binder, expr->right);

	operand.span = expr->span;
	operand.span.len += binder->parser.script->text[span_end(expr->span)] == ']';
	if (operand.place != IS_PLAIN)
		return operand_element(binder, &operand, index);
	if (!operand.expr->type.indirections)
		binder_fail(binder, expr->left->span,
			    "cast this to a pointer first, as in ((u32 *)arg0)[1]");
	return plain_operand(expr_index(&binder->parser, operand.expr, index));
}

static struct operand bind_cast(struct binder *binder, const struct expr *expr)
{
	struct operand cast = { IS_VALUE, expr->span, bind_number(binder, expr->left),
				.indirections = expr->type.indirections };
	struct parser *parser = &binder->parser;

	if (!expr->text)
		return plain_operand(expr_cast(parser, expr->type, cast.expr));
	if (!find_type(binder, (struct type_name){ expr->text, expr->keyword }, &cast.type))
		binder_fail(binder, expr->text_span,
			    "there is no type '%s' here; a program has types if you " NO_TYPES_HINT,
			    expr->text);
	if (!cast.indirections && !datatype_is_scalar(&cast.type))
		binder_fail(binder, expr->text_span,
			    "a number cannot be cast to this: write (%s *)", expr->text);
	cast.expr = expr_cast(parser,
			      cast.indirections ? (struct type){ .size = 8 } :
						  (struct type){ .size = cast.type.size,
								 .is_signed = cast.type.is_signed },
			      cast.expr);
	return cast;
}

/* Finds the enumerator @name: first in @beside, the type that it is compared with. */
static struct operand bind_name(struct binder *binder, const struct expr *name,
				const struct datatype *beside)
{
	const struct type_finder *finder = &binder->values->finder;
	struct suggestions near = { name->text };
	struct enumerator known;

	for (struct type_cursor cursor = { 0 };
	     datatype_next_enumerator(beside, &cursor, &known);) {
		if (!strcmp(known.name, name_last_part(name->text)))
			return plain_operand(expr_number(&binder->parser, name->span, known.value));
		suggestions_add(&near, known.name);
	}
	if (finder->find_enumerator &&
	    finder->find_enumerator(finder->context, name->text, &known.value))
		return plain_operand(expr_number(&binder->parser, name->span, known.value));
	if (binder->parser.err)
		return failed(binder);
	binder_fail(binder, name->span, "unknown value '%s': no enum of the program has it",
		    name->text);
	if (!suggestions_report(&near))
		diag_hint("a parameter is written args.%s, and the value of a macro as a number",
			  name->text);
	return failed(binder);
}

static struct operand bind_beside(struct binder *binder, const struct expr *expr,
				  const struct operand *other)
{
	return expr->kind == EXPR_NAME ? bind_name(binder, expr, &other->type) :
					 bind_operand(binder, expr);
}

static struct expr *value_beside(struct binder *binder, const struct operand *operand,
				 const struct operand *other)
{
	bool meets_literal = other->place == IS_PLAIN && other->expr->kind == EXPR_STRING;

	return (meets_literal ? operand_string(binder, operand, true) : NULL) ?:
		       operand_number(binder, operand);
}

static bool is_address(const struct operand *operand)
{
	return operand_is_pointer(operand) || operand->type.kind == TYPE_ARRAY;
}

static struct operand move_pointer(struct binder *binder, const struct expr *expr,
				   const struct operand *pointer, const struct operand *offset)
{
	struct expr *index = expr_integer(&binder->parser, operand_number(binder, offset));

	if (is_address(offset) || index->type.indirections)
		binder_fail(binder, expr->span, "cast the pointers to u64 first");
	if (expr->op == OP_SUB)
		index = expr_unary(&binder->parser, index->span, OP_NEG, index);

	struct operand element = operand_element(binder, pointer, index);

	element.span = expr->span;
	return operand_address(binder, &element);
}

/* As in C, -1 equals an unsigned int of all ones. */
static struct expr *narrow_beside(struct binder *binder, struct expr *value,
				  const struct operand *other)
{
	if (other->type.size != 4 || other->indirections || other->bit_size ||
	    value->kind != EXPR_NUMBER || value->value < INT32_MIN || value->value > UINT32_MAX)
		return value;
	return expr_number(&binder->parser, value->span,
			   other->type.is_signed ? (s64)(s32)value->value : (u32)value->value);
}

static struct operand bind_binary(struct binder *binder, const struct expr *expr)
{
	struct operand left = failed(binder), right = left;

	if (expr->left->kind != EXPR_NAME)
		left = bind_operand(binder, expr->left);
	right = bind_beside(binder, expr->right, &left);
	if (expr->left->kind == EXPR_NAME)
		left = bind_name(binder, expr->left, &right.type);
	if ((expr->op == OP_ADD || expr->op == OP_SUB) && is_address(&left))
		return move_pointer(binder, expr, &left, &right);
	if (expr->op == OP_ADD && is_address(&right))
		return move_pointer(binder, expr, &right, &left);

	struct expr *first = value_beside(binder, &left, &right);
	struct expr *second = value_beside(binder, &right, &left);

	if (expr->op == OP_EQ || expr->op == OP_NE) {
		first = narrow_beside(binder, first, &right);
		second = narrow_beside(binder, second, &left);
	}
	return plain_operand(expr_binary(&binder->parser, expr->op, first, second));
}

static struct expr *bind_str(struct binder *binder, const struct expr *expr)
{
	struct operand operand = bind_operand(binder, expr->left);
	struct parser *parser = &binder->parser;
	struct expr *string =
		operand_string(binder, &operand, true) ?:
			expr_string(parser, operand_number(binder, &operand), NULL, false);

	if (!expr->right || parser->err)
		return string;

	struct expr *length = bind_number(binder, expr->right);

	if (string->right)
		length = expr_choice(parser, expr_binary(parser, OP_LT, length, string->right),
				     length, string->right);
	return expr_string(parser, string->left, length, string->value);
}

/* For the kinds whose operands and result are plain numbers. */
static struct expr *bind_plain(struct binder *binder, const struct expr *expr)
{
	struct parser *parser = &binder->parser;
	struct expr *condition = expr->condition ? bind_number(binder, expr->condition) : NULL;
	struct expr *left = bind_number(binder, expr->left);

	if (condition)
		return expr_choice(parser, condition, left, bind_number(binder, expr->right));
	if (expr->kind == EXPR_UNARY)
		return expr_unary(parser, expr->span, expr->op, left);
	return expr_new(parser, (struct expr){ .kind = EXPR_STORE,
					       .op = expr->op,
					       .span = expr->span,
					       .value = expr->value,
					       .left = left });
}

static struct operand bind_operand(struct binder *binder, const struct expr *expr)
{
	struct operand inner;

	if (binder->parser.err)
		return failed(binder);
	if (!(expr->uses & USES_TYPES))
		return plain_operand((struct expr *)expr);
	switch (expr->kind) {
	case EXPR_FIELD:
		return bind_field(binder, expr);
	case EXPR_NAME:
		return bind_name(binder, expr, &(struct datatype){ 0 });
	case EXPR_MEMBER:
		return bind_member(binder, expr);
	case EXPR_INDEX:
		return bind_index(binder, expr);
	case EXPR_CAST:
		return bind_cast(binder, expr);
	case EXPR_BINARY:
		return bind_binary(binder, expr);
	case EXPR_STR:
		return plain_operand(bind_str(binder, expr));
	case EXPR_ADDRESS:
		inner = bind_operand(binder, expr->left);
		return operand_address(binder, &inner);
	case EXPR_LOAD:
		inner = bind_operand(binder, expr->left);
		inner.span = expr->span;
		if (inner.place != IS_PLAIN &&
		    (inner.indirections || inner.type.kind != TYPE_INTEGER))
			return operand_element(binder, &inner, NULL);
		return plain_operand(
			expr_load(&binder->parser, expr->span, operand_number(binder, &inner)));
	default:
		return plain_operand(bind_plain(binder, expr));
	}
}

static struct expr *bind_note(struct binder *binder, const struct expr *expr)
{
	struct operand operand = bind_operand(binder, expr);
	struct expr *value = operand_string(binder, &operand, false);
	bool is_float = !operand.indirections && operand.type.kind == TYPE_FLOAT;

	if (value || operand.place == IS_PLAIN)
		return value ?: operand.expr;

	struct expr copy = *(is_float ? operand_bits : operand_number)(binder, &operand);
	struct datatype *shown = parser_alloc(&binder->parser, sizeof(*shown));

	if (shown)
		*shown = operand.indirections || operand.type.kind >= TYPE_ARRAY ?
				 (struct datatype){ TYPE_POINTER, sizeof(u64) } :
				 operand.type;
	copy.shown = shown;
	return expr_new(&binder->parser, copy);
}

const struct expr *emitter_bind(struct emitter *emitter, const struct expr *expr, bool is_note)
{
	static const struct expr nothing = { .type = { .size = 8 } };
	struct codegen *codegen = emitter->codegen;
	struct binder binder = { { (struct script *)codegen->script, &codegen->nodes,
				   .err = emitter->err },
				 emitter->values };

	if (!expr || !(expr->uses & USES_TYPES))
		return expr;
	expr = is_note ? bind_note(&binder, expr) : bind_number(&binder, expr);
	emitter->err = binder.parser.err;
	return emitter->err ? &nothing : expr;
}
