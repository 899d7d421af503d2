// SPDX-License-Identifier: GPL-2.0-only
/* Parses probes, whose paths and C++, Rust and Go names hold almost any character. */
#include <ctype.h>
#include <signal.h>
#include <strings.h>

#include "base/units.h"
#include "script/parser.h"

#define PARTS_MAX 4
#define PROBE_MAX 2048
/* Real-time signals as the C library numbers them for programs. */
#define SIGNAL_MAX 64

/* The text between single colons, without its quotes. */
struct parts {
	const char *at[PARTS_MAX];
	u32 len;
};

static const struct probe_form {
	const char *prefix, *alias;
	enum probe_kind kind;
	u32 min_parts, max_parts; /* after the prefix */
	const char *usage;
} forms[] = {
	{ "uprobe", "u", PROBE_UPROBE, 1, 2, "uprobe:FILE:FUNC" },
	{ "usdt", "U", PROBE_USDT, 2, 3, "usdt:FILE:PROVIDER:NAME" },
	{ "kprobe", "k", PROBE_KPROBE, 1, 1, "kprobe:FUNC" },
	{ "kretprobe", "kr", PROBE_KRETPROBE, 1, 1, "kretprobe:FUNC" },
	{ "tracepoint", "t", PROBE_TRACEPOINT, 2, 2, "tracepoint:GROUP:NAME" },
	{ "signal", "signal", PROBE_SIGNAL, 1, 1, "signal:NAME" },
};

/* The length of the bracketed group that @text starts, if it ends on this line; else 1. */
static u32 group_len(const char *text)
{
	static const char openers[] = "(<[{", closers[] = ")>]}";
	const char *opener = strchr(openers, *text);
	u32 depth = 0;

	for (u32 i = 0; opener && i < PROBE_MAX && !strchr("\r\n", text[i]); i++) {
		/* A predicate's '>' must not close the '<' of an operator's name. */
		if (text[i] == '/' && isblank((u8)text[i - 1]))
			break;
		depth += text[i] == *opener;
		if (text[i] == closers[opener - openers] && !--depth)
			return i + 1;
	}
	return 1;
}

/* The length of the run at @text, @offset bytes into a probe, that belongs to the current part. */
static u32 run_len(const char *text, u32 offset)
{
	if (text[0] == ':')
		return text[1] == ':' ? 2 : 0;
	/* A brace opens a block, except in a closure's name. */
	if (text[0] == '{')
		return offset >= 2 && text[-1] == ':' && text[-2] == ':' ? group_len(text) : 0;
	if (strchr(";,}\"", *text) || isspace((u8)*text))
		return 0;
	return group_len(text);
}

static struct text_range split_probe(struct parser *parser, u32 start, struct parts *parts)
{
	const char *text = parser->script->text;
	char part[2 * PROBE_MAX];
	u32 at = start, len = 0;

	while (!parser->err) {
		u32 run = run_len(text + at, at - start), quotes = text[at] == '"';

		if (quotes)
			run = strcspn(text + at + 1, "\"\r\n");
		else
			lexer_refuse_lookalikes(parser, (struct text_range){ at, run });
		if (quotes && text[at + 1 + run] != '"') {
			parser_fail(parser, ((struct text_range){ at, 1 }),
				    "this quote is never closed");
		} else if (at + run - start > PROBE_MAX || parts->len == PARTS_MAX) {
			parser_fail(parser, ((struct text_range){ start, at - start }),
				    "this probe is too long, or has too many colons");
		} else if (run || quotes) {
			memcpy(part + len, text + at + quotes, run);
			len += run;
			at += run + 2 * quotes;
			/* Within quotes, two quotes stand for one. */
			if (quotes && text[at] == '"')
				part[len++] = '"';
		} else {
			char *copy = parser_alloc(parser, len + 1);

			parts->at[parts->len++] = copy ? memcpy(copy, part, len) : "";
			len = 0;
			if (text[at] != ':')
				break;
			at++;
		}
	}
	return (struct text_range){ start, at - start };
}

static int signal_number(const char *name)
{
	u64 number = 0;

	if (!count_parse(name, &number))
		return number <= SIGNAL_MAX ? number : 0;
	if (!strncasecmp(name, "SIG", 3))
		name += 3;
	if (!strncasecmp(name, "RTMIN", 5) &&
	    (!name[5] || (name[5] == '+' && !count_parse(name + 6, &number))))
		return number <= (u64)(SIGNAL_MAX - SIGRTMIN) ? SIGRTMIN + number : 0;
	for (int i = 1; i < SIGRTMIN; i++) {
		const char *known = sigabbrev_np(i);

		if (known && !strcasecmp(name, known))
			return i;
	}
	return strcasecmp(name, "IO") ? 0 : SIGIO;
}

static void apply_form(struct parser *parser, const struct probe_form *form,
		       const struct parts *parts, struct probe *probe)
{
	u32 len = parts->len - 1;

	probe->kind = form->kind;
	if (parser->in_pattern && len == 1 && form->min_parts == 2) {
		probe->group = "*";
		return;
	}
	if (len < form->min_parts || len > form->max_parts)
		return parser_fail(parser, probe->span, "write this probe as %s", form->usage);
	if (form->kind == PROBE_TRACEPOINT)
		probe->group = parts->at[1];
	else if (len > 1)
		probe->file = parts->at[1];
	if (form->kind == PROBE_USDT)
		probe->group = len == 3 ? parts->at[2] : "*";
	if (form->kind != PROBE_SIGNAL)
		return;
	probe->signal = signal_number(probe->name);
	if (!probe->signal && !parser->in_pattern)
		parser_fail(parser, probe->span, "unknown signal '%s'", probe->name);
}

static void classify(struct parser *parser, const struct parts *parts, struct probe *probe)
{
	const char *first = parts->at[0];

	for (u32 i = 0; i < parts->len; i++)
		if (!*parts->at[i])
			return parser_fail(parser, probe->span, "a part of this probe is empty");
	if (parts->len == 1) {
		bool is_quoted = parser->script->text[probe->span.start] == '"';

		probe->kind =
			is_quoted || strcmp(first, "manual") != 0 ? PROBE_FUNCTION : PROBE_MANUAL;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (!strcmp(first, forms[i].prefix) || !strcmp(first, forms[i].alias))
			return apply_form(parser, &forms[i], parts, probe);
	if (!strcmp(first, "uretprobe"))
		return parser_fail(parser, probe->span,
				   "a uretprobe can crash its target: use 'close return' instead");
	if (parts->len > 2)
		return parser_fail(
			parser, probe->span,
			"unknown kind of probe '%s' (use uprobe, usdt, kprobe, kretprobe, "
			"tracepoint or signal)",
			first);
	probe->kind = PROBE_UPROBE;
	probe->file = first;
}

/* Go's names hold slashes, so a predicate that touches its probe cannot be told from the name. */
static void check_spacing(struct parser *parser, const struct probe *probe)
{
	const char *slash = strrchr(probe->name, '/');

	if (slash && !strchr(slash, '.') && !strchr(slash, '*') && !strstr(probe->name, "operator"))
		parser_fail(parser, probe->span,
			    "write FILE:FUNC, and put a space between a probe and its /predicate/");
}

struct probe *parse_probe(struct parser *parser, bool may_start_line)
{
	bool passed_line = false;
	u32 after = span_end(parser->token.span);
	u32 start = lexer_skip(parser->script, after, &passed_line);
	struct probe *probe = parser_alloc(parser, sizeof(*probe));
	struct parts parts = { { "", "", "", "" } };

	if (!probe)
		return NULL;
	probe->span = split_probe(parser, start, &parts);
	if (!probe->span.len || (passed_line && !may_start_line))
		parser_fail(parser, ((struct text_range){ after, 1 }), "expected a probe");
	probe->name = parts.at[parts.len ? parts.len - 1 : 0];
	if (!parser->err)
		classify(parser, &parts, probe);
	if (!parser->err)
		check_spacing(parser, probe);
	lexer_seek(parser, span_end(probe->span));
	return parser->err ? NULL : probe;
}

void parse_event(struct parser *parser, struct event *event)
{
	struct probe **link = &event->probes;

	do {
		*link = parse_probe(parser, link != &event->probes);
		if (!*link)
			return;
		link = &(*link)->next;
	} while (token_is(parser, ","));

	if (token_accept(parser, "/")) {
		parser->in_predicate = true;
		event->predicate = expr_boolean(parser, parse_expr(parser));
		parser->in_predicate = false;
		token_expect(parser, "/");
	}
	if (token_accept(parser, "key"))
		event->key = expr_integer(parser, parse_expr(parser));
}
