/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the parts of the parser share. The first error sticks: after it the text seems to have
 * ended and new nodes are placeholders, so that the grammar's functions need not check each step.
 */
#pragma once

#include "script/tree.h"

enum token_kind {
	TOKEN_END,
	TOKEN_WORD,
	TOKEN_VARIABLE,
	TOKEN_NUMBER,
	TOKEN_TIME,
	TOKEN_STRING,
	TOKEN_SYMBOL,
};

struct token {
	enum token_kind kind;
	struct text_range span;
	bool starts_line;
	u64 value;
	const char *text; /* of a string, with its escapes undone */
};

struct parser {
	struct script *script;
	allocation_vec *allocations; /* that own the nodes */
	struct token token;
	u32 previous_end; /* of the token before */
	u32 depth;
	bool in_predicate; /* and outside brackets, so that '/' may end it */
	bool in_pattern; /* of `ptsnap list`, which may leave out a group and glob a signal */
	bool in_query;
	int err;
	struct expr placeholder;
};

#define parser_fail(parser, span, ...) \
	parser_stop(parser, (parser)->err ?: script_fail((parser)->script, span, __VA_ARGS__))

/* lexer.c */
void parser_stop(struct parser *parser, int err);
/* Zeroed memory, or NULL. */
void *parser_alloc(struct parser *parser, size_t size);
const char *parser_copy(struct parser *parser, struct text_range span);
/* Fails if a character in @span only looks like a blank or like ASCII. */
void lexer_refuse_lookalikes(struct parser *parser, struct text_range span);
/* The offset of the first byte from @at that is in no blank or comment. */
u32 lexer_skip(const struct script *script, u32 at, bool *passed_line);
/* Makes the first token from offset @at the current one. */
void lexer_seek(struct parser *parser, u32 at);
void lexer_next(struct parser *parser);
bool token_is(const struct parser *parser, const char *text);
bool token_accept(struct parser *parser, const char *text);
void token_expect(struct parser *parser, const char *text);
/* Fails with "expected @what". */
void token_unexpected(struct parser *parser, const char *what);

/* expr.c: these make nodes, work out their types and fold constants. None returns NULL. */
struct expr *expr_new(struct parser *parser, struct expr model);
struct expr *expr_number(struct parser *parser, struct text_range span, s64 value);
/* Fails if @expr is a bare word, which means something only beside a value that has a type. */
struct expr *expr_known(struct parser *parser, struct expr *expr);
/* The same, and if it is a string. */
struct expr *expr_integer(struct parser *parser, struct expr *expr);
struct expr *expr_boolean(struct parser *parser, struct expr *expr);
struct expr *expr_unary(struct parser *parser, struct text_range span, enum op_code op,
			struct expr *of);
struct expr *expr_binary(struct parser *parser, enum op_code op, struct expr *left,
			 struct expr *right);
struct expr *expr_choice(struct parser *parser, struct expr *condition, struct expr *left,
			 struct expr *right);
struct expr *expr_and(struct parser *parser, struct expr *left, struct expr *right);
struct expr *expr_or(struct parser *parser, struct expr *left, struct expr *right);
struct expr *expr_load(struct parser *parser, struct text_range span, struct expr *address);
struct expr *expr_index(struct parser *parser, struct expr *pointer, struct expr *index);
struct expr *expr_cast(struct parser *parser, struct type type, struct expr *of);
/* The @size bytes, 1 to 8, at @offset from @address. */
struct expr *expr_bytes(struct parser *parser, struct expr *address, u64 offset, u32 size,
			bool is_signed);
/* @length may be NULL. With @is_counted, a NUL does not end the string. */
struct expr *expr_string(struct parser *parser, struct expr *address, struct expr *length,
			 bool is_counted);

/* parse_type.c: after a '(', reads the type of a cast into @cast, if there is one. */
bool accept_cast_type(struct parser *parser, struct expr *cast);
/* Reads the current word, and those that `::` joins to it; with @dots, also those after a '.'. */
struct text_range parse_scoped_name(struct parser *parser, bool dots);

/* parse_expr.c */
struct expr *parse_expr(struct parser *parser);
struct expr *parse_statement(struct parser *parser);

/* parse_probe.c: these read what follows the current token: one probe, or all and a predicate. */
struct probe *parse_probe(struct parser *parser, bool may_start_line);
void parse_event(struct parser *parser, struct event *event);

/* parse_blocks.c */
void parse_blocks(struct parser *parser);

/* durations.c */
int check_durations(const struct script *script, const struct script_window *window);

static inline u32 span_end(struct text_range span)
{
	return span.start + span.len;
}

static inline struct text_range span_join(struct text_range a, struct text_range b)
{
	u32 start = MIN(a.start, b.start);

	return (struct text_range){ start, MAX(span_end(a), span_end(b)) - start };
}

/* The arguments for "%.*s". */
#define RANGE_TEXT(script, span) (int)MIN((span).len, 200), (script)->text + (span).start
