/* SPDX-License-Identifier: GPL-2.0-only */
/* One machine instruction, as far as control flow goes. */
#pragma once

#include "base/base.h"

#define INSN_MAX_SIZE 15

enum code_mode { CODE_X86_64, CODE_X86_32, CODE_X86_16, CODE_ARM64 };

enum insn_kind {
	INSN_PLAIN,
	INSN_CONDITIONAL, /* these three have a target */
	INSN_JUMP,
	INSN_CALL,
	INSN_RETURN,
	INSN_INDIRECT_JUMP,
	INSN_INDIRECT_CALL,
	INSN_FAR_CALL,
	INSN_FAR_RETURN, /* far jumps too */
	INSN_PTWRITE,
	INSN_SET_CR3,
};

struct insn {
	u8 size;
	u8 kind;
	u8 branch; /* its enum branch_type */
	u64 target;
};

/* Returns false if the @size bytes, which lie at @vaddr, do not start with a valid instruction. */
bool insn_decode(enum code_mode mode, const u8 *bytes, size_t size, u64 vaddr, struct insn *out);
/* Writes the instruction as text, and returns its size; or 0. */
size_t insn_format(enum code_mode mode, const u8 *bytes, size_t size, u64 vaddr, char *text,
		   size_t text_size);
