// SPDX-License-Identifier: GPL-2.0-only
/* Shortens names: first the innermost template arguments go, and at last the middle. */
#include "output/short_name.h"

#include <ctype.h>

#define ELLIPSIS "…"
#define SHORT_LEN 80
#define LEVELS_MAX 3
#define HEAD_LEN 40
#define TAIL_LEN 72

/* The length of the name of an operator that has < or >, or of an arrow; else 0. */
static size_t operator_len(const char *at)
{
	if (!strncmp(at, "operator", 8))
		return 8 + MIN(strspn(at + 8, "<>=-"), 3);
	return strncmp(at, "->", 2) ? 0 : 2;
}

/*
 * Keeps @levels of template arguments, and returns whether that leaves at most @max bytes. Rust's
 * `<Type as Trait>::method` has none: its bracket follows no name.
 */
static bool elide(const char *name, u32 levels, char text[SHORT_NAME_SIZE], size_t max)
{
	u32 depth = 0, hidden_from = 0, level = 0;
	u64 is_argument = 0; /* a bit for each open bracket */
	size_t len = 0;

	for (const char *at = name; *at;) {
		size_t run = operator_len(at) ?: 1;
		bool opens = run == 1 && *at == '<', closes = run == 1 && *at == '>' && depth;
		bool follows_name = at > name && (isalnum((u8)at[-1]) || strchr("_] ", at[-1]) ||
						  (at[-1] == ':' && strncmp(at, "<impl ", 6) != 0));

		if (closes) {
			hidden_from = hidden_from == depth ? 0 : hidden_from;
			level -= is_argument >> --depth % 64 & 1;
		}
		if (!hidden_from) {
			if (len + run + strlen(ELLIPSIS) >= SHORT_NAME_SIZE)
				return false;
			len = (char *)mempcpy(text + len, at, run) - text;
		}
		if (opens) {
			is_argument &= ~(1ULL << depth % 64);
			is_argument |= (u64)follows_name << depth++ % 64;
			level += follows_name;
		}
		if (opens && !hidden_from && level > levels) {
			hidden_from = depth;
			len = stpcpy(text + len, ELLIPSIS) - text;
		}
		at += run;
	}
	text[len] = '\0';
	return len <= max;
}

static bool continues_character(char c)
{
	return (c & 0xc0) == 0x80;
}

const char *name_shorten(const char *name, char text[SHORT_NAME_SIZE])
{
	size_t len = strlen(name), head = HEAD_LEN;

	if (len <= SHORT_LEN)
		return name;
	for (u32 levels = LEVELS_MAX + 1; levels--;)
		if (elide(name, levels, text, levels ? SHORT_LEN : SHORT_NAME_SIZE))
			return text;

	const char *tail = name + len - TAIL_LEN;

	while (head && continues_character(name[head]))
		head--;
	while (continues_character(*tail))
		tail++;
	stpcpy(stpcpy(mempcpy(text, name, head), ELLIPSIS), tail);
	return text;
}
