/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The values of a window, or of a watched call, as a capture has them. Each is a byte for its role,
 * then its name, its type and its text, and each of those ends with a NUL.
 */
#pragma once

#include "base/vec.h"

enum value_role {
	VALUE_NOTE = 'n', /* of a `note` clause; it has no type */
	VALUE_PARAMETER = 'p',
	VALUE_RESULT = 'r', /* a function whose type is known has one; its text is "" for void */
};

#define VALUE_UNKNOWN "?"

struct values {
	const char *at;
	size_t size;
};

struct value {
	const char *name, *type, *text;
};

/* Appends all but the text and its NUL. Returns 0 or -ENOMEM. */
int values_begin(byte_vec *to, enum value_role role, const char *name, const char *type);
/* Moves @rest past its next value of @role. One that is cut short is none. */
bool values_next(struct values *rest, enum value_role role, struct value *out);
/* The text of the value of @role that is called @name, or NULL. */
const char *values_find(struct values values, enum value_role role, const char *name);
