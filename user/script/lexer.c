// SPDX-License-Identifier: GPL-2.0-only
/* Cuts a script into tokens. Probes have a syntax of their own, in parse_probe.c. */
#include <ctype.h>

#include "base/units.h"
#include "script/lookalike.h"
#include "script/parser.h"

void parser_stop(struct parser *parser, int err)
{
	parser->err = parser->err ?: err;
	parser->token = (struct token){ .kind = TOKEN_END, .span.start = parser->script->len };
}

void *parser_alloc(struct parser *parser, size_t size)
{
	AUTO(free) void *memory = calloc(1, size);

	if (memory && !vec_push(parser->allocations, memory))
		return TAKE(memory);
	parser_stop(parser, -ENOMEM);
	return NULL;
}

const char *parser_copy(struct parser *parser, struct text_range span)
{
	char *copy = parser_alloc(parser, span.len + 1);

	return copy ? memcpy(copy, parser->script->text + span.start, span.len) : "";
}

void lexer_refuse_lookalikes(struct parser *parser, struct text_range span)
{
	size_t offset;
	const struct lookalike *found =
		lookalike_find(parser->script->text + span.start, span.len, &offset);

	if (found)
		parser_fail(parser, ((struct text_range){ span.start + offset, 1 }),
			    "this is %s: %s", found->name, found->remedy);
}

/* There are no block comments: one would swallow a predicate that starts with `*`. */
u32 lexer_skip(const struct script *script, u32 at, bool *passed_line)
{
	for (const char *text = script->text;;) {
		if (text[at] == '#' || (text[at] == '/' && text[at + 1] == '/'))
			at += strcspn(text + at, "\r\n");
		if (!isspace((u8)text[at]))
			return at;
		*passed_line |= text[at] == '\n' || text[at] == '\r';
		at++;
	}
}

static u32 word_len(const char *text)
{
	u32 len = 0;

	while (isalnum((u8)text[len]) || text[len] == '_')
		len++;
	return len;
}

static u32 unit_len(const char *text)
{
	u32 len = 0;

	while (isalnum((u8)text[len]) || text[len] == '_' || text[len] & 0x80)
		len++;
	return len;
}

static void lex_time(struct parser *parser, struct text_range unit)
{
	struct token *token = &parser->token;

	token->kind = TOKEN_TIME;
	token->span = span_join(token->span, unit);
	if (time_parse(parser_copy(parser, token->span), &token->value) || token->value > INT64_MAX)
		parser_fail(parser, token->span, "this time is out of range");
}

static void lex_number(struct parser *parser)
{
	const struct script *script = parser->script;
	struct token *token = &parser->token;
	const char *text = script->text + token->span.start;
	bool is_hex = text[0] == '0' && tolower((u8)text[1]) == 'x';
	char *end;

	token->kind = TOKEN_NUMBER;
	token->span.len = is_hex ? word_len(text) : strspn(text, "0123456789.");

	u32 gap = strspn(text + token->span.len, " \t");
	struct text_range unit = { span_end(token->span) + gap,
				   unit_len(text + token->span.len + gap) };

	if (!is_hex && time_unit_ns(script->text + unit.start, unit.len))
		return lex_time(parser, unit);
	lexer_refuse_lookalikes(parser, unit);
	if (!gap && unit.len)
		return parser_fail(parser, unit, "unknown unit '%.*s' (use " TIME_UNITS ")",
				   RANGE_TEXT(script, unit));

	if (parser->err)
		return;
	errno = 0;
	token->value = strtoull(text, &end, 0);
	if (errno)
		parser_fail(parser, token->span, "this number does not fit in 64 bits");
	else if (*end == '.' && !is_hex)
		parser_fail(parser, token->span,
			    "only a time may have a fraction, and it needs a unit (" TIME_UNITS
			    ")");
	else if (end != text + token->span.len)
		parser_fail(parser, token->span, "this is not a valid %s number",
			    is_hex ? "hexadecimal" : "octal");
}

/* Reads the character or escape at *@at. Returns -1 for an unknown escape. */
static int lex_character(const char *text, u32 *at)
{
	static const char names[] = "nrt0\\\"'", values[] = "\n\r\t\0\\\"'";
	const char *c = text + (*at)++;

	if (c[0] != '\\')
		return (u8)c[0];
	if (c[1] == 'x' && isxdigit((u8)c[2]) && isxdigit((u8)c[3])) {
		*at += 3;
		return strtol((char[]){ c[2], c[3], '\0' }, NULL, 16);
	}

	const char *name = c[1] ? strchr(names, c[1]) : NULL;

	if (!name)
		return -1;
	(*at)++;
	return values[name - names];
}

/* A "string", or a 'c'haracter, which is a number. */
static void lex_quoted(struct parser *parser)
{
	const char *text = parser->script->text;
	struct token *token = &parser->token;
	u32 at = token->span.start, len = 0,
	    max = parser->in_query ? NOTE_TEXT_MAX : MAX_STRING - 1;
	char quote = text[at++], value[NOTE_TEXT_MAX + 1] = "";

	while (text[at] != quote) {
		struct text_range here = { at, 2 };

		if (strchr("\r\n", text[at]))
			return parser_fail(parser, token->span, "this quote is never closed");

		int c = lex_character(text, &at);

		if (c < 0 || (!c && quote == '"'))
			return parser_fail(parser, here, "this escape cannot be used here");
		if (len == max)
			return parser_fail(parser, token->span, "a string holds %u bytes at most",
					   max);
		value[len++] = c;
	}
	token->span.len = at + 1 - token->span.start;
	token->kind = quote == '"' ? TOKEN_STRING : TOKEN_NUMBER;
	token->value = (u8)value[0];
	if (quote == '\'' && len != 1)
		return parser_fail(parser, token->span, "a string takes double quotes");

	char *copy = parser_alloc(parser, len + 1);

	if (copy)
		token->text = memcpy(copy, value, len);
}

static void lex_symbol(struct parser *parser)
{
	static const char *const longer[] = {
		"<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
		"--",  "->",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="
	};
	struct token *token = &parser->token;
	const char *text = parser->script->text + token->span.start;

	token->kind = TOKEN_SYMBOL;
	for (size_t i = 0; i < ARRAY_SIZE(longer); i++) {
		if (!strncmp(text, longer[i], strlen(longer[i]))) {
			token->span.len = strlen(longer[i]);
			return;
		}
	}
	lexer_refuse_lookalikes(parser, token->span);
	if (*text == '\xa0')
		parser_fail(parser, token->span,
			    "this is a no-break space, in Latin-1: type a plain space");
	else if (*text & 0x80)
		parser_fail(parser, token->span, "unexpected character outside ASCII");
	else if (!*text || !strchr("+-*/%&|^~!<>=?:;,.(){}[]", *text))
		parser_fail(parser, token->span, "unexpected character");
}

void lexer_seek(struct parser *parser, u32 at)
{
	struct token *token = &parser->token;

	if (parser->err)
		return;
	parser->previous_end = at;
	*token = (struct token){ .span.len = 1 };
	token->span.start = lexer_skip(parser->script, at, &token->starts_line);

	const char *text = parser->script->text + token->span.start;

	if (token->span.start == parser->script->len) {
		token->span.len = 0;
	} else if (isdigit((u8)text[0]) || (text[0] == '.' && isdigit((u8)text[1]))) {
		lex_number(parser);
	} else if (word_len(text)) {
		token->kind = TOKEN_WORD;
		token->span.len = word_len(text);
	} else if (*text == '$' || *text == '@') {
		token->kind = TOKEN_VARIABLE;
		token->span.len += word_len(text + 1);
		if (token->span.len == 1)
			parser_fail(parser, token->span, "a variable needs a name after '%c'",
				    *text);
	} else if (*text == '"' || *text == '\'') {
		lex_quoted(parser);
	} else {
		lex_symbol(parser);
	}
}

void lexer_next(struct parser *parser)
{
	lexer_seek(parser, span_end(parser->token.span));
}

bool token_is(const struct parser *parser, const char *text)
{
	struct text_range span = parser->token.span;

	return span.len == strlen(text) &&
	       !memcmp(parser->script->text + span.start, text, span.len);
}

bool token_accept(struct parser *parser, const char *text)
{
	if (!token_is(parser, text))
		return false;
	lexer_next(parser);
	return true;
}

void token_unexpected(struct parser *parser, const char *what)
{
	const struct token *token = &parser->token;
	struct text_range after = { parser->previous_end, 1 };

	if (token->kind == TOKEN_END || token->starts_line)
		parser_fail(parser, after, "expected %s", what);
	else if (token_is(parser, "="))
		parser_fail(parser, token->span, "expected %s, not '=' (compare with '==')", what);
	else
		parser_fail(parser, token->span, "expected %s, not '%.*s'", what,
			    RANGE_TEXT(parser->script, token->span));
}

void token_expect(struct parser *parser, const char *text)
{
	if (!token_accept(parser, text))
		token_unexpected(parser, (char[]){ '\'', *text, '\'', '\0' });
}
