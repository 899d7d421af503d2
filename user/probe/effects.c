// SPDX-License-Identifier: GPL-2.0-only
/* Runs instructions symbolically: a value is a constant, register + constant, or a stack word. */
#include "probe/effects.h"

#include "symbols/unwind.h"

/* Memory this near the stack pointer is taken to be paged in. */
#define STACK_BELOW 512
#define STACK_ABOVE 8192
#define CANARY_OFF 0x28 /* from FS */

void effects_init(struct effects *effects, struct place start, bool may_store_variables)
{
	*effects = (struct effects){
		.start_vaddr = start.vaddr,
		.may_store_variables = may_store_variables,
		.has_frame_pointer =
			image_frame_kind(start.binary->image, start.vaddr) == FRAME_POINTER,
	};
	for (int reg = 0; reg < PT_REGS; reg++)
		effects->regs[reg] = (struct arg){ ARG_REG, reg };
}

bool effects_value(const struct effects *effects, enum reg reg, struct arg *value)
{
	*value = effects->regs[reg];
	return !(effects->unknown >> reg & 1);
}

bool effects_origin(const struct effects *effects, enum reg reg, struct arg *value)
{
	for (int i = 0; i < PT_REGS; i++) {
		int holder = (reg + i) % PT_REGS;

		if (effects_value(effects, holder, value) && value->kind == ARG_REG &&
		    value->reg == reg && !value->size) {
			*value = (struct arg){ ARG_REG, holder, .value = -value->value };
			return true;
		}
	}
	return false;
}

bool effects_keep(const struct effects *effects, u32 regs)
{
	struct arg value;

	for (int reg = 0; reg < PT_REGS; reg++)
		if (regs >> reg & 1 &&
		    (!effects_origin(effects, reg, &value) || value.reg != reg || value.value))
			return false;
	return true;
}

static bool add_constant(struct arg *value, s64 constant)
{
	return value->kind != ARG_MEMORY && !value->size &&
	       !__builtin_add_overflow(value->value, constant, &value->value);
}

/* Keeps the low @bits of @value, and extends them. */
static bool cut(struct arg *value, u32 bits, bool is_signed)
{
	if (bits == 64 || (value->size && value->size * 8U < bits && !value->is_signed))
		return true;
	if (value->size && value->size * 8U < bits)
		return is_signed;
	value->size = bits / 8;
	value->is_signed = is_signed;
	return true;
}

static bool address_of(const struct effects *effects, const struct instruction *instruction,
		       const ZydisDecodedOperand *operand, struct arg *address)
{
	int base = instruction_register(operand->mem.base);

	if (operand->mem.index || instruction->info.address_width != 64 ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return false;
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		*address = (struct arg){ ARG_REG, PT_IP,
					 .value = instruction->next_vaddr - effects->start_vaddr };
	else if (base == NO_REG || !effects_value(effects, base, address))
		return false;
	return add_constant(address, operand->mem.disp.value);
}

static bool is_on_stack(const struct effects *effects, const struct arg *address)
{
	if (address->kind != ARG_REG || address->value > STACK_ABOVE)
		return false;
	if (address->reg == PT_SP)
		return address->value >= -STACK_BELOW;
	return address->reg == PT_BP && effects->has_frame_pointer &&
	       address->value >= -STACK_ABOVE;
}

static bool add_access(struct effects *effects, const struct instruction *instruction,
		       const ZydisDecodedOperand *operand)
{
	bool stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	struct arg address;

	if (operand->mem.segment == ZYDIS_REGISTER_FS)
		return !stores && !operand->mem.base && !operand->mem.index &&
		       operand->mem.disp.value == CANARY_OFF;
	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		return !stores || effects->may_store_variables;
	if (!address_of(effects, instruction, operand, &address) || !is_on_stack(effects, &address))
		return false;
	/* A push's operand is the stack pointer from before it is lowered. */
	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_PUSH)
		address.value -= 8;
	effects->has_stored |= stores;
	if (stores && address.reg == PT_SP)
		effects->lowest_store = MIN(effects->lowest_store, address.value);
	return true;
}

static bool load(const struct effects *effects, struct arg *value)
{
	bool is_known = is_on_stack(effects, value) && !effects->has_stored;

	value->kind = ARG_MEMORY;
	return is_known;
}

static bool read_operand(const struct effects *effects, const struct instruction *instruction,
			 const ZydisDecodedOperand *operand, struct arg *value)
{
	switch (operand->type) {
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		*value = (struct arg){ ARG_CONST, .value = (s32)operand->imm.value.s };
		return operand->size < 64 || value->value == operand->imm.value.s;
	case ZYDIS_OPERAND_TYPE_REGISTER: {
		int reg = instruction_register(operand->reg.value);

		return reg != NO_REG &&
		       (operand->reg.value < ZYDIS_REGISTER_AH ||
			operand->reg.value > ZYDIS_REGISTER_BH) &&
		       effects_value(effects, reg, value);
	}
	default:
		return address_of(effects, instruction, operand, value) && load(effects, value);
	}
}

/* What @instruction puts in its first operand, before that is cut to its size. */
static bool compute(const struct effects *effects, const struct instruction *instruction,
		    struct arg *value)
{
	const ZydisDecodedOperand *to = &instruction->operands[0], *from = to + 1;
	ZydisMnemonic mnemonic = instruction->info.mnemonic;

	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return read_operand(effects, instruction, from, value);
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
		return read_operand(effects, instruction, from, value) &&
		       cut(value, from->size, mnemonic != ZYDIS_MNEMONIC_MOVZX);
	case ZYDIS_MNEMONIC_LEA:
		return address_of(effects, instruction, from, value);
	case ZYDIS_MNEMONIC_POP:
		return effects_value(effects, PT_SP, value) && load(effects, value);
	case ZYDIS_MNEMONIC_XOR:
		*value = (struct arg){ ARG_CONST };
		return from->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       from->reg.value == to->reg.value;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		return from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		       read_operand(effects, instruction, to, value) &&
		       add_constant(value, mnemonic == ZYDIS_MNEMONIC_ADD ? from->imm.value.s :
									    -from->imm.value.s);
	default:
		return false;
	}
}

static void set(struct effects *effects, int reg, struct arg value, bool is_known)
{
	effects->regs[reg] = value;
	effects->unknown = (effects->unknown & ~(1U << reg)) | !is_known << reg;
}

/* Arithmetic and moves: none of these traps, waits or changes how later code runs. */
static bool is_plain(const ZydisDecodedInstruction *info)
{
	if (info->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
	    info->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED)
		return false;
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		/* The shortest may be a USDT probe. */
		return info->length > 1;
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_ENDBR64:
	case ZYDIS_MNEMONIC_VZEROUPPER:
		return true;
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_LEAVE:
		return info->operand_width == 64;
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		return false;
	default:
		break;
	}
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_LOGICAL_FP:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_CONVERT:
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_SETCC:
		return true;
	default:
		return false;
	}
}

static void move_stack_pointer(struct effects *effects, const struct effects *before,
			       ZydisMnemonic mnemonic)
{
	struct arg sp;
	bool is_known =
		effects_value(before, mnemonic == ZYDIS_MNEMONIC_LEAVE ? PT_BP : PT_SP, &sp);

	is_known = is_known && add_constant(&sp, mnemonic == ZYDIS_MNEMONIC_PUSH ? -8 : 8);
	set(effects, PT_SP, sp, is_known);
}

bool effects_add(struct effects *effects, const struct instruction *instruction)
{
	const ZydisDecodedOperand *first = instruction->operands;
	const ZydisDecodedOperand *end = first + instruction->info.operand_count;
	ZydisMnemonic mnemonic = instruction->info.mnemonic;
	const struct effects before = *effects;
	struct arg value = { 0 };

	if (!is_plain(&instruction->info) || ++effects->len > EFFECTS_LEN_MAX)
		return false;
	if (mnemonic == ZYDIS_MNEMONIC_NOP)
		return true;
	for (const ZydisDecodedOperand *operand = first; operand < end; operand++)
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
		    !add_access(effects, instruction, operand))
			return false;
	for (const ZydisDecodedOperand *operand = first; operand < end; operand++) {
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_SEGMENT)
			return false;

		int reg = instruction_register(operand->reg.value);

		if (reg == NO_REG)
			continue;

		/* A write of 32 bits clears the upper half, and a narrower one leaves it. */
		bool is_known = operand == first && operand->size >= 32 &&
				compute(&before, instruction, &value) &&
				cut(&value, operand->size, false);

		set(effects, reg, value, is_known);
	}
	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_LEAVE ||
	    (mnemonic == ZYDIS_MNEMONIC_POP && first->reg.value != ZYDIS_REGISTER_RSP))
		move_stack_pointer(effects, &before, mnemonic);
	return true;
}
