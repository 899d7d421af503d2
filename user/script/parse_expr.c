// SPDX-License-Identifier: GPL-2.0-only
/* Parses expressions and assignments, with C's operators and precedence. */
#include <stdio.h>

#include "script/parser.h"

#define DEPTH_MAX 100

/* && and || have no op of their own. */
static const struct binary_operator {
	const char *text;
	int precedence;
	enum op_code op;
} operators[] = {
	{ "||", 1 },	     { "&&", 2 },	  { "|", 3, OP_OR },  { "^", 4, OP_XOR },
	{ "&", 5, OP_AND },  { "==", 6, OP_EQ },  { "!=", 6, OP_NE }, { "<", 7, OP_LT },
	{ "<=", 7, OP_LE },  { ">", 7, OP_GT },	  { ">=", 7, OP_GE }, { "<<", 8, OP_SHL },
	{ ">>", 8, OP_SHR }, { "+", 9, OP_ADD },  { "-", 9, OP_SUB }, { "*", 10, OP_MUL },
	{ "/", 10, OP_DIV }, { "%", 10, OP_MOD },
};

static bool accept_sized_type(struct parser *parser, struct type *type)
{
	static const struct {
		const char *prefix, *suffix;
	} spellings[] = { { "u", "" }, { "uint", "" }, { "uint", "_t" }, { "s", "" },
			  { "i", "" }, { "int", "" },  { "int", "_t" } };
	char name[16];

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		for (int size = 1; size <= 8; size *= 2) {
			snprintf(name, sizeof(name), "%s%d%s", spellings[i].prefix, 8 * size,
				 spellings[i].suffix);
			if (token_accept(parser, name)) {
				*type = (struct type){ .size = size, .is_signed = *name != 'u' };
				return true;
			}
		}
	}
	return false;
}

static bool accept_c_type(struct parser *parser, struct type *type)
{
	/* A size of 0 leaves that to the other words. */
	static const struct {
		const char *name;
		u8 size;
		bool is_unsigned;
	} words[] = { { "unsigned", 0, true }, { "signed" },	 { "int" },
		      { "char", 1 },	       { "short", 2 },	 { "long", 8 },
		      { "size_t", 8, true },   { "ssize_t", 8 }, { "bool", 1, true },
		      { "void", 1, true } };
	bool found = false;

	*type = (struct type){ .size = 4, .is_signed = true };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		while (token_accept(parser, words[i].name)) {
			type->size = words[i].size ?: type->size;
			type->is_signed &= !words[i].is_unsigned;
			found = true;
		}
	}
	if (found)
		token_accept(parser, "int");
	return found;
}

static bool accept_type(struct parser *parser, struct type *type)
{
	token_accept(parser, "const");
	if (token_is(parser, "struct"))
		parser_fail(parser, parser->token.span,
			    "structs are not known: read a member as *(u32 *)(arg0 + OFFSET)");
	if (parser->token.kind != TOKEN_WORD ||
	    (!accept_sized_type(parser, type) && !accept_c_type(parser, type)))
		return false;
	while (type->indirections < 8 && token_accept(parser, "*"))
		type->indirections++;
	return true;
}

/* Parses up to @closer, before which '/' can only divide. */
static struct expr *parse_enclosed(struct parser *parser, const char *closer)
{
	bool in_predicate = parser->in_predicate;

	parser->in_predicate = false;

	struct expr *expr = parse_expr(parser);

	parser->in_predicate = in_predicate;
	token_expect(parser, closer);
	return expr;
}

static struct expr *parse_variable(struct parser *parser, bool is_set)
{
	struct script *script = parser->script;
	struct text_range name = parser->token.span;
	bool is_global = script->text[name.start] == '$';
	struct variables *variables = is_global ? &script->globals : &script->locals;
	u32 limit = is_global ? MAX_GLOBALS : MAX_LOCALS, i = 0;

	if (parser->token.kind != TOKEN_VARIABLE) {
		token_unexpected(parser, "an assignment to a $global or @per_thread variable");
		return &parser->placeholder;
	}
	while (i < variables->len && (variables->at[i].name.len != name.len ||
				      memcmp(script->text + variables->at[i].name.start,
					     script->text + name.start, name.len) != 0))
		i++;
	if (i == limit) {
		parser_fail(parser, name, "a script has %u such variables at most", limit);
		return &parser->placeholder;
	}
	if (i == variables->len)
		variables->at[variables->len++].name = name;
	variables->at[i].is_set |= is_set;
	lexer_next(parser);
	if (token_is(parser, "["))
		parser_fail(parser, parser->token.span,
			    "a variable is one integer, and each thread has its own @name");
	return expr_new(parser, (struct expr){ .kind = EXPR_VALUE,
					       .op = is_global ? OP_GLOBAL : OP_LOCAL,
					       .span = name,
					       .value = i });
}

static struct expr *parse_field(struct parser *parser, struct text_range span)
{
	if (!token_accept(parser, "->"))
		token_expect(parser, ".");
	if (parser->token.kind != TOKEN_WORD)
		token_unexpected(parser, "the name of a field");

	struct expr model = { .kind = EXPR_FIELD, .uses = USES_FIELD };

	model.span = span_join(span, parser->token.span);
	model.text = parser_copy(parser, parser->token.span);
	lexer_next(parser);
	return expr_new(parser, model);
}

static struct expr *parse_word(struct parser *parser)
{
	static const struct {
		const char *name;
		enum expr_kind kind;
		enum op_code op;
		u32 uses;
	} values[] = {
		{ "retval", EXPR_REGISTER, OP_RETVAL, USES_RETVAL },
		{ "duration", EXPR_VALUE, OP_DURATION, USES_DURATION },
		{ "pid", EXPR_VALUE, OP_PID },
		{ "tid", EXPR_VALUE, OP_TID },
		{ "cpu", EXPR_VALUE, OP_CPU },
		{ "comm", EXPR_COMM },
	};
	struct expr model = { .span = parser->token.span };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		if (token_accept(parser, values[i].name)) {
			model.kind = values[i].kind;
			model.op = values[i].op;
			model.uses = values[i].uses;
			model.is_time = model.op == OP_DURATION;
			return expr_new(parser, model);
		}
	}
	for (int i = 0; i < MAX_ARGS; i++) {
		if (token_accept(parser, (char[]){ 'a', 'r', 'g', '0' + i, '\0' })) {
			model.kind = EXPR_REGISTER;
			model.op = OP_ARG;
			model.value = i;
			model.uses = 1U << i;
			return expr_new(parser, model);
		}
	}
	if (token_accept(parser, "args"))
		return parse_field(parser, model.span);
	if (!token_accept(parser, "str"))
		parser_fail(parser, model.span,
			    "unknown value '%.*s' (use arg0 to arg5, args.FIELD, retval, duration, "
			    "pid, tid, cpu, comm, str(), $global or @per_thread)",
			    RANGE_TEXT(parser->script, model.span));
	token_expect(parser, "(");
	model.kind = EXPR_STR;
	model.left = expr_integer(parser, parse_enclosed(parser, ")"));
	return expr_new(parser, model);
}

static struct expr *parse_primary(struct parser *parser)
{
	struct token token = parser->token;
	struct expr *expr;

	switch (token.kind) {
	case TOKEN_NUMBER:
	case TOKEN_TIME:
		lexer_next(parser);
		expr = expr_number(parser, token.span, token.value);
		expr->type.is_signed = token.value <= INT64_MAX;
		expr->is_time = token.kind == TOKEN_TIME;
		return expr;
	case TOKEN_STRING:
		lexer_next(parser);
		return expr_new(parser, (struct expr){ .kind = EXPR_STRING,
						       .span = token.span,
						       .text = token.text });
	case TOKEN_VARIABLE:
		return parse_variable(parser, false);
	case TOKEN_WORD:
		return parse_word(parser);
	default:
		token_unexpected(parser, "a value");
		return &parser->placeholder;
	}
}

static struct expr *parse_indexes(struct parser *parser, struct expr *expr)
{
	while (token_accept(parser, "[")) {
		if (!expr->type.indirections)
			parser_fail(parser, expr->span,
				    "cast this to a pointer first, as in ((u32 *)arg0)[1]");
		expr = expr_binary(parser, OP_ADD, expr, parse_enclosed(parser, "]"));
		expr = expr_load(parser, expr->span, expr);
	}
	return expr;
}

/* Calls @parse one level deeper, so that no script can exhaust the stack. */
static struct expr *parse_nested(struct parser *parser, struct expr *(*parse)(struct parser *))
{
	if (parser->depth == DEPTH_MAX) {
		parser_fail(parser, parser->token.span, "this expression is nested too deeply");
		return &parser->placeholder;
	}
	parser->depth++;

	struct expr *expr = parse(parser);

	parser->depth--;
	return expr;
}

static struct expr *parse_unary(struct parser *parser)
{
	struct expr cast = { .kind = EXPR_CAST, .span = parser->token.span };
	struct text_range span = parser->token.span;

	if (token_accept(parser, "-"))
		return expr_unary(parser, span, OP_NEG, parse_nested(parser, parse_unary));
	if (token_accept(parser, "!"))
		return expr_unary(parser, span, OP_NOT, parse_nested(parser, parse_unary));
	if (token_accept(parser, "~"))
		return expr_unary(parser, span, OP_INVERT, parse_nested(parser, parse_unary));
	if (token_accept(parser, "+"))
		return expr_integer(parser, parse_nested(parser, parse_unary));
	if (token_accept(parser, "*"))
		return expr_load(parser, span, parse_nested(parser, parse_unary));
	if (!token_accept(parser, "("))
		return parse_indexes(parser, parse_primary(parser));
	if (!accept_type(parser, &cast.type))
		return parse_indexes(parser, parse_enclosed(parser, ")"));
	token_expect(parser, ")");
	cast.left = expr_integer(parser, parse_nested(parser, parse_unary));
	return expr_new(parser, cast);
}

/* Whether the current '/' ends a predicate: nothing that could be a divisor follows on its line. */
static bool ends_predicate(const struct parser *parser)
{
	bool passed_line = false;
	u32 next = lexer_skip(parser->script, span_end(parser->token.span), &passed_line);
	const char *rest = parser->script->text + next;

	return parser->in_predicate &&
	       (passed_line || strchr(";{}", *rest) || !strncmp(rest, "key", strlen("key")));
}

static struct expr *parse_binary(struct parser *parser, int precedence)
{
	struct expr *left = parse_unary(parser);

	for (const struct binary_operator *last = NULL;;) {
		const struct binary_operator *found = NULL;

		for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
			if (token_is(parser, operators[i].text))
				found = &operators[i];
		if (!found || found->precedence < precedence ||
		    (found->op == OP_DIV && ends_predicate(parser)))
			return left;
		if (last && op_compares(found->op) && last->precedence == found->precedence)
			parser_fail(parser, parser->token.span,
				    "comparisons do not chain: write 'a %s b && b %s c'",
				    last->text, found->text);
		last = found;
		lexer_next(parser);

		struct expr *right = parse_binary(parser, found->precedence + 1);

		if (found->op)
			left = expr_binary(parser, found->op, left, right);
		else
			left = (*found->text == '&' ? expr_and : expr_or)(parser, left, right);
	}
}

static struct expr *parse_choice(struct parser *parser)
{
	struct expr *condition = parse_binary(parser, 0);

	if (!token_accept(parser, "?"))
		return condition;

	struct expr *left = parse_enclosed(parser, ":");

	return expr_choice(parser, condition, left, parse_expr(parser));
}

struct expr *parse_expr(struct parser *parser)
{
	return parse_nested(parser, parse_choice);
}

/* ++ or --, else OP_END. */
static enum op_code accept_step(struct parser *parser)
{
	if (token_accept(parser, "++"))
		return OP_ADD;
	return token_accept(parser, "--") ? OP_SUB : OP_END;
}

/* The operator of an assignment such as +=, or OP_END for a plain one. */
static enum op_code parse_assignment_operator(struct parser *parser)
{
	char text[4];

	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		snprintf(text, sizeof(text), "%.2s=", operators[i].text);
		if (!op_compares(operators[i].op) && token_accept(parser, text))
			return operators[i].op;
	}
	token_expect(parser, "=");
	return OP_END;
}

struct expr *parse_statement(struct parser *parser)
{
	enum op_code op = accept_step(parser);
	struct expr *variable = parse_variable(parser, true), *value;
	struct expr store = { .kind = EXPR_STORE,
			      .span = variable->span,
			      .value = variable->value };

	op = op ?: accept_step(parser);
	if (op) {
		value = expr_number(parser, variable->span, 1);
	} else {
		op = parse_assignment_operator(parser);
		value = expr_integer(parser, parse_expr(parser));
	}
	if (variable->op == OP_GLOBAL && (op == OP_ADD || op == OP_SUB)) {
		store.op = OP_ADD_GLOBAL;
		store.left = op == OP_ADD ? value : expr_unary(parser, value->span, OP_NEG, value);
	} else {
		store.op = variable->op == OP_GLOBAL ? OP_SET_GLOBAL : OP_SET_LOCAL;
		store.left = op ? expr_binary(parser, op, variable, value) : value;
	}
	return expr_new(parser, store);
}
