/* SPDX-License-Identifier: GPL-2.0-only */
/* A function, as the decoders and the call stacks see it. user/symbols makes and owns them. */
#pragma once

#include "base/base.h"

/* Functions can jump to each other for ever. Past this many, tail calls become siblings. */
#define TAIL_CHAIN_MAX 32
/* The size of `jmp *%r11`, with which glibc's lazy binder leaves. It may have a `bnd` prefix. */
#define BINDER_JUMP_SIZE 3

enum function_role {
	ROLE_HIDDEN = 1 << 0, /* a PLT stub or a thunk: never a frame of its own */
	ROLE_RETPOLINE = 1 << 1, /* its inner call and return stand for one jump or one return */
	ROLE_SETJMP = 1 << 2, /* may return a second time, by a jump */
	ROLE_SWITCHER = 1 << 3, /* goes on on another stack: swapcontext, setcontext, gogo */
	ROLE_SWITCH_TO = 1 << 4, /* the kernel's __switch_to: it returns in another thread */
	ROLE_PROBE = 1 << 5, /* probe machinery: hidden, with all that it calls */
	ROLE_UNNAMED = 1 << 6, /* stands for code that no symbol covers */
	ROLE_CALLED_PIECE = 1 << 7, /* a sampled stack has it on top of its parent */
	ROLE_NEVER_RETURNS = 1 << 8, /* a call of it only feeds the return predictor */
};

/* One for each symbol of an image, wherever and however often the image is mapped. Immutable. */
struct function {
	u32 id; /* dense, from 0, among all the functions of an opened trace */
	u32 roles;
	const char *name;
	const char *file; /* the last part of its path */
	bool is_generated; /* its code comes from no ELF file, and is not the kernel's */
	bool is_inlined; /* it stands for all inlined copies in the image, and has no addresses */
	bool is_nameless; /* no symbol covers it, though an unwind table may: "libc.so.6+0x3be80" */
	bool unwinds; /* its name says that it ends a longjmp or a stage of a throw */
	u64 start, end; /* in the addresses of the image */
	const struct function *parent; /* of a piece such as NAME.cold, else NULL */
	const void *image; /* for the maker's use */
};

/* Sets what follows from its name. */
static inline void function_read_name(struct function *function)
{
	function->is_nameless = strstr(function->name, "+0x");
	function->unwinds = strstr(function->name, "longjmp") ||
			    !strncmp(function->name, "_Unwind_", strlen("_Unwind_"));
}

static inline bool function_is_plain(const struct function *function)
{
	return !(function->roles & ~ROLE_UNNAMED) && !function->parent;
}

/* A PLT entry, or a thunk that only jumps. */
static inline bool function_is_stub(const struct function *function)
{
	return (function->roles & ~ROLE_UNNAMED) == ROLE_HIDDEN;
}

/*
 * The lazy binder of a stripped dynamic linker can only be told by how it comes and goes: through a
 * stub, and with a jump of this size.
 */
static inline bool may_end_binder(const struct function *function, u8 jump_size)
{
	return (jump_size == BINDER_JUMP_SIZE || jump_size == BINDER_JUMP_SIZE + 1) &&
	       function->is_nameless;
}
