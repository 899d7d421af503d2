/* SPDX-License-Identifier: GPL-2.0-only */
/* The strings, slices, vectors and smart pointers of C++'s, Rust's and Go's libraries. */
#pragma once

#include "types/datatype.h"

enum container_kind {
	CONTAINER_NONE,
	CONTAINER_POINTER, /* it stands for the pointer in `data` */
	CONTAINER_ITEMS, /* `data` points to an array; `length` counts it, unless of size 0 */
	CONTAINER_TEXT, /* the same, of text, which otherwise ends at a NUL */
	CONTAINER_LIBCXX_STRING, /* has its text within itself while that is short */
};

struct container {
	enum container_kind kind;
	struct leaf data, length;
	struct datatype item;
};

struct container container_of_type(const struct datatype *type);
