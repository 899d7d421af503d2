/* SPDX-License-Identifier: GPL-2.0-only */
/* What the emulator needs to know of x86 instructions and of QEMU's blocks of them. */
#pragma once

#include "guest.h"

#define INSN_MAX_SIZE 15
#define INT3_OPCODE 0xcc
#define GUEST_PAGE_SIZE UINT64_C(4096)

enum insn_kind {
	INSN_PLAIN,
	INSN_CONDITIONAL,
	INSN_JUMP,
	INSN_CALL,
	INSN_CALL_NEXT, /* reads the IP, and is left out of return compression */
	INSN_INDIRECT_JUMP,
	INSN_INDIRECT_CALL,
	INSN_RETURN,
	INSN_FAR,
	INSN_IRET,
	INSN_MOV_CR3,
	INSN_CPUID,
	INSN_RDMSR,
	INSN_WRMSR,
	INSN_RDPMC,
	INSN_RDTSC,
	INSN_PTWRITE,
	INSN_HLT,
	INSN_INT3,
	INSN_LGDT,
	INSN_LIDT,
	INSN_KIND_COUNT
};

/* QEMU reuses a block at other virtual addresses, so these are offsets in its first page. */
struct block {
	uint16_t last_kind;
	uint16_t count;
	uint16_t offsets[]; /* of each instruction, then of the end; the code follows */
};

static inline const uint8_t *block_code(const struct block *block)
{
	return (const uint8_t *)&block->offsets[block->count + 1];
}

enum insn_kind insn_classify(const struct qemu_plugin_insn *insn);

/* Equal blocks are shared and never freed, as QEMU does not say when it drops a translation. */
const struct block *block_describe(const struct qemu_plugin_tb *tb);

struct ptwrite {
	uint64_t value;
	bool is_wide;
	unsigned int size; /* of the instruction */
};

/* Decodes the PTWRITE at @ip and fetches its operand. Fails if memory is not mapped. */
bool ptwrite_fetch(struct guest *guest, uint64_t ip, struct ptwrite *out);
