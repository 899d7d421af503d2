/* SPDX-License-Identifier: GPL-2.0-only */
/* A short cut past Zydis, for the x86-64 instructions that compilers use most. */
#pragma once

#include "code/insn.h"

/*
 * Like insn_decode() on INSN_MAX_SIZE bytes, but false only means that the instruction is not one
 * of those. A test holds every answer against Zydis.
 */
bool common_insn_decode(const u8 *bytes, u64 vaddr, struct insn *out);
