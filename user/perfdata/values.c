// SPDX-License-Identifier: GPL-2.0-only
/* Writes and reads the values of windows. */
#include "perfdata/values.h"

int values_begin(byte_vec *to, enum value_role role, const char *name, const char *type)
{
	return vec_push(to, role)			      ?:
		       vec_append(to, name, strlen(name) + 1) ?:
		       vec_append(to, type, strlen(type) + 1);
}

static const char *take_text(struct values *rest)
{
	const char *text = rest->at, *end = rest->size ? memchr(text, '\0', rest->size) : NULL;

	if (!end) {
		rest->size = 0;
		return NULL;
	}
	rest->size -= end + 1 - text;
	rest->at = end + 1;
	return text;
}

bool values_next(struct values *rest, enum value_role role, struct value *out)
{
	for (;;) {
		const char *head = take_text(rest), *type = take_text(rest),
			   *text = take_text(rest);

		if (!head || !type || !text)
			return false;
		if (*head == (char)role) {
			*out = (struct value){ head + 1, type, text };
			return true;
		}
	}
}

const char *values_find(struct values values, enum value_role role, const char *name)
{
	for (struct value value; values_next(&values, role, &value);)
		if (!strcmp(value.name, name))
			return value.text;
	return NULL;
}
