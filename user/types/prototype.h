/* SPDX-License-Identifier: GPL-2.0-only */
/* A function's parameters and result: their types, and where they are as a call begins or ends. */
#pragma once

#include "rules.h"
#include "types/datatype.h"

#define PARAMETERS_MAX 24
#define PIECES_MAX 9 /* Go's registers for arguments */

enum type_keyword { KEYWORD_NONE, KEYWORD_STRUCT /* or union, or class */, KEYWORD_ENUM };

/* A type's name, as written in a cast. */
struct type_name {
	const char *text;
	enum type_keyword keyword;
};

/* Some bytes of a value. */
struct value_piece {
	u32 offset, size;
	enum { PIECE_IN_REGISTER, PIECE_ON_STACK, PIECE_IS_CONSTANT } place;
	s64 value; /* by `place`: an enum reg, an offset from SP at the entry, or the constant */
};

struct parameter {
	const char *name; /* may be NULL */
	struct datatype type;
	bool is_indirect; /* its piece is the address of its value */
	bool is_unused; /* the compiler keeps no value of it, so callers need not have passed one */
	bool is_in_vector; /* some of it is in a vector register, which BPF cannot read */
	u32 pieces_len; /* those that are known */
	struct value_piece pieces[PIECES_MAX];
};

/* A zeroed one says that nothing is known. */
struct prototype {
	bool is_known, is_variadic;
	bool of_kernel;
	bool has_more_results; /* Go may have several */
	struct parameter result;
	u32 len;
	struct parameter parameters[PARAMETERS_MAX];
};

/* The piece that holds all of these bytes of @parameter, or NULL. */
const struct value_piece *parameter_piece_at(const struct parameter *parameter, u64 offset,
					     u64 size);
/* The index of the one of @args that starts at byte @offset of @piece, or -1. */
int piece_arg(const struct value_piece *piece, u64 offset, const struct arg args[MAX_ARGS]);
/* "int (struct client *c, int flags)", to be freed; or NULL. */
char *prototype_spell(const struct prototype *prototype);

/* convention.c: places values as a calling convention does. Start with the result. */

enum abi { ABI_C, ABI_CXX, ABI_RUST, ABI_GO, ABI_I386 };

/* Set the first two, and zero the rest. */
struct convention {
	enum abi abi;
	bool is_lost; /* nothing more can be placed */
	u32 registers, vectors, stack_size; /* that are taken */
};

enum abi abi_of_language(int dwarf_language);
/* Whether @reg, an enum reg, is one that arguments come in. */
bool abi_passes_in(enum abi abi, int reg);
/* These fill in all but the name and the type. The caller may have set `is_indirect`. */
void convention_place_result(struct convention *convention, struct parameter *result);
void convention_place(struct convention *convention, struct parameter *parameter);
