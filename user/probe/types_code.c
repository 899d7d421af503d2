// SPDX-License-Identifier: GPL-2.0-only
/*
 * Infers widths and signs from how a function's code uses its registers. A wrong answer loses
 * windows, while no answer only makes them ambiguous. So what compilers do with either sign is
 * ignored: masks, tests of the top bit, and unsigned comparisons, which also range-check an int.
 */
#include "base/table.h"
#include "probe/types.h"

#define INSTRUCTIONS_MAX 1024
#define PENDING_MAX 64
#define FLAG_USERS_MAX 4

/* By the numbers of registers in machine code. */
#define RAX_BIT 0x0001
#define ARGUMENT_BITS 0x03c6
#define CALLEE_SAVED_BITS 0xf038

enum evidence {
	SEEN_BYTE = 1,
	SEEN_NARROW = 2, /* 32 bits */
	SEEN_WIDE = 4,
	SEEN_SIGNED = 8,
	SEEN_UNSIGNED = 16,
	SEEN_POINTER = 32,
	SEEN_UNKNOWN = 64, /* it goes to, or comes from, code that was not followed */
};

/* What is known on one way through the function. */
struct path {
	u64 vaddr;
	u16 whole, low; /* the registers that hold the argument, and those with its low half */
	u8 result; /* the evidence of the last write to rax; 0 after a small constant */
};

struct walk {
	struct binary *binary;
	bool is_go, for_result;
	u32 seen;
};

static u16 bit_of(ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_GPR64 ? 1 << ZydisRegisterGetId(reg) :
								    0;
}

static u16 operand_bit(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? bit_of(operand->reg.value) : 0;
}

/* Whether the flags of @compare decide on "less" or "greater". Only those read OF with SF. */
static bool is_signed_comparison(const struct walk *walk, const struct instruction *compare)
{
	const u32 both = ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
	struct instruction next = { .next_vaddr = compare->next_vaddr };

	for (int i = 0; i < FLAG_USERS_MAX &&
			instruction_decode((struct place){ walk->binary, next.next_vaddr }, &next);
	     i++) {
		const ZydisAccessedFlags *flags = next.info.cpu_flags;

		if ((flags->tested & both) == both)
			return true;
		if (flags->modified || next.info.meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
		    next.info.meta.category == ZYDIS_CATEGORY_CALL ||
		    next.info.meta.category == ZYDIS_CATEGORY_RET)
			break;
	}
	return false;
}

static u32 sign_of_use(const struct walk *walk, const struct instruction *instruction, int operand)
{
	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
	case ZYDIS_MNEMONIC_CDQ:
	case ZYDIS_MNEMONIC_CQO:
	case ZYDIS_MNEMONIC_IDIV:
		return SEEN_SIGNED;
	case ZYDIS_MNEMONIC_DIV:
		return SEEN_UNSIGNED;
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_TEST:
		return is_signed_comparison(walk, instruction) ? SEEN_SIGNED : 0;
	default:
		return 0;
	}
}

/* Whether @instruction says nothing of the registers that it reads. */
static bool is_indifferent(const struct instruction *instruction)
{
	const ZydisDecodedOperand *operands = instruction->operands;

	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_BT:
		return true;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_TEST:
		return operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_SBB:
		return operand_bit(&operands[0]) == operand_bit(&operands[1]);
	default:
		return false;
	}
}

/* Compilers may save all 64 bits of an int. */
static bool is_spill(const struct instruction *instruction)
{
	const ZydisDecodedOperand *to = &instruction->operands[0];

	return instruction->info.mnemonic == ZYDIS_MNEMONIC_PUSH ||
	       (instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV && to->size == 64 &&
		to->type == ZYDIS_OPERAND_TYPE_MEMORY && to->mem.base == ZYDIS_REGISTER_RSP);
}

static u32 evidence_of_read(const struct walk *walk, const struct path *path,
			    const struct instruction *instruction, int index)
{
	const ZydisDecodedOperand *operand = &instruction->operands[index];
	bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
	u16 bits = is_memory ? bit_of(operand->mem.base) | bit_of(operand->mem.index) :
			       operand_bit(operand);
	u32 size = operand->size;

	if (!(bits & (path->whole | path->low)))
		return 0;
	if (is_memory && instruction->info.mnemonic == ZYDIS_MNEMONIC_LEA)
		size = instruction->operands[0].size;
	else if (is_memory && bit_of(operand->mem.base) & path->whole)
		return SEEN_WIDE | SEEN_POINTER;
	else if (is_memory)
		size = 64;
	else if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) || size < 32)
		return 0;
	if (size == 64 && !(bits & path->whole))
		return SEEN_NARROW;
	if (is_spill(instruction))
		return SEEN_UNKNOWN;
	return (size == 64 ? SEEN_WIDE : SEEN_NARROW) | sign_of_use(walk, instruction, index);
}

static u16 written_by(const struct instruction *instruction)
{
	u16 written = 0;

	for (int i = 0; i < instruction->info.operand_count; i++)
		if (instruction->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			written |= operand_bit(&instruction->operands[i]);
	return written;
}

static void follow_argument(struct walk *walk, struct path *path,
			    const struct instruction *instruction)
{
	const ZydisDecodedOperand *to = &instruction->operands[0],
				  *from = &instruction->operands[1];
	bool is_copy = instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV && operand_bit(to) &&
		       operand_bit(from) && to->size >= 32;
	bool copies_whole = is_copy && to->size == 64 && operand_bit(from) & path->whole;
	bool copies_any = is_copy && operand_bit(from) & (path->whole | path->low);
	u16 written = written_by(instruction);

	for (int i = 0;
	     !is_copy && !is_indifferent(instruction) && i < instruction->info.operand_count; i++)
		walk->seen |= evidence_of_read(walk, path, instruction, i);
	path->whole = (path->whole & ~written) | (copies_whole ? written : 0);
	path->low = (path->low & ~written) | (copies_any && !copies_whole ? written : 0);
}

static void follow_result(struct path *path, const struct instruction *instruction)
{
	const ZydisDecodedOperand *from = &instruction->operands[1];
	ZydisMnemonic mnemonic = instruction->info.mnemonic;

	for (int i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *to = &instruction->operands[i];

		if (operand_bit(to) != RAX_BIT || !(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		/* Setting the low byte alone leaves the rest, unless that was cleared for it. */
		if (to->size < 32) {
			if (path->result && to->reg.value == ZYDIS_REGISTER_AL &&
			    !(to->actions & ZYDIS_OPERAND_ACTION_MASK_READ))
				path->result = SEEN_BYTE;
		} else if ((mnemonic == ZYDIS_MNEMONIC_XOR && is_indifferent(instruction)) ||
			   (mnemonic == ZYDIS_MNEMONIC_MOV &&
			    from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
			    from->imm.value.u <= INT32_MAX)) {
			path->result = 0;
		} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
			path->result = SEEN_UNKNOWN;
		} else {
			path->result = to->size == 32 ? SEEN_NARROW : SEEN_WIDE;
		}
	}
}

/* The registers in @bits go to code that is not followed. */
static void hand_over(struct walk *walk, const struct path *path, u16 bits)
{
	if (path->low & bits)
		walk->seen |= SEEN_NARROW;
	if (path->whole & bits)
		walk->seen |= SEEN_UNKNOWN;
}

static void give_up(struct walk *walk, const struct path *path)
{
	hand_over(walk, path, UINT16_MAX);
	if (walk->for_result)
		walk->seen |= SEEN_UNKNOWN;
}

/* Returns whether the path goes on, at `vaddr`. Sets @branch if it may also go there. */
static bool step(struct walk *walk, struct path *path, const struct instruction *instruction,
		 u64 *branch)
{
	ZydisInstructionCategory category = instruction->info.meta.category;
	u16 saved = walk->is_go ? 0 : CALLEE_SAVED_BITS;

	path->vaddr = instruction->next_vaddr;
	if (walk->for_result)
		follow_result(path, instruction);
	else
		follow_argument(walk, path, instruction);
	if (category == ZYDIS_CATEGORY_RET) {
		walk->seen |= walk->for_result	    ? path->result :
			      path->whole & RAX_BIT ? SEEN_WIDE :
			      path->low & RAX_BIT   ? SEEN_NARROW :
						      0;
		return false;
	}
	if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_SYSCALL) {
		hand_over(walk, path, walk->is_go ? UINT16_MAX : ARGUMENT_BITS);
		path->whole &= saved;
		path->low &= saved;
		path->result = SEEN_UNKNOWN;
	} else if (category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR) {
		if (instruction->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
		    !instruction_address(instruction, 0,
					 category == ZYDIS_CATEGORY_COND_BR ? branch :
									      &path->vaddr)) {
			give_up(walk, path);
			return false;
		}
	}
	return instruction->info.mnemonic != ZYDIS_MNEMONIC_UD2 &&
	       instruction->info.mnemonic != ZYDIS_MNEMONIC_INT3 &&
	       (walk->for_result || path->whole || path->low);
}

/* After a call that never returns, the next function starts. */
static bool runs_off_end(const struct walk *walk, const struct instruction *instruction)
{
	struct symbol function;

	return instruction->info.meta.category == ZYDIS_CATEGORY_CALL &&
	       image_find_symbol(walk->binary->image, instruction->vaddr, &function) &&
	       instruction->next_vaddr - function.vaddr >= function.size;
}

static u32 walk_paths(struct walk walk, struct path first)
{
	SCOPED(table_fini) struct table visited = { 0 };
	struct path pending[PENDING_MAX] = { first };
	struct instruction instruction;

	for (size_t len = 1; len;) {
		struct path path = pending[--len];
		u64 key = path.vaddr * 0x9e3779b97f4a7c15 ^ path.whole ^ (u64)path.low << 16 ^
			  (u64)path.result << 32;
		u64 branch = 0;

		if (table_get(&visited, key))
			continue;
		if (visited.len == INSTRUCTIONS_MAX || len + 2 > PENDING_MAX ||
		    table_put(&visited, key, &visited) ||
		    !instruction_decode((struct place){ walk.binary, path.vaddr }, &instruction)) {
			give_up(&walk, &path);
			continue;
		}
		if (!step(&walk, &path, &instruction, &branch) || runs_off_end(&walk, &instruction))
			continue;
		if (branch)
			pending[len++] = (struct path){ branch, path.whole, path.low, path.result };
		pending[len++] = path;
	}
	return walk.seen;
}

static u16 readings_of_argument(u32 seen)
{
	u32 sign = seen & (SEEN_SIGNED | SEEN_UNSIGNED), size = seen & SEEN_WIDE ? 8 : 4;

	if (seen & SEEN_POINTER)
		return 1 << READ_S64;
	/* A sign that was seen in one half of a wide value is that of a conversion. */
	if ((sign == SEEN_SIGNED || sign == SEEN_UNSIGNED) && (size == 4 || !(seen & SEEN_NARROW)))
		return 1 << reading_of(size, sign == SEEN_SIGNED);
	if (size == 8)
		return seen & SEEN_NARROW ? 0 : readings_of_size(8);
	return seen & SEEN_NARROW && !(seen & SEEN_UNKNOWN) ? readings_of_size(4) : 0;
}

static u16 readings_of_result(u32 seen)
{
	if (seen & SEEN_BYTE && !(seen & SEEN_WIDE))
		return readings_of_size(1);
	if (seen == SEEN_NARROW)
		return readings_of_size(4);
	return (seen & ~SEEN_UNKNOWN) == SEEN_WIDE ? readings_of_size(8) : 0;
}

void types_from_code(struct place entry, const struct hook *hook, u32 values,
		     struct signature *signature)
{
	static const ZydisRegister names[PT_REGS] = {
		[PT_AX] = ZYDIS_REGISTER_RAX, [PT_BX] = ZYDIS_REGISTER_RBX,
		[PT_CX] = ZYDIS_REGISTER_RCX, [PT_DX] = ZYDIS_REGISTER_RDX,
		[PT_SI] = ZYDIS_REGISTER_RSI, [PT_DI] = ZYDIS_REGISTER_RDI,
		[PT_R8] = ZYDIS_REGISTER_R8,  [PT_R9] = ZYDIS_REGISTER_R9,
	};
	struct walk walk = { entry.binary, hook->flags & HOOK_GO };
	struct path first = { site_start(entry).vaddr, .result = SEEN_UNKNOWN };

	for (int i = 0; i < SIGNATURE_VALUES; i++) {
		u16 *readings = &signature->values[i].readings;

		walk.for_result = i == SIGNATURE_RESULT;
		if (*readings || !(values & (walk.for_result ? USES_RETVAL : 1U << i)))
			continue;
		first.whole = walk.for_result ? 0 : bit_of(names[hook->args[i].reg]);
		if (walk.for_result)
			*readings = readings_of_result(walk_paths(walk, first));
		else if (hook->args[i].kind == ARG_REG)
			*readings = readings_of_argument(walk_paths(walk, first));
		if (!*readings && hook->flags & HOOK_32BIT)
			*readings = readings_of_size(4);
	}
}
