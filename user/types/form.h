/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How registers are shown as typed values: a text with holes for numbers. Unlike a type, a form
 * outlasts the file that it came from. A zeroed one is empty. Functions return 0 or -ENOMEM.
 */
#pragma once

#include "base/vec.h"
#include "types/prototype.h"

struct form {
	byte_vec text, names;
	VEC(struct hole) holes;
	VEC(struct named_number) numbers;
};

/* For a number of @type in the first word. */
int form_of_scalar(struct form *form, const struct datatype *type);
/* For the parameters, whose words are @args, as in perfdata/values.h. */
int form_of_parameters(struct form *form, const struct prototype *prototype,
		       const struct arg args[MAX_ARGS]);
/* The same for the result, in the first word. */
int form_of_result(struct form *form, const struct prototype *prototype);
/* Appends the text, with its holes filled from @words; or if that is NULL, with a `?` for each. */
int form_fill(const struct form *form, const u64 *words, byte_vec *to);
bool form_equals(const struct form *a, const struct form *b);
void form_fini(struct form *form);
