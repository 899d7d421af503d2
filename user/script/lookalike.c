// SPDX-License-Identifier: GPL-2.0-only
/* Names the characters that a user cannot tell from the ones that a script takes. */
#include "script/lookalike.h"

#define TYPE_SPACE "type a plain space"

static const struct lookalike lookalikes[] = {
	{ "\u00a0", "a no-break space (U+00A0)", TYPE_SPACE },
	{ "\u2007", "a no-break space (U+2007)", TYPE_SPACE },
	{ "\u202f", "a narrow no-break space (U+202F)", TYPE_SPACE },
	{ "\u2002", "an en space (U+2002)", TYPE_SPACE },
	{ "\u2003", "an em space (U+2003)", TYPE_SPACE },
	{ "\u2009", "a thin space (U+2009)", TYPE_SPACE },
	{ "\u3000", "an ideographic space (U+3000)", TYPE_SPACE },
	{ "\u200b", "a zero-width space (U+200B)", "delete it" },
	{ "\u2060", "a word joiner (U+2060)", "delete it" },
	{ "\ufeff", "a byte order mark (U+FEFF)", "delete it" },
	{ "\u2018", "a curly quote (U+2018)", "type '" },
	{ "\u2019", "a curly quote (U+2019)", "type '" },
	{ "\u201c", "a curly quote (U+201C)", "type \"" },
	{ "\u201d", "a curly quote (U+201D)", "type \"" },
	{ "\u2013", "an en dash (U+2013)", "type -" },
	{ "\u2212", "a minus sign (U+2212)", "type -" },
};

const struct lookalike *lookalike_find(const char *text, size_t len, size_t *offset)
{
	for (size_t at = 0; at < len; at++) {
		for (size_t i = 0; text[at] & 0x80 && i < ARRAY_SIZE(lookalikes); i++) {
			if (!strncmp(text + at, lookalikes[i].bytes, strlen(lookalikes[i].bytes))) {
				*offset = at;
				return &lookalikes[i];
			}
		}
	}
	return NULL;
}
