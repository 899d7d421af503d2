// SPDX-License-Identifier: GPL-2.0-only
/* Chooses probe sites, so that no uprobe changes what the target computes. */
#include "probe/site.h"

#include <ctype.h>

#define SETTLE_MAX 32
#define STACK_CHECK_MAX 6
#define GO_STACK_GUARD_OFF 16

bool site_is_emulated(struct place place)
{
	struct instruction instruction;

	return instruction_decode(place, &instruction) && instruction_is_emulated(&instruction);
}

bool site_can_be_finished(struct place place, s32 *distance)
{
	struct instruction instruction;

	if (binary_is_32bit(place.binary) || !instruction_decode(place, &instruction))
		return false;
	*distance =
		instruction.info.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ? instruction.info.length : 0;
	return *distance ||
	       (instruction.info.mnemonic == ZYDIS_MNEMONIC_RET &&
		instruction.info.opcode == 0xc3 && instruction.info.operand_width == 64);
}

bool site_starts_instruction(struct place place)
{
	struct instruction instruction;

	return instruction_around(place, &instruction) && instruction.vaddr == place.vaddr;
}

static bool writes_any(const struct instruction *instruction, u32 live)
{
	for (int i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;

		int reg = instruction_register(operand->reg.value);

		if (ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_IP ||
		    (reg != NO_REG && live >> reg & 1))
			return true;
	}
	return false;
}

bool site_settle(struct place *place, u32 live)
{
	struct instruction instruction;
	struct place at = *place;

	for (int i = 0; i < SETTLE_MAX && instruction_decode(at, &instruction); i++) {
		if (instruction_takes_probe(&instruction)) {
			*place = at;
			return true;
		}
		if (writes_any(&instruction, live | 1 << PT_SP))
			break;
		at.vaddr = instruction.next_vaddr;
	}
	return false;
}

bool site_is_go(struct place place)
{
	struct image *image = place.binary->image;
	struct image_section section;
	struct symbol function;

	if (binary_is_32bit(place.binary) || !image_section(image, ".go.buildinfo", &section) ||
	    !image_find_symbol(image, place.vaddr, &function))
		return false;

	/* A Go name has its package before a dot. One from C has at most a compiler's suffix. */
	const char *dot = strrchr(function.name, '.');

	if (!dot || !strcmp(dot, ".abi0"))
		return false;
	return !isdigit((u8)dot[1]) || strstr(function.name, ".func") ||
	       strstr(function.name, ".init.");
}

bool site_stack_check(struct place entry, struct instruction *jump)
{
	const ZydisDecodedOperand *guard = &jump->operands[1];
	struct place at = entry;
	bool compared = false;

	for (int i = 0; i < STACK_CHECK_MAX && instruction_decode(at, jump); i++) {
		at.vaddr = jump->next_vaddr;
		if (compared && jump->info.mnemonic == ZYDIS_MNEMONIC_JBE)
			return true;
		if (jump->info.mnemonic == ZYDIS_MNEMONIC_RET)
			break;
		compared |= jump->info.mnemonic == ZYDIS_MNEMONIC_CMP &&
			    guard->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			    guard->mem.base == ZYDIS_REGISTER_R14 &&
			    guard->mem.disp.value == GO_STACK_GUARD_OFF;
	}
	return false;
}

struct place site_start(struct place entry)
{
	struct instruction check;

	if (site_is_go(entry) && site_stack_check(entry, &check))
		entry.vaddr = check.next_vaddr;
	return entry;
}

/* The function whose address @instruction takes, as position-independent or fixed code does. */
static bool takes_function(struct binary *binary, const struct instruction *instruction, u64 *vaddr)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];
	struct symbol function;

	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV &&
	    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		*vaddr = source->imm.value.u;
	else if (instruction->info.mnemonic != ZYDIS_MNEMONIC_LEA ||
		 !instruction_address(instruction, 1, vaddr))
		return false;
	return image_find_symbol(binary->image, *vaddr, &function) && function.vaddr == *vaddr;
}

int site_add_variants(struct place resolver, place_vec *variants)
{
	struct instruction instruction;
	struct symbol function;

	if (!image_find_symbol(resolver.binary->image, resolver.vaddr, &function))
		return 0;
	for (struct place at = resolver;
	     at.vaddr - function.vaddr < function.size && instruction_decode(at, &instruction);
	     at.vaddr = instruction.next_vaddr) {
		struct place variant = { resolver.binary };

		if (takes_function(resolver.binary, &instruction, &variant.vaddr) &&
		    places_add(variants, variant))
			return -ENOMEM;
	}
	return 0;
}
