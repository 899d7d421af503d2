// SPDX-License-Identifier: GPL-2.0-only
/* Parses the blocks of a script: windows with their clauses, and actions. */
#include "base/units.h"
#include "script/parser.h"

const char *const clause_names[CLAUSES] = {
	[CLAUSE_OPEN] = "open",	    [CLAUSE_CLOSE] = "close",	  [CLAUSE_AT] = "at",
	[CLAUSE_KEEP] = "keep",	    [CLAUSE_NOTE] = "note",	  [CLAUSE_FOR] = "for",
	[CLAUSE_BEFORE] = "before", [CLAUSE_AFTER] = "after",	  [CLAUSE_TIMEOUT] = "timeout",
	[CLAUSE_COUNT] = "count",   [CLAUSE_SKIP] = "skip",	  [CLAUSE_EVERY] = "every",
	[CLAUSE_JOIN] = "join",	    [CLAUSE_SLOWEST] = "slowest", [CLAUSE_TYPICAL] = "typical",
	[CLAUSE_ABOVE] = "above",   [CLAUSE_WATCH] = "watch",
};

/* Whether the block that @brace opened holds another item. If not, its '}' is consumed. */
static bool block_continues(struct parser *parser, struct text_range brace)
{
	while (token_accept(parser, ";"))
		;
	if (parser->token.kind == TOKEN_END)
		parser_fail(parser, brace, "this '{' is never closed");
	return !parser->err && !token_accept(parser, "}");
}

static void expect_item_end(struct parser *parser)
{
	if (parser->token.kind != TOKEN_END && !parser->token.starts_line &&
	    !token_is(parser, ";") && !token_is(parser, "}"))
		token_unexpected(parser, "';' or the end of the line");
}

static u64 parse_amount(struct parser *parser, enum clause clause)
{
	struct token token = parser->token;
	bool is_time = clause <= CLAUSE_TIMEOUT;

	if (token.kind != TOKEN_NUMBER && (token.kind != TOKEN_TIME || !is_time))
		token_unexpected(parser, is_time ? "a time, such as 5ms" : "a whole number");
	lexer_next(parser);
	if (!token.value && clause != CLAUSE_SKIP && clause != CLAUSE_AFTER)
		parser_fail(parser, token.span, "'%s' must be more than 0", clause_names[clause]);
	if (clause >= CLAUSE_SLOWEST && token.value > HELD_WINDOWS_MAX)
		parser_fail(parser, token.span, "'%s' holds %d windows at most",
			    clause_names[clause], HELD_WINDOWS_MAX);
	if (!is_time || token.kind == TOKEN_TIME || !token.value)
		return token.value;
	if (parser->token.kind == TOKEN_WORD && !parser->token.starts_line)
		parser_fail(parser, parser->token.span, "unknown unit '%.*s' (use " TIME_UNITS ")",
			    RANGE_TEXT(parser->script, parser->token.span));
	parser_fail(parser, token.span, "a time needs a unit (" TIME_UNITS ")");
	return 0;
}

/* "p99.9" would be several tokens. */
static u64 parse_percentile(struct parser *parser)
{
	struct text_range span = parser->token.span;
	u64 share = 0;

	if (parser->token.kind == TOKEN_WORD)
		span.len += strspn(parser->script->text + span_end(span), "0123456789.");
	if (percentile_parse(parser_copy(parser, span), &share))
		parser_fail(parser, span, "expected " PERCENTILE_FORM);
	lexer_seek(parser, span_end(span));
	return share;
}

static void add_note(struct parser *parser, struct script_window *window, struct script_note note)
{
	if (window->notes_len == MAX_NOTES)
		return parser_fail(parser, note.span, "a window has %d notes at most", MAX_NOTES);
	for (u32 i = 0; i < window->notes_len; i++)
		if (!strcmp(window->notes[i].name, note.name))
			return parser_fail(parser, note.span, "there is already a note '%s'",
					   note.name);
	window->notes[window->notes_len++] = note;
}

static void parse_note(struct parser *parser, struct script_window *window)
{
	struct text_range span = parser->token.span;
	const char *name = parser_copy(parser, span);

	if (parser->token.kind != TOKEN_WORD)
		return token_unexpected(parser, "the name of the note");
	if (span.len > NOTE_NAME_MAX)
		return parser_fail(parser, span, "a note's name has %d characters at most",
				   NOTE_NAME_MAX);
	lexer_next(parser);
	token_expect(parser, "=");

	struct expr *value = expr_known(parser, parse_expr(parser));

	if (value->kind == EXPR_STRING)
		parser_fail(parser, value->span, "a note shows a value, not a fixed string");
	add_note(parser, window, (struct script_note){ name, span, value });
}

static void parse_close(struct parser *parser, struct script_window *window)
{
	parse_event(parser, &window->close);
	for (const struct probe *probe = window->close.probes; probe; probe = probe->next) {
		if (probe->span.len != strlen("return") || strcmp(probe->name, "return") != 0)
			continue;
		if (window->close.probes->next)
			parser_fail(parser, probe->span,
				    "'return' cannot be one of several probes");
		if (window->close.predicate)
			parser_fail(parser, window->close.predicate->span,
				    "'close return' takes no predicate: use 'keep'");
		if (window->close.key)
			parser_fail(parser, window->close.key->span,
				    "'close return' takes no key: it ends with the opening call");
		window->closes_on_return = true;
	}
	if (window->closes_on_return)
		window->close.probes = NULL;
}

static void parse_join(struct parser *parser, struct script_window *window)
{
	struct event **link = &window->joins;

	while (*link)
		link = &(*link)->next;
	*link = parser_alloc(parser, sizeof(**link));
	if (*link)
		parse_event(parser, *link);
}

static void add_watched(struct parser *parser, struct script_window *window,
			const struct probe *probe)
{
	struct probe **link = &window->watch.probes;

	while (*link)
		link = &(*link)->next;
	for (; probe && (*link = parser_alloc(parser, sizeof(**link))); probe = probe->next) {
		**link = *probe;
		link = &(*link)->next;
		*link = NULL;
	}
}

static void parse_watch(struct parser *parser, struct script_window *window)
{
	struct event event = { 0 };

	parse_event(parser, &event);
	if (event.predicate || event.key)
		parser_fail(parser, (event.predicate ?: event.key)->span,
			    "'watch' shows every call, and takes no predicate or key");
	add_watched(parser, window, event.probes);
}

static void parse_clause(struct parser *parser, struct script_window *window)
{
	struct text_range keyword = parser->token.span;
	enum clause clause = 0;

	while (clause < CLAUSES && !token_is(parser, clause_names[clause]))
		clause++;
	if (clause == CLAUSES)
		return parser_fail(
			parser, keyword,
			"unknown clause '%.*s' (use open, join, close, for, at, before, after, "
			"keep, above, slowest, typical, count, skip, every, timeout, note or watch)",
			RANGE_TEXT(parser->script, keyword));
	if (clause != CLAUSE_NOTE && clause != CLAUSE_JOIN && clause != CLAUSE_WATCH &&
	    window_has(window, clause))
		return parser_fail(parser, keyword, "'%s' is given twice", clause_names[clause]);
	window->given[clause] = keyword;

	if (clause == CLAUSE_OPEN || clause == CLAUSE_AT)
		return parse_event(parser, &window->open);
	if (clause == CLAUSE_CLOSE)
		return parse_close(parser, window);
	if (clause == CLAUSE_JOIN)
		return parse_join(parser, window);
	if (clause == CLAUSE_WATCH)
		return parse_watch(parser, window);
	lexer_next(parser);
	if (clause == CLAUSE_KEEP)
		window->keep = expr_boolean(parser, parse_expr(parser));
	else if (clause == CLAUSE_NOTE)
		parse_note(parser, window);
	else if (clause == CLAUSE_ABOVE)
		window->numbers[clause] = parse_percentile(parser);
	else
		window->numbers[clause] = parse_amount(parser, clause);
}

static void parse_clauses(struct parser *parser, struct script_window *window)
{
	struct text_range brace = parser->token.span;

	token_expect(parser, "{");
	while (block_continues(parser, brace)) {
		parse_clause(parser, window);
		expect_item_end(parser);
	}
}

static void parse_window(struct parser *parser)
{
	struct script *script = parser->script;

	if (script->windows_len == MAX_SCRIPT_WINDOWS)
		return parser_fail(parser, parser->token.span, "a script has %d windows at most",
				   MAX_SCRIPT_WINDOWS);

	struct script_window *window = &script->windows[script->windows_len++];

	window->span = parser->token.span;
	lexer_next(parser);
	if (parser->token.kind == TOKEN_WORD || parser->token.kind == TOKEN_STRING) {
		window->span = parser->token.span;
		window->name = parser->token.text ?: parser_copy(parser, window->span);
		lexer_next(parser);
	}
	parse_clauses(parser, window);
	if (!window->open.probes)
		return parser_fail(parser, window->span, "this window needs 'open' or 'at'");
	if (!window->name || !*window->name)
		window->name = window->open.probes->name;
}

/* A manual window ends as it began, unless the script says otherwise. */
static void imply_manual_close(struct script_window *window)
{
	struct probe *probe = window->open.probes;

	if (probe->kind != PROBE_MANUAL || probe->next || window->close.probes ||
	    window_has(window, CLAUSE_AT) || window_has(window, CLAUSE_FOR))
		return;
	window->close.probes = probe;
	window->given[CLAUSE_CLOSE] = probe->span;
	window->closes_on_return = false;
}

/* To judge a call, a look-back must wait for its end. */
static void imply_return(struct script_window *window)
{
	if (window_has(window, CLAUSE_AT) &&
	    (window_is_ranked(window) || window_find_use(window, USES_DURATION | USES_RETVAL)))
		window->closes_on_return = true;
}

static struct action **parse_action(struct parser *parser, struct action **link)
{
	struct action *action = parser_alloc(parser, sizeof(*action));
	if (!action)
		return link;

	parse_event(parser, &action->event);

	struct text_range brace = parser->token.span;
	struct expr **statement = &action->statements;

	token_expect(parser, "{");
	while (block_continues(parser, brace)) {
		*statement = parse_statement(parser);
		statement = &(*statement)->next;
		expect_item_end(parser);
	}
	*link = action;
	return &action->next;
}

static void apply_clause(struct parser *parser, const struct script_window *all, enum clause clause,
			 struct script_window *window)
{
	window->given[clause] = all->given[clause];
	window->numbers[clause] = all->numbers[clause];
	if (clause == CLAUSE_KEEP)
		window->keep = window->keep ? expr_and(parser, window->keep, all->keep) : all->keep;
	if (clause == CLAUSE_WATCH)
		add_watched(parser, window, all->watch.probes);
	for (u32 i = 0; clause == CLAUSE_NOTE && i < all->notes_len; i++)
		add_note(parser, window, all->notes[i]);
}

static void apply_to_all(struct parser *parser, const struct script_window *all)
{
	struct script *script = parser->script;

	for (enum clause clause = 0; !parser->err && clause < CLAUSES; clause++) {
		if (!window_has(all, clause))
			continue;
		if (clause < CLAUSE_KEEP || (clause > CLAUSE_WATCH && clause < CLAUSE_TIMEOUT))
			return parser_fail(
				parser, all->given[clause],
				"'all' takes keep, above, slowest, typical, count, skip, every, timeout, note and watch");
		for (u32 i = 0; i < script->windows_len; i++)
			apply_clause(parser, all, clause, &script->windows[i]);
	}
}

void parse_blocks(struct parser *parser)
{
	struct script *script = parser->script;
	struct action **link = &script->actions;

	lexer_seek(parser, 0);
	while (parser->token.kind != TOKEN_END) {
		struct script_window all = { 0 };

		if (token_is(parser, "window")) {
			parse_window(parser);
		} else if (token_is(parser, "on")) {
			link = parse_action(parser, link);
		} else if (script->windows_len && token_accept(parser, "all")) {
			parse_clauses(parser, &all);
			apply_to_all(parser, &all);
		} else if (!token_accept(parser, ";")) {
			parser_fail(parser, parser->token.span,
				    "expected 'window NAME { ... }' or 'on PROBE { ... }'");
		}
	}
	if (!script->windows_len)
		parser_fail(parser, (struct text_range){ 0 }, "this script has no window");
	for (u32 i = 0; !parser->err && i < script->windows_len; i++) {
		imply_manual_close(&script->windows[i]);
		imply_return(&script->windows[i]);
	}
}
