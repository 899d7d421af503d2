// SPDX-License-Identifier: GPL-2.0-only
/* Messages for the user. */
#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>

PRINTF(3, 0) static void print(const char *prefix, int err, const char *format, va_list args)
{
	char text[2048], safe[4 * sizeof(text)], *out = safe;

	vsnprintf(text, sizeof(text), format, args);
	for (const u8 *c = (const u8 *)text; *c; c++) {
		/* U+0080 to U+009F are control characters too. */
		if (*c < ' ' || *c == 0x7f || (*c == 0xc2 && (c[1] & 0xe0) == 0x80))
			out += sprintf(out, "\\x%02x", *c == 0xc2 ? *++c : *c);
		else
			*out++ = *c;
	}
	*out = '\0';
	fprintf(stderr, "%s: %s%s%s\n", prefix, safe, err ? ": " : "", err ? strerror(-err) : "");
}

void diag(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print("ptsnap", 0, format, args);
	va_end(args);
}

void diag_hint(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print("hint", 0, format, args);
	va_end(args);
}

void diag_errno(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print("ptsnap", err, format, args);
	va_end(args);
}
