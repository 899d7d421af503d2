/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names from traced programs are any bytes at all. These functions keep them text: valid UTF-8,
 * on one line, with nothing that a terminal or a parser would act on.
 */
#pragma once

#include "base/vec.h"
#include "output/short_name.h"
#include "output/writer.h"

enum escaping {
	ESCAPE_TEXT, /* control characters and stray bytes become \xNN */
	ESCAPE_FOLDED, /* the same, and so do semicolons, which separate frames */
	ESCAPE_JSON, /* the inside of a JSON string; a stray byte reads back as \xNN */
};

void put_escaped(struct writer *out, const char *text, enum escaping escaping);
/* Appends to @to, without a NUL. Returns 0 or -ENOMEM. */
int append_escaped(byte_vec *to, const char *text, enum escaping escaping);

static inline void put_text(struct writer *out, const char *text)
{
	put_escaped(out, text, ESCAPE_TEXT);
}

/* For a function's name, which is shortened unless `whole_names` is set. */
static inline void put_name(struct writer *out, const char *name)
{
	char brief[SHORT_NAME_SIZE];

	put_text(out, out->whole_names ? name : name_shorten(name, brief));
}

static inline void put_json_string(struct writer *out, const char *text)
{
	put_char(out, '"');
	put_escaped(out, text, ESCAPE_JSON);
	put_char(out, '"');
}

/* A comma, then a JSON field: null if @text is NULL. */
static inline void put_json_text(struct writer *out, const char *key, const char *text)
{
	put_str(out, ", \"");
	put_str(out, key);
	put_str(out, text ? "\": " : "\": null");
	if (text)
		put_json_string(out, text);
}
