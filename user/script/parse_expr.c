// SPDX-License-Identifier: GPL-2.0-only
/* Parses expressions and assignments, with C's operators and precedence. */
#include <stdio.h>

#include "script/parser.h"

#define DEPTH_MAX 100

/* && and || have no op of their own. Only a query has ~, which matches a pattern. */
static const struct binary_operator {
	const char *text;
	int precedence;
	enum op_code op;
} operators[] = {
	{ "||", 1 },	     { "&&", 2 },	  { "|", 3, OP_OR },	 { "^", 4, OP_XOR },
	{ "&", 5, OP_AND },  { "==", 6, OP_EQ },  { "!=", 6, OP_NE },	 { "<", 7, OP_LT },
	{ "<=", 7, OP_LE },  { ">", 7, OP_GT },	  { ">=", 7, OP_GE },	 { "<<", 8, OP_SHL },
	{ ">>", 8, OP_SHR }, { "+", 9, OP_ADD },  { "-", 9, OP_SUB },	 { "*", 10, OP_MUL },
	{ "/", 10, OP_DIV }, { "%", 10, OP_MOD }, { "~", 6, OP_STR_IS },
};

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

/* Completes @model with the name after a '.' or a '->'. */
static struct expr *parse_field(struct parser *parser, struct expr model)
{
	if (parser->token.kind != TOKEN_WORD)
		token_unexpected(parser, "the name of a field");
	model.text_span = parser->token.span;
	model.span = span_join(model.span, model.text_span);
	model.text = parser_copy(parser, model.text_span);
	lexer_next(parser);
	return expr_new(parser, model);
}

static struct expr *parse_str(struct parser *parser, struct text_range span)
{
	bool in_predicate = parser->in_predicate;

	token_expect(parser, "(");
	parser->in_predicate = false;

	struct expr *address = expr_integer(parser, parse_expr(parser));
	struct expr *length =
		token_accept(parser, ",") ? expr_integer(parser, parse_expr(parser)) : NULL;
	struct expr *string = expr_string(parser, address, length, false);

	parser->in_predicate = in_predicate;
	string->span = span_join(span, string->span);
	token_expect(parser, ")");
	return string;
}

static struct expr *parse_name(struct parser *parser)
{
	struct text_range span = parse_scoped_name(parser, false);
	struct expr *name = expr_new(parser, (struct expr){ .kind = EXPR_NAME,
							    .span = span,
							    .uses = USES_TYPES,
							    .text = parser_copy(parser, span) });

	return token_is(parser, "(") ? expr_known(parser, name) : name;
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

	if (parser->in_query && !token_is(parser, "duration"))
		return parse_name(parser);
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
	if (token_accept(parser, "str"))
		return parse_str(parser, model.span);
	if (!token_accept(parser, "args"))
		return parse_name(parser);
	if (!token_accept(parser, "->"))
		token_expect(parser, ".");
	model.kind = EXPR_FIELD;
	model.uses = USES_FIELD | USES_TYPES;
	return parse_field(parser, model);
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

static struct expr *parse_suffixes(struct parser *parser, struct expr *expr)
{
	for (;;) {
		if (token_accept(parser, "["))
			expr = expr_index(parser, expr, parse_enclosed(parser, "]"));
		else if (token_accept(parser, "->") || token_accept(parser, "."))
			expr = parse_field(parser,
					   (struct expr){ .kind = EXPR_MEMBER,
							  .span = expr->span,
							  .uses = USES_TYPES | USES_MEMORY,
							  .left = expr_integer(parser, expr) });
		else
			return expr;
	}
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
	if (token_accept(parser, "&"))
		return expr_new(
			parser,
			(struct expr){
				.kind = EXPR_ADDRESS,
				.span = span,
				.uses = USES_TYPES,
				.left = expr_integer(parser, parse_nested(parser, parse_unary)) });
	if (!token_accept(parser, "("))
		return parse_suffixes(parser, parse_primary(parser));
	if (!accept_cast_type(parser, &cast))
		return parse_suffixes(parser, parse_enclosed(parser, ")"));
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
		    (found->op == OP_STR_IS && !parser->in_query) ||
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
