/* SPDX-License-Identifier: GPL-2.0-only */
/* x86 instructions that are newer than Zydis 4.0, by the rules that their encodings follow. */
#pragma once

#include "code/insn.h"

/* Decodes an instruction that Zydis has refused. *@name is its mnemonic if it branches, or NULL. */
bool recent_insn_decode(enum code_mode mode, const u8 *bytes, size_t size, struct insn *out,
			const char **name);
/*
 * Writes the instruction of 64-bit mode at @bytes with a REX prefix in the place of its REX2: the
 * same but for its registers, and *@shorter bytes shorter. Returns how many bytes it wrote, or 0.
 */
size_t recent_without_rex2(const u8 *bytes, size_t size, u8 out[INSN_MAX_SIZE], u8 *shorter);
