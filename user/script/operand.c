// SPDX-License-Identifier: GPL-2.0-only
/* Turns the members, elements and strings of typed values into loads and shifts. */
#include "script/operand.h"

#include <stdio.h>

#include "base/diag.h"
#include "base/suggest.h"
#include "output/short_name.h"
#include "types/containers.h"

#define LISTED_SIZE 400

static const struct type word_type = { .size = 8 };

static struct expr *with_constant(struct binder *binder, enum op_code op, struct expr *left,
				  s64 right)
{
	return expr_binary(&binder->parser, op, left,
			   expr_number(&binder->parser, left->span, right));
}

static struct expr *extract(struct binder *binder, struct expr *word, u32 shift, u32 bits,
			    bool is_signed)
{
	struct parser *parser = &binder->parser;

	if (!shift && bits >= 8 && !(bits & (bits - 1)))
		return expr_cast(parser, (struct type){ .size = bits / 8, .is_signed = is_signed },
				 word);
	word = with_constant(binder, OP_SHL, expr_cast(parser, word_type, word), 64 - shift - bits);
	word = expr_cast(parser, (struct type){ .size = 8, .is_signed = is_signed }, word);
	/* The result is signed, as C promotes a narrow bit field to int. */
	return expr_cast(parser, (struct type){ .size = 8, .is_signed = true },
			 with_constant(binder, OP_SHR, word, 64 - bits));
}

static struct expr *register_at(struct binder *binder, struct text_range span, enum reg reg)
{
	return expr_new(&binder->parser, (struct expr){ .kind = EXPR_VALUE,
							.op = OP_REGISTER,
							.span = span,
							.type = word_type,
							.uses = USES_OPENING,
							.value = reg });
}

/* The word that starts at the byte @offset of @piece. */
static struct expr *word_of(struct binder *binder, const struct operand *operand,
			    const struct value_piece *piece, u64 offset, u32 size)
{
	struct expr saved = { .kind = EXPR_REGISTER, .op = OP_ARG, .span = operand->span };
	struct parser *parser = &binder->parser;

	if (piece->place == PIECE_IS_CONSTANT)
		return expr_number(parser, operand->span, piece->value);
	if (operand->parameter == binder->values->result) {
		saved.op = OP_RETVAL;
		saved.uses = USES_RETVAL;
		return expr_new(parser, saved);
	}
	saved.value = piece_arg(piece, offset, binder->values->args);
	if (saved.value >= 0 && (piece->place != PIECE_ON_STACK || size <= 4)) {
		saved.uses = 1U << saved.value;
		return expr_new(parser, saved);
	}
	if (piece->place == PIECE_IN_REGISTER)
		return register_at(binder, operand->span, piece->value);
	return expr_bytes(parser, register_at(binder, operand->span, PT_SP), piece->value + offset,
			  size, false);
}

static void report_absent(struct binder *binder, const struct operand *operand)
{
	const struct parameter *parameter = operand->parameter;
	const char *reason = "the compiler has optimised it away, or has not said where it is";

	if (parameter == binder->values->result)
		reason = "only the first register of a result is saved";
	else if (parameter->is_in_vector)
		reason = "it is in a vector register, which BPF cannot read";
	binder_fail(binder, operand->span, "%.*s cannot be read in %s: %s",
		    OPERAND_TEXT(binder, operand), binder->values->function ?: "this function",
		    reason);
}

static struct expr *read_bits(struct binder *binder, const struct operand *operand, u64 bit_offset,
			      u32 bits, bool is_signed)
{
	u64 offset = (operand->bit_offset + bit_offset) / 8;
	u32 shift = (operand->bit_offset + bit_offset) % 8, size = (shift + bits + 7) / 8;
	struct parser *parser = &binder->parser;

	if (!bits || size > sizeof(u64))
		binder_fail(binder, operand->span, "%.*s does not fit in 64 bits",
			    OPERAND_TEXT(binder, operand));
	if (parser->err)
		return &parser->placeholder;
	if (operand->place != IN_PARAMETER) {
		struct expr *bytes = expr_bytes(parser, operand->expr, offset, size, is_signed);

		bytes->span = operand->span;
		return 8 * size == bits ? bytes : extract(binder, bytes, shift, bits, is_signed);
	}

	const struct value_piece *piece = parameter_piece_at(operand->parameter, offset, size);

	if (!piece || operand->parameter->is_unused) {
		report_absent(binder, operand);
		return &parser->placeholder;
	}
	offset -= piece->offset;
	return extract(binder, word_of(binder, operand, piece, offset, size),
		       shift + (piece->place == PIECE_ON_STACK ? 0 : 8 * offset), bits, is_signed);
}

static struct expr *read_leaf(struct binder *binder, const struct operand *operand,
			      const struct leaf *leaf)
{
	return read_bits(binder, operand, 8 * leaf->offset, 8 * leaf->type.size,
			 leaf->type.is_signed);
}

static struct operand at_address(const struct operand *pointer, struct expr *address,
				 struct datatype type, u32 indirections)
{
	return (struct operand){ IN_MEMORY, pointer->span, address, .type = type,
				 .indirections = indirections };
}

static struct operand past_reference(struct binder *binder, struct operand operand)
{
	if (operand.indirections || !operand.type.is_reference)
		return operand;
	return at_address(&operand, operand_number(binder, &operand),
			  datatype_target(&operand.type), 0);
}

struct operand operand_of_parameter(struct binder *binder, const struct parameter *parameter,
				    struct text_range span)
{
	struct operand operand = { IN_PARAMETER, span, .parameter = parameter,
				   .type = parameter->type };

	if (parameter->is_indirect)
		return at_address(
			&operand,
			read_bits(binder, &operand, 0, 8 * (parameter->pieces->size ?: 8), false),
			parameter->type, 0);
	return past_reference(binder, operand);
}

struct operand operand_address(struct binder *binder, const struct operand *operand)
{
	struct operand pointer = { IS_VALUE, operand->span, &binder->parser.placeholder,
				   .type = operand->type,
				   .indirections = operand->indirections + 1 };
	u64 offset = operand->bit_offset / 8;
	const struct value_piece *piece =
		operand->place == IN_PARAMETER ? parameter_piece_at(operand->parameter, offset, 1) :
						 NULL;

	if (operand->place == IN_MEMORY && !operand->bit_size)
		pointer.expr =
			with_constant(binder, OP_ADD,
				      expr_cast(&binder->parser, word_type, operand->expr), offset);
	else if (piece && piece->place == PIECE_ON_STACK)
		pointer.expr =
			with_constant(binder, OP_ADD, register_at(binder, operand->span, PT_SP),
				      piece->value + offset - piece->offset);
	else
		binder_fail(binder, operand->span, "%.*s is not in memory, and has no address",
			    OPERAND_TEXT(binder, operand));
	return pointer;
}

struct listing {
	struct suggestions near;
	char names[LISTED_SIZE];
	size_t len;
};

static bool list_member(void *context, const struct member *member)
{
	struct listing *listing = context;

	if (listing->near.wanted)
		suggestions_add(&listing->near, member->name);
	if (listing->len < sizeof(listing->names))
		listing->len +=
			snprintf(listing->names + listing->len,
				 sizeof(listing->names) - listing->len, " %s", member->name);
	return false;
}

static void suggest_members(const struct datatype *type, const char *wanted)
{
	struct listing listing = { { wanted } };

	datatype_visit_members(type, list_member, &listing);
	if (!suggestions_report(&listing.near) && listing.len)
		diag_hint("it has:%s%s", listing.names, listing.len < LISTED_SIZE ? "" : "…");
}

/* Fails with "OPERAND is TYPE", and then @rest. Returns whether this is the first error. */
static bool refuse_type(struct binder *binder, const struct operand *operand, const char *rest)
{
	char type[TYPE_NAME_SIZE], brief[SHORT_NAME_SIZE];
	bool is_first = !binder->parser.err;

	binder_fail(binder, operand->span, "%.*s is of the type %s%s",
		    OPERAND_TEXT(binder, operand),
		    name_shorten(datatype_spell(&operand->type, type), brief), rest);
	return is_first;
}

struct expr *operand_bits(struct binder *binder, const struct operand *operand)
{
	if (operand->place <= IS_VALUE)
		return operand->expr;
	if (operand->indirections)
		return read_bits(binder, operand, 0, 64, false);
	return read_bits(binder, operand, 0, operand->bit_size ?: 8 * MIN(operand->type.size, 16),
			 operand->type.is_signed);
}

struct expr *operand_number(struct binder *binder, const struct operand *operand)
{
	const struct datatype *type = &operand->type;

	if (operand->place <= IS_VALUE || operand->indirections || datatype_is_scalar(type))
		return operand_bits(binder, operand);
	if (type->kind == TYPE_ARRAY)
		return operand_address(binder, operand).expr;

	struct container container = container_of_type(type);

	if (container.kind == CONTAINER_POINTER)
		return read_leaf(binder, operand, &container.data);
	if (container.kind >= CONTAINER_TEXT)
		refuse_type(binder, operand, ": note it, or compare it with a \"literal\"");
	else if (type->kind == TYPE_FLOAT)
		refuse_type(binder, operand,
			    ", which can be noted, but BPF cannot compute with it");
	else if (type->kind != TYPE_STRUCT)
		refuse_type(binder, operand, ", which is no number of up to 64 bits");
	else if (refuse_type(binder, operand, ": choose one of its fields"))
		suggest_members(type, NULL);
	return &binder->parser.placeholder;
}

/* Bit 0 says whether the text is on the heap. If not, the rest of that byte is its length. */
static struct expr *libcxx_string(struct binder *binder, const struct operand *operand)
{
	struct parser *parser = &binder->parser;
	struct expr *is_long = read_bits(binder, operand, 0, 1, false);
	struct expr *within =
		with_constant(binder, OP_ADD, operand_address(binder, operand).expr, 1);

	return expr_string(
		parser,
		expr_choice(parser, is_long, read_bits(binder, operand, 128, 64, false), within),
		expr_choice(parser, is_long, read_bits(binder, operand, 64, 64, false),
			    read_bits(binder, operand, 1, 7, false)),
		true);
}

static bool is_byte(const struct datatype *type)
{
	return type->size == 1 && (type->kind == TYPE_CHAR || type->kind == TYPE_INTEGER);
}

static struct expr *string_of_array(struct binder *binder, const struct operand *array,
				    bool is_asked)
{
	struct datatype element = datatype_target(&array->type);
	struct parser *parser = &binder->parser;

	if (!is_byte(&element) || (element.kind != TYPE_CHAR && !is_asked))
		return NULL;
	/* An array of 0 or 1 elements stands for a flexible one, so its size is no limit. */
	return expr_string(
		parser, operand_address(binder, array).expr,
		array->type.size > 1 ? expr_number(parser, array->span, array->type.size) : NULL,
		false);
}

struct expr *operand_string(struct binder *binder, const struct operand *operand, bool is_asked)
{
	struct parser *parser = &binder->parser;

	if (operand->place == IS_PLAIN || parser->err)
		return NULL;
	if (operand_is_pointer(operand)) {
		struct operand pointee = operand_element(binder, operand, NULL);

		if (!operand_is_pointer(&pointee) &&
		    container_of_type(&pointee.type).kind >= CONTAINER_TEXT)
			return operand_string(binder, &pointee, false);
		return is_asked ?
			       expr_string(parser, operand_number(binder, operand), NULL, false) :
			       NULL;
	}
	if (operand->type.kind == TYPE_ARRAY)
		return string_of_array(binder, operand, is_asked);

	struct container container = container_of_type(&operand->type);

	if (container.kind == CONTAINER_LIBCXX_STRING)
		return libcxx_string(binder, operand);
	if (container.kind != CONTAINER_TEXT &&
	    !(container.kind == CONTAINER_ITEMS && is_asked && is_byte(&container.item) &&
	      container.length.type.size))
		return NULL;
	return expr_string(
		parser, read_leaf(binder, operand, &container.data),
		container.length.type.size ? read_leaf(binder, operand, &container.length) : NULL,
		true);
}

/* The first element. */
static struct operand first_of(struct binder *binder, const struct operand *operand)
{
	struct container container = container_of_type(&operand->type);
	struct operand first = *operand;

	if (operand->indirections)
		return at_address(operand, operand_number(binder, operand), operand->type,
				  operand->indirections - 1);
	if (operand->type.kind == TYPE_POINTER)
		return at_address(operand, operand_number(binder, operand),
				  datatype_target(&operand->type), 0);
	if (container.kind && container.kind != CONTAINER_LIBCXX_STRING)
		return at_address(operand, read_leaf(binder, operand, &container.data),
				  container.item, 0);
	if (operand->type.kind == TYPE_ARRAY)
		first.type = datatype_target(&operand->type);
	else
		refuse_type(binder, operand, ", which is no pointer or array");
	return first;
}

struct operand operand_element(struct binder *binder, const struct operand *operand,
			       struct expr *index)
{
	struct operand element = first_of(binder, operand);
	struct parser *parser = &binder->parser;

	if (!index || parser->err)
		return element;
	if (!element.indirections)
		element.type = datatype_complete(&element.type);

	/* As in GNU C, void has one byte. */
	u64 size = element.indirections ? sizeof(u64) : element.type.size ?: 1;

	if (index->kind == EXPR_NUMBER && index->value >= 0 && index->value <= INT32_MAX) {
		element.bit_offset += 8 * size * index->value;
		return element;
	}
	return at_address(&element,
			  expr_binary(parser, OP_ADD, operand_address(binder, &element).expr,
				      with_constant(binder, OP_MUL, index, size)),
			  element.type, element.indirections);
}

struct operand operand_member(struct binder *binder, struct operand operand, const char *name,
			      struct text_range name_span)
{
	struct member member;

	for (int depth = 0; depth < TYPE_DEPTH_MAX && !binder->parser.err; depth++) {
		if (!operand_is_pointer(&operand) &&
		    datatype_find_member(&operand.type, name, &member)) {
			operand.span = span_join(operand.span, name_span);
			operand.type = member.type;
			operand.bit_offset += member.bit_offset;
			operand.bit_size = member.bit_size;
			return past_reference(binder, operand);
		}
		if (!operand_is_pointer(&operand) &&
		    container_of_type(&operand.type).kind != CONTAINER_POINTER)
			break;
		operand = first_of(binder, &operand);
	}

	char type[TYPE_NAME_SIZE], brief[SHORT_NAME_SIZE];
	const char *spelt = name_shorten(datatype_spell(&operand.type, type), brief);

	if (binder->parser.err)
		return operand;
	if (operand.type.kind != TYPE_STRUCT) {
		binder_fail(
			binder, operand.span,
			"this leads to %s, which has no fields: cast it, as in ((struct NAME *)%.*s)->%s",
			spelt, OPERAND_TEXT(binder, &operand), name);
	} else if (datatype_complete(&operand.type).is_incomplete) {
		binder_fail(binder, operand.span, "%s is declared in this file, but not defined",
			    spelt);
	} else {
		binder_fail(binder, name_span, "%s has no field '%s'", spelt, name);
		suggest_members(&operand.type, name);
	}
	return operand;
}
