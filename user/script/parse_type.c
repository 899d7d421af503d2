// SPDX-License-Identifier: GPL-2.0-only
/* Parses the type of a cast: one of C's own, or a name that the program's types will explain. */
#include <ctype.h>
#include <stdio.h>

#include "script/parser.h"

#define INDIRECTIONS_MAX 8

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
	for (size_t i = 0; i < ARRAY_SIZE(words);) {
		if (!token_accept(parser, words[i].name)) {
			i++;
			continue;
		}
		type->size = words[i].size ?: type->size;
		type->is_signed &= !words[i].is_unsigned;
		found = true;
		i = 0;
	}
	return found;
}

struct text_range parse_scoped_name(struct parser *parser, bool dots)
{
	struct text_range span = parser->token.span;

	for (;;) {
		const char *rest = parser->script->text + span_end(span);
		u32 len = !strncmp(rest, "::", 2) ? 2 : dots && *rest == '.';

		if (!len || !(isalpha((u8)rest[len]) || rest[len] == '_'))
			break;
		while (isalnum((u8)rest[len]) || rest[len] == '_')
			len++;
		span.len += len;
	}
	lexer_seek(parser, span_end(span));
	return span;
}

static void accept_stars(struct parser *parser, struct type *type)
{
	while (type->indirections < INDIRECTIONS_MAX &&
	       (token_accept(parser, "*") ? ++type->indirections : token_accept(parser, "const")))
		;
}

static void take_name(struct parser *parser, struct expr *cast)
{
	cast->text = parser->token.text;
	cast->text_span = parser->token.span;
	cast->type = (struct type){ .size = 8 };
	cast->uses = USES_TYPES;
	if (cast->text)
		lexer_next(parser);
	else if (parser->token.kind == TOKEN_WORD)
		cast->text = parser_copy(parser, cast->text_span = parse_scoped_name(parser, true));
	else
		token_unexpected(parser, "the name of a type");
	accept_stars(parser, &cast->type);
}

/* `(name *)` is no expression, and neither is `(name)` if a value follows. */
static bool accept_bare_name(struct parser *parser, struct expr *cast)
{
	struct parser ahead = *parser;
	struct expr named = *cast;

	if (parser->token.kind != TOKEN_WORD && parser->token.kind != TOKEN_STRING)
		return false;
	take_name(&ahead, &named);

	struct parser after = ahead;
	bool is_cast = token_accept(&after, ")") &&
		       (named.type.indirections ||
			(!after.token.starts_line && !token_is(&after, "key") &&
			 (token_is(&after, "(") ||
			  (after.token.kind != TOKEN_END && after.token.kind != TOKEN_SYMBOL))));

	if (after.err) {
		parser_stop(parser, after.err);
	} else if (is_cast) {
		*parser = ahead;
		*cast = named;
	}
	return is_cast;
}

bool accept_cast_type(struct parser *parser, struct expr *cast)
{
	if (parser->in_query)
		return false;
	token_accept(parser, "const");
	if (token_accept(parser, "struct") || token_accept(parser, "union") ||
	    token_accept(parser, "class"))
		cast->keyword = KEYWORD_STRUCT;
	else if (token_accept(parser, "enum"))
		cast->keyword = KEYWORD_ENUM;
	if (cast->keyword)
		take_name(parser, cast);
	else if (parser->token.kind == TOKEN_WORD &&
		 (accept_sized_type(parser, &cast->type) || accept_c_type(parser, &cast->type)))
		accept_stars(parser, &cast->type);
	else
		return accept_bare_name(parser, cast);
	return true;
}
