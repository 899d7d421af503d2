// SPDX-License-Identifier: GPL-2.0-only
/* Decodes instructions with Zydis, and knows what Linux does with a uprobe on each. */
#include "probe/instruction.h"

#include "rules.h"

bool places_hold(const place_vec *places, struct place place)
{
	vec_for_each(known, places)
		if (place_is(*known, place))
			return true;
	return false;
}

int places_add(place_vec *places, struct place place)
{
	return places_hold(places, place) ? 0 : vec_push(places, place);
}

bool site_is_code(struct place place)
{
	size_t len;
	const struct image_segment *segments = image_segments(place.binary->image, &len);

	for (size_t i = 0; i < len; i++)
		if (place.vaddr - segments[i].vaddr < segments[i].file_size)
			return segments[i].executable;
	return false;
}

static bool decode(struct place place, bool has_operands, struct instruction *out)
{
	size_t size;
	const u8 *bytes = image_at(place.binary->image, place.vaddr, &size);
	ZydisDecoder decoder;

	if (binary_is_32bit(place.binary))
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, !has_operands);
	out->operands[0].type = out->operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
	if (!bytes || !site_is_code(place) ||
	    ZYAN_FAILED(has_operands ? ZydisDecoderDecodeFull(&decoder, bytes, size, &out->info,
							      out->operands) :
				       ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size,
								     &out->info)))
		return false;
	out->vaddr = place.vaddr;
	out->may_have_shadow_stack = place.binary->may_have_shadow_stack;
	out->next_vaddr = place.vaddr + out->info.length;
	return true;
}

bool instruction_decode(struct place place, struct instruction *out)
{
	return decode(place, true, out);
}

bool instruction_skim(struct place place, struct instruction *out)
{
	if (!decode(place, false, out))
		return false;
	switch (out->info.mnemonic) {
	case ZYDIS_MNEMONIC_JB ... ZYDIS_MNEMONIC_JZ:
	case ZYDIS_MNEMONIC_LOOP ... ZYDIS_MNEMONIC_LOOPNE:
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_MOVSXD:
		return decode(place, true, out);
	default:
		return true;
	}
}

int instruction_register(ZydisRegister name)
{
	static const u8 regs[] = { PT_AX, PT_CX, PT_DX,	 PT_BX,	 PT_SP,	 PT_BP,	 PT_SI,	 PT_DI,
				   PT_R8, PT_R9, PT_R10, PT_R11, PT_R12, PT_R13, PT_R14, PT_R15 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ?
		       regs[whole - ZYDIS_REGISTER_RAX] :
		       NO_REG;
}

bool instruction_address(const struct instruction *instruction, int operand, u64 *vaddr)
{
	return operand < instruction->info.operand_count_visible &&
	       ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction->info,
						     &instruction->operands[operand],
						     instruction->vaddr, vaddr));
}

bool instruction_takes_probe(const struct instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;

	/* Linux takes a VEX or EVEX opcode for a legacy one, and may emulate that. */
	if (info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return false;
	/* It refuses LOCK, and the prefixes of segments other than FS and GS. */
	for (int i = 0; i < info->raw.prefix_count; i++)
		if (strchr("\x26\x2e\x36\x3e\xf0", info->raw.prefixes[i].value))
			return false;
	/* Many kernels leave a probed call off the shadow stack, and its return is then fatal. */
	if (info->mnemonic == ZYDIS_MNEMONIC_CALL && instruction->may_have_shadow_stack)
		return false;
	/* From 6.18 it rewrites a probed NOP of five bytes, and later one of ten, into a call. */
	if (info->mnemonic == ZYDIS_MNEMONIC_NOP && (info->length == 5 || info->length == 10))
		return false;
	return info->meta.category != ZYDIS_CATEGORY_INTERRUPT &&
	       info->meta.category != ZYDIS_CATEGORY_IO && info->mnemonic != ZYDIS_MNEMONIC_HLT &&
	       info->mnemonic != ZYDIS_MNEMONIC_XBEGIN;
}

u8 instruction_condition(const struct instruction *instruction)
{
	u8 opcode = instruction->info.opcode;

	if (instruction->info.meta.category != ZYDIS_CATEGORY_COND_BR ||
	    (opcode >> 4 != 7 && opcode >> 4 != 8))
		return 0;
	return 0x70 | (opcode & 0xf);
}

bool instruction_target(const struct instruction *instruction, u64 *vaddr)
{
	return instruction->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	       instruction->operands[0].imm.is_relative &&
	       instruction_address(instruction, 0, vaddr);
}

bool instruction_is_emulated(const struct instruction *instruction)
{
	const ZydisDecodedInstruction *info = &instruction->info;
	u64 target;

	if (!instruction_takes_probe(instruction))
		return false;
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		return info->opcode >> 3 == 0x50 >> 3 &&
		       (info->length == 1 ||
			(info->length == 2 && info->raw.prefixes[0].value == 0x41));
	case ZYDIS_MNEMONIC_NOP:
		return info->length == 1;
	case ZYDIS_MNEMONIC_JMP:
	case ZYDIS_MNEMONIC_CALL:
		return !info->raw.prefix_count && instruction_target(instruction, &target);
	default:
		return !info->raw.prefix_count && instruction_condition(instruction);
	}
}

bool instruction_ends_run(const struct instruction *instruction)
{
	ZydisMnemonic mnemonic = instruction->info.mnemonic;

	return mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_JMP ||
	       mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT;
}

bool instruction_around(struct place place, struct instruction *out)
{
	struct symbol function;

	if (!image_find_symbol(place.binary->image, place.vaddr, &function))
		return false;
	for (struct place at = { place.binary, function.vaddr }; instruction_skim(at, out);
	     at.vaddr = out->next_vaddr)
		if (out->next_vaddr > place.vaddr)
			return true;
	return false;
}
