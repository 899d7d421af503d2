// SPDX-License-Identifier: GPL-2.0-only
/* Makes a script of a text: a whole one, a pattern of probes, or a query. */
#include "script/script.h"

#include "script/parser.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int script_new(const char *name, const char *text, size_t len, struct script **out)
{
	AUTO(script_free) struct script *script = calloc(1, sizeof(*script));
	if (!script)
		return -ENOMEM;

	if (len >= strlen(BYTE_ORDER_MARK) && !memcmp(text, BYTE_ORDER_MARK, 3)) {
		text += strlen(BYTE_ORDER_MARK);
		len -= strlen(BYTE_ORDER_MARK);
	}
	script->len = MIN(len, SCRIPT_SIZE_MAX);
	script->name = strdup(name);
	script->text = calloc(1, script->len + 1);
	if (!script->name || !script->text)
		return -ENOMEM;
	memcpy(script->text, text, script->len);
	if (len > SCRIPT_SIZE_MAX)
		return script_fail(script, (struct text_range){ 0 }, "this script is too long");

	*out = TAKE(script);
	return 0;
}

int script_parse(const char *name, const char *text, size_t len, struct script **out)
{
	AUTO(script_free) struct script *script = NULL;

	int err = script_new(name, text, len, &script);
	if (err)
		return err;

	struct parser parser = { script, &script->allocations };

	parse_blocks(&parser);
	err = parser.err ?: script_check(script);
	if (!err)
		*out = TAKE(script);
	return err;
}

int script_parse_pattern(const char *text, struct script **out, const struct probe **probe)
{
	AUTO(script_free) struct script *script = NULL;

	int err = script_new("pattern", text, strlen(text), &script);
	if (err)
		return err;

	struct parser parser = { script, &script->allocations, .in_pattern = true };
	const struct probe *parsed = parse_probe(&parser, true);

	if (parser.token.kind != TOKEN_END)
		token_unexpected(&parser, "the end of the pattern");
	if (parser.err)
		return parser.err;

	*probe = parsed;
	*out = TAKE(script);
	return 0;
}

/* A query can read only what a capture has. */
static void check_query(struct parser *parser, const struct expr *expr)
{
	if (!expr || parser->err)
		return;
	if (expr->kind == EXPR_LOAD || expr->kind > EXPR_NAME ||
	    (expr->kind == EXPR_VALUE && expr->op != OP_DURATION))
		parser_fail(
			parser, expr->span,
			"a capture holds only the values that were noted: record this with --note");
	check_query(parser, expr->condition);
	check_query(parser, expr->left);
	check_query(parser, expr->right);
}

int script_parse_query(const char *name, const char *text, struct script **out)
{
	AUTO(script_free) struct script *script = NULL;

	int err = script_new(name, text, strlen(text), &script);
	if (err)
		return err;

	struct parser parser = { script, &script->allocations, .in_query = true };

	lexer_seek(&parser, 0);
	script->query = expr_boolean(&parser, parse_expr(&parser));
	if (parser.token.kind != TOKEN_END)
		token_unexpected(&parser, "the end of the condition");
	check_query(&parser, script->query);
	if (!parser.err)
		*out = TAKE(script);
	return parser.err;
}

void allocations_fini(allocation_vec *allocations)
{
	vec_for_each(allocation, allocations)
		free(*allocation);
	vec_fini(allocations);
}

void script_free(struct script *script)
{
	allocations_fini(&script->allocations);
	free(script->name);
	free(script->text);
	free(script);
}
