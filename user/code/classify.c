// SPDX-License-Identifier: GPL-2.0-only
/* Classifies and prints instructions: x86 through Zydis, Arm's few branches by their bits. */
#include "code/insn.h"

#include <Zydis/Zydis.h>
#include <pthread.h>
#include <stdio.h>

#include "code/common.h"
#include "code/recent.h"
#include "code/step.h"

static ZydisDecoder decoders[CODE_ARM64], minimal_decoders[CODE_ARM64];
static ZydisFormatter formatter;
static pthread_once_t zydis_once = PTHREAD_ONCE_INIT;

static void init_zydis(void)
{
	ZydisDecoderInit(&decoders[CODE_X86_64], ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderInit(&decoders[CODE_X86_32], ZYDIS_MACHINE_MODE_LEGACY_32,
			 ZYDIS_STACK_WIDTH_32);
	ZydisDecoderInit(&decoders[CODE_X86_16], ZYDIS_MACHINE_MODE_LEGACY_16,
			 ZYDIS_STACK_WIDTH_16);
	for (size_t i = 0; i < ARRAY_SIZE(decoders); i++) {
		minimal_decoders[i] = decoders[i];
		ZydisDecoderEnableMode(&minimal_decoders[i], ZYDIS_DECODER_MODE_MINIMAL, true);
	}
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
}

static void classify(struct insn *insn, enum insn_kind kind, enum branch_type branch)
{
	insn->kind = kind;
	insn->branch = branch;
}

/* The instructions that change flow without being a near branch (SDM, "COFI Tracing"). */
static void classify_system(const ZydisDecodedInstruction *x86, struct insn *insn)
{
	switch (x86->mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return classify(insn, INSN_FAR_CALL, BRANCH_SYSCALL);
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
		return classify(insn, INSN_FAR_CALL, BRANCH_INT);
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return classify(insn, INSN_FAR_RETURN, BRANCH_SYSRET);
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
	case ZYDIS_MNEMONIC_RSM:
		return classify(insn, INSN_FAR_RETURN, BRANCH_IRET);
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return classify(insn, INSN_FAR_RETURN, BRANCH_VM_ENTRY);
	case ZYDIS_MNEMONIC_PTWRITE:
		return classify(insn, INSN_PTWRITE, BRANCH_NONE);
	case ZYDIS_MNEMONIC_MOV:
		if (x86->opcode_map == ZYDIS_OPCODE_MAP_0F && x86->opcode == 0x22 &&
		    x86->raw.modrm.reg == 3)
			classify(insn, INSN_SET_CR3, BRANCH_NONE);
		return;
	default:
		return;
	}
}

static void classify_x86(const ZydisDecodedInstruction *x86, struct insn *insn)
{
	bool relative = x86->raw.imm[0].is_relative;
	bool far = x86->opcode == 0x9a || x86->opcode == 0xea || x86->opcode == 0xca ||
		   x86->opcode == 0xcb || (x86->opcode == 0xff && x86->raw.modrm.reg & 1);

	switch (x86->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		if (far)
			return classify(insn, INSN_FAR_CALL, BRANCH_CALL);
		return classify(insn, relative ? INSN_CALL : INSN_INDIRECT_CALL, BRANCH_CALL);
	case ZYDIS_MNEMONIC_JMP:
		if (far)
			return classify(insn, INSN_FAR_RETURN, BRANCH_JUMP);
		return classify(insn, relative ? INSN_JUMP : INSN_INDIRECT_JUMP, BRANCH_JUMP);
	case ZYDIS_MNEMONIC_RET:
		return classify(insn, far ? INSN_FAR_RETURN : INSN_RETURN, BRANCH_RETURN);
	case ZYDIS_MNEMONIC_XBEGIN: /* only an abort goes to its target */
		return;
	default:
		if (relative)
			return classify(insn, INSN_CONDITIONAL, BRANCH_CONDITIONAL);
		return classify_system(x86, insn);
	}
}

static bool decode_x86(enum code_mode mode, const u8 *bytes, size_t size, u64 vaddr,
		       struct insn *out)
{
	ZydisDecodedInstruction x86;
	const char *name;

	pthread_once(&zydis_once, init_zydis);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&minimal_decoders[mode], NULL, bytes, size,
						      &x86)))
		return recent_insn_decode(mode, bytes, size, out, &name);

	*out = (struct insn){ .size = x86.length };
	classify_x86(&x86, out);
	if (out->kind >= INSN_CONDITIONAL && out->kind <= INSN_CALL) {
		out->target = vaddr + x86.length + x86.raw.imm[0].value.u;
		if (mode != CODE_X86_64)
			out->target = (u32)out->target;
	}
	return true;
}

static bool decode_rex2(const u8 *bytes, size_t size, u64 vaddr, struct insn *out)
{
	u8 legacy[INSN_MAX_SIZE], shorter;
	size_t legacy_size = recent_without_rex2(bytes, size, legacy, &shorter);

	if (!legacy_size || !decode_x86(CODE_X86_64, legacy, legacy_size, vaddr + shorter, out))
		return false;
	out->size += shorter;
	return true;
}

/* The target of an Arm branch whose word offset is the @bits bits of @word from bit @low. */
static u64 arm_target(u64 vaddr, u32 word, int low, int bits)
{
	return vaddr + (u64)((s32)(word << (32 - low - bits)) >> (32 - bits)) * 4;
}

static void decode_arm(u32 word, u64 vaddr, struct insn *insn)
{
	*insn = (struct insn){ .size = 4 };
	if ((word & 0x7c000000) == 0x14000000) { /* B, BL */
		classify(insn, word >> 31 ? INSN_CALL : INSN_JUMP,
			 word >> 31 ? BRANCH_CALL : BRANCH_JUMP);
		insn->target = arm_target(vaddr, word, 0, 26);
	} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* B.cond, CB(N)Z */
		classify(insn, INSN_CONDITIONAL, BRANCH_CONDITIONAL);
		insn->target = arm_target(vaddr, word, 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) { /* TB(N)Z */
		classify(insn, INSN_CONDITIONAL, BRANCH_CONDITIONAL);
		insn->target = arm_target(vaddr, word, 5, 14);
	} else if ((word & 0xfeff0000) == 0xd61f0000) { /* BR, with or without authentication */
		classify(insn, INSN_INDIRECT_JUMP, BRANCH_JUMP);
	} else if ((word & 0xfeff0000) == 0xd63f0000) {
		classify(insn, INSN_INDIRECT_CALL, BRANCH_CALL);
	} else if (word >> 16 == 0xd65f) {
		classify(insn, INSN_RETURN, BRANCH_RETURN);
	} else if (word >> 16 == 0xd69f) {
		classify(insn, INSN_FAR_RETURN, BRANCH_IRET);
	}
}

bool insn_decode(enum code_mode mode, const u8 *bytes, size_t size, u64 vaddr, struct insn *out)
{
	u32 word;

	if (mode == CODE_X86_64 && size >= INSN_MAX_SIZE && common_insn_decode(bytes, vaddr, out))
		return true;
	if (mode != CODE_ARM64)
		return size && (decode_x86(mode, bytes, size, vaddr, out) ||
				(mode == CODE_X86_64 && decode_rex2(bytes, size, vaddr, out)));
	if (size < sizeof(word))
		return false;
	memcpy(&word, bytes, sizeof(word));
	decode_arm(word, vaddr, out);
	return true;
}

/* One that Zydis cannot print is listed as its bytes, unless its name is known. */
static size_t format_recent(enum code_mode mode, const u8 *bytes, size_t size, char *text,
			    size_t text_size)
{
	const char *name = NULL;
	struct insn insn;

	if (!recent_insn_decode(mode, bytes, size, &insn, &name) &&
	    !insn_decode(mode, bytes, size, 0, &insn))
		return 0;

	size_t len = snprintf(text, text_size, "%s", name ?: ".byte");
	for (size_t i = 0; !name && i < insn.size && len < text_size; i++)
		len += snprintf(text + len, text_size - len, "%c0x%02x", i ? ',' : ' ', bytes[i]);
	return insn.size;
}

size_t insn_format(enum code_mode mode, const u8 *bytes, size_t size, u64 vaddr, char *text,
		   size_t text_size)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction x86;
	u32 word;

	if (mode == CODE_ARM64) {
		if (size < sizeof(word))
			return 0;
		memcpy(&word, bytes, sizeof(word));
		snprintf(text, text_size, ".inst 0x%08x", word);
		return sizeof(word);
	}
	pthread_once(&zydis_once, init_zydis);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoders[mode], bytes, size, &x86, operands)) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &x86, operands,
							x86.operand_count_visible, text, text_size,
							vaddr, NULL)))
		return format_recent(mode, bytes, size, text, text_size);
	return x86.length;
}
