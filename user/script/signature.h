/* SPDX-License-Identifier: GPL-2.0-only */
/* What is known of the types of a probe's arguments and result. */
#pragma once

#include "base/base.h"
#include "rules.h"

/* A way to read a register as a number. */
enum reading {
	READ_S8,
	READ_U8,
	READ_S16,
	READ_U16,
	READ_S32,
	READ_U32,
	READ_S64, /* pointers too, so that an error in a kernel pointer is negative */
	READ_U64,
	READ_INT_OR_LONG, /* an int if the upper half is 0, else a long */
	/* The guess where just one must do: an int if in 0xf0000000..0xffffffff, else a long. */
	READ_LIKELIEST,
};

/* Between them, these two give the value of an int, a long, or either's unsigned form. */
#define ANY_READING (1 << READ_U64 | 1 << READ_INT_OR_LONG)

struct value_type {
	u16 readings; /* a bit for each that may be right; 0 before anything is known */
	u16 is_declared; /* DWARF or BTF says so: the rest of the register is no part of it */
};

#define SIGNATURE_RESULT MAX_ARGS
#define SIGNATURE_VALUES (MAX_ARGS + 1)

struct signature {
	struct value_type values[SIGNATURE_VALUES]; /* arg0 to arg5, then retval */
};

/* @size is 1, 2, 4 or 8. */
static inline enum reading reading_of(u32 size, bool is_signed)
{
	return 2 * __builtin_ctz(size) + !is_signed;
}

static inline u32 reading_size(enum reading reading)
{
	return reading >= READ_INT_OR_LONG ? 8 : 1 << reading / 2;
}

static inline bool reading_is_signed(enum reading reading)
{
	return reading >= READ_INT_OR_LONG || reading % 2 == 0;
}

/* The readings of an integer of @size bytes whose sign is not known. */
static inline u16 readings_of_size(u32 size)
{
	return 3 << reading_of(size, true);
}

/* Nothing is known of an integer whose size is not that of a register's part. */
static inline struct value_type declared_type(u64 size, bool is_signed)
{
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return (struct value_type){ 0 };
	return (struct value_type){ 1 << reading_of(size, is_signed), true };
}

/* Makes @into, which starts zeroed, stand for the calls of @other too. */
static inline void signature_merge(struct signature *into, const struct signature *other)
{
	for (int i = 0; i < SIGNATURE_VALUES; i++) {
		struct value_type *type = &into->values[i];

		type->is_declared =
			other->values[i].is_declared && (type->is_declared || !type->readings);
		type->readings |= other->values[i].readings ?: ANY_READING;
	}
}
