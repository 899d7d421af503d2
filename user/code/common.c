// SPDX-License-Identifier: GPL-2.0-only
/* Sizes common instructions by table. Through Zydis alone, that is a tenth of a large decode. */
#include "code/common.h"

#include "code/step.h"

#define OPERAND_SIZE_PREFIX 0x66
#define ESCAPE 0x0f
#define REX_W 0x08
#define ANY_REG 0xff

enum immediate { IMM_NONE, IMM_8, IMM_16_32, IMM_16_32_64 };

/* A zeroed one is left to Zydis. */
struct form {
	bool known;
	u8 regs; /* the valid values of ModRM.reg, as bits; 0 if there is no ModRM */
	u8 immediate;
	u8 kind;
};

/* clang-format off */
#define BARE(immediate) { true, 0, immediate }
#define MODRM(regs, immediate) { true, regs, immediate }
#define BRANCH(kind, immediate) { true, 0, immediate, kind }
#define ARITHMETIC(first) \
	[(first) ... (first) + 3] = MODRM(ANY_REG, IMM_NONE), \
	[(first) + 4] = BARE(IMM_8), [(first) + 5] = BARE(IMM_16_32)

/* By opcode, with 0x100 added after ESCAPE (SDM volume 2, appendix A). */
static const struct form forms[0x200] = {
	ARITHMETIC(0x00), ARITHMETIC(0x08), ARITHMETIC(0x10), ARITHMETIC(0x18),
	ARITHMETIC(0x20), ARITHMETIC(0x28), ARITHMETIC(0x30), ARITHMETIC(0x38),
	[0x50 ... 0x5f] = BARE(IMM_NONE),		/* push, pop */
	[0x63] = MODRM(ANY_REG, IMM_NONE),		/* movsxd */
	[0x69] = MODRM(ANY_REG, IMM_16_32),		/* imul */
	[0x6b] = MODRM(ANY_REG, IMM_8),
	[0x70 ... 0x7f] = BRANCH(INSN_CONDITIONAL, IMM_8),
	[0x80] = MODRM(ANY_REG, IMM_8),			/* arithmetic */
	[0x81] = MODRM(ANY_REG, IMM_16_32),
	[0x83] = MODRM(ANY_REG, IMM_8),
	[0x84 ... 0x8b] = MODRM(ANY_REG, IMM_NONE),	/* test, xchg, mov */
	[0x8d] = MODRM(ANY_REG, IMM_NONE),		/* lea */
	[0x90 ... 0x99] = BARE(IMM_NONE),		/* nop, xchg, sign extensions */
	[0xa8] = BARE(IMM_8),				/* test */
	[0xa9] = BARE(IMM_16_32),
	[0xb8 ... 0xbf] = BARE(IMM_16_32_64),		/* mov */
	[0xc0 ... 0xc1] = MODRM(ANY_REG, IMM_8),	/* shifts */
	[0xc3] = BRANCH(INSN_RETURN, IMM_NONE),
	[0xc6] = MODRM(0x01, IMM_8),			/* mov */
	[0xc7] = MODRM(0x01, IMM_16_32),
	[0xd0 ... 0xd3] = MODRM(ANY_REG, IMM_NONE),	/* shifts */
	[0xe8] = BRANCH(INSN_CALL, IMM_16_32),
	[0xe9] = BRANCH(INSN_JUMP, IMM_16_32),
	[0xeb] = BRANCH(INSN_JUMP, IMM_8),
	[0xf6] = MODRM(0x01, IMM_8),			/* test */
	[0xf7] = MODRM(0xfc, IMM_NONE),			/* not, neg, mul, div */
	[0x110 ... 0x111] = MODRM(ANY_REG, IMM_NONE),	/* movups */
	[0x11f] = MODRM(0x01, IMM_NONE),		/* nop */
	[0x128 ... 0x129] = MODRM(ANY_REG, IMM_NONE),	/* movaps */
	[0x140 ... 0x14f] = MODRM(ANY_REG, IMM_NONE),	/* cmov */
	[0x16e ... 0x16f] = MODRM(ANY_REG, IMM_NONE),	/* movd, movq, movdqa */
	[0x180 ... 0x18f] = BRANCH(INSN_CONDITIONAL, IMM_16_32),
	[0x190 ... 0x19f] = MODRM(ANY_REG, IMM_NONE),	/* set */
	[0x1af] = MODRM(ANY_REG, IMM_NONE),		/* imul */
	[0x1b6 ... 0x1b7] = MODRM(ANY_REG, IMM_NONE),	/* movzx */
	[0x1be ... 0x1bf] = MODRM(ANY_REG, IMM_NONE),	/* movsx */
	[0x1ef] = MODRM(ANY_REG, IMM_NONE),		/* pxor */
};
/* clang-format on */

/* The size of a ModRM byte, with its SIB byte and displacement. */
static unsigned int modrm_size(const u8 *modrm)
{
	static const u8 displacements[] = { 0, 1, 4, 0 };
	unsigned int mod = modrm[0] >> 6, has_sib = (mod != 3) & ((modrm[0] & 7) == 4);
	unsigned int has_no_base = !mod & ((modrm[has_sib] & 7) == 5);

	return 1 + has_sib + displacements[mod] + has_no_base * 4;
}

static void set_branch(struct insn *insn, const struct form *form, const u8 *immediate, u64 next)
{
	static const u8 types[] = { [INSN_CONDITIONAL] = BRANCH_CONDITIONAL,
				    [INSN_JUMP] = BRANCH_JUMP,
				    [INSN_CALL] = BRANCH_CALL,
				    [INSN_RETURN] = BRANCH_RETURN };
	s32 distance;

	memcpy(&distance, immediate, sizeof(distance));
	insn->kind = form->kind;
	insn->branch = types[form->kind];
	if (form->immediate)
		insn->target =
			next + (u64)(s64)(form->immediate == IMM_8 ? (int8_t)distance : distance);
}

bool common_insn_decode(const u8 *bytes, u64 vaddr, struct insn *out)
{
	/* By the immediate, then: no prefix, the operand size prefix, REX.W, both. */
	static const u8 sizes[][4] = {
		{ 0, 0, 0, 0 }, { 1, 1, 1, 1 }, { 4, 2, 4, 4 }, { 4, 2, 8, 8 }
	};
	bool narrow = bytes[0] == OPERAND_SIZE_PREFIX;
	const u8 *at = bytes + narrow;
	bool rex = at[0] >> 4 == 4, wide = rex & !!(at[0] & REX_W);

	at += rex;

	bool escaped = at[0] == ESCAPE;
	unsigned int opcode = escaped << 8 | at[escaped];
	const struct form *form = &forms[opcode];

	at += 1 + escaped;
	if (!form->known || (form->kind && narrow) ||
	    (form->regs && !(form->regs >> (at[0] >> 3 & 7) & 1)) ||
	    (opcode == 0x8d && at[0] >> 6 == 3))
		return false;
	at += modrm_size(at) * !!form->regs;
	*out = (struct insn){ .size = at - bytes + sizes[form->immediate][narrow | wide << 1] };
	if (form->kind)
		set_branch(out, form, at, vaddr + out->size);
	return true;
}
