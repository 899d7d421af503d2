// SPDX-License-Identifier: GPL-2.0-only
/* Messages that point at a place in a script. */
#include <stdarg.h>
#include <stdio.h>

#include "script/tree.h"

/* Of a long line, this many bytes are shown on each side of the caret. */
#define CONTEXT 120

static bool continues_character(char c)
{
	return (c & 0xc0) == 0x80;
}

/* A control character becomes one '?', so that the carets still line up. */
static void put_text(FILE *out, const char *text, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		u8 c = text[i];

		if (c == 0xc2 && i + 1 < len && (text[i + 1] & 0xe0) == 0x80) {
			i++;
			c = '?';
		}
		fputc((c < ' ' && c != '\t') || c == 0x7f ? '?' : c, out);
	}
}

static void put_excerpt(FILE *out, const char *line, const char *at, size_t len)
{
	const char *end = at + MIN(strcspn(at, "\r\n"), CONTEXT);

	if (at - line > CONTEXT)
		line = at - CONTEXT;
	while (line < at && continues_character(*line))
		line++;
	while (end > at && continues_character(*end))
		end--;
	put_text(out, line, end - line);
	fputc('\n', out);
	for (const char *c = line; c < at; c++)
		if (!continues_character(*c))
			fputc(*c == '\t' ? '\t' : ' ', out);
	fputc('^', out);
	for (const char *c = at + 1; c < end && c < at + len; c++)
		if (!continues_character(*c))
			fputc('~', out);
	fputc('\n', out);
}

void script_report(const struct script *script, struct text_range span, const char *format, ...)
{
	const char *at = script->text + span.start, *line = script->text;
	u32 number = 1, column = 1;
	char message[1024];
	va_list args;

	for (const char *c = script->text; c < at; c++) {
		if (*c == '\n' || (*c == '\r' && c[1] != '\n')) {
			line = c + 1;
			number++;
			column = 1;
		} else if (!continues_character(*c)) {
			column++;
		}
	}
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	put_text(stderr, script->name, strlen(script->name));
	fprintf(stderr, ":%u:%u: ", number, column);
	put_text(stderr, message, strlen(message));
	fputc('\n', stderr);
	put_excerpt(stderr, line, at, span.len);
}
