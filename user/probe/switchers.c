// SPDX-License-Identifier: GPL-2.0-only
/* Plans the probes that see a thread leave a fiber, and go on with another. */
#include "probe/planner.h"

/* A function that changes stacks is written by hand, and short. */
#define SWITCHER_SIZE_MAX 1024
#define SWITCHER_EXITS_MAX 4

static int attach(struct planner *planner, struct place site, struct hook hook)
{
	return planner_attach_site(planner, (struct text_range){ 0 }, (struct spot){ site }, 0,
				   &hook);
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister wanted)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == wanted;
}

/* Compiled code takes its stack pointer only from its own frame, or from a saved register. */
static bool loads_stack_pointer(const struct instruction *instruction)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];

	if (instruction->info.mnemonic != ZYDIS_MNEMONIC_MOV ||
	    !is_register(&instruction->operands[0], ZYDIS_REGISTER_RSP))
		return false;
	if (source->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return source->mem.base != ZYDIS_REGISTER_RSP &&
		       source->mem.base != ZYDIS_REGISTER_RBP;
	return is_register(source, ZYDIS_REGISTER_RDI) || is_register(source, ZYDIS_REGISTER_RSI);
}

static bool saves_stack_pointer(const struct instruction *instruction)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];

	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_LEA)
		return source->mem.base == ZYDIS_REGISTER_RSP;
	return instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV &&
	       is_register(source, ZYDIS_REGISTER_RSP);
}

/* Spares decoding nearly every function: `mov` to RSP starts with REX.W, then 8b or 89. */
static bool may_load_stack_pointer(const u8 *bytes, size_t size, size_t readable)
{
	typedef u8 run __attribute__((vector_size(16), aligned(1), may_alias));
	run found = { 0 };
	u64 halves[2];

	if (size + sizeof(run) + 2 > readable)
		return true;
	for (const u8 *at = bytes; at < bytes + size; at += sizeof(run)) {
		run prefix = *(const run *)at, opcode = *(const run *)(at + 1),
		    operands = *(const run *)(at + 2);

		__builtin_prefetch(at + 4096);
		found |= (run)(((prefix & 0xfe) == 0x48) &
			       (((opcode == 0x8b) & ((operands & 0x38) == 0x20)) |
				((opcode == 0x89) & ((operands & 0xf7) == 0xf4))));
	}
	memcpy(halves, &found, sizeof(halves));
	return halves[0] | halves[1];
}

struct switcher {
	bool parks; /* the stack that it leaves can be resumed */
	struct instruction exits[SWITCHER_EXITS_MAX];
	size_t exits_len;
};

/* One that calls on the new stack, and comes back, is no switcher: the stacks still nest. */
static bool find_switcher(struct place at, u64 end, struct switcher *switcher)
{
	struct instruction instruction;
	bool has_switched = false;

	*switcher = (struct switcher){ 0 };
	for (; at.vaddr < end && instruction_decode(at, &instruction);
	     at.vaddr = instruction.next_vaddr) {
		ZydisMnemonic mnemonic = instruction.info.mnemonic;

		switcher->parks |= !has_switched && saves_stack_pointer(&instruction);
		has_switched |= loads_stack_pointer(&instruction);
		if (mnemonic == ZYDIS_MNEMONIC_CALL)
			return false;
		if (has_switched && switcher->exits_len < SWITCHER_EXITS_MAX &&
		    (mnemonic == ZYDIS_MNEMONIC_RET ||
		     (mnemonic == ZYDIS_MNEMONIC_JMP &&
		      instruction.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)))
			switcher->exits[switcher->exits_len++] = instruction;
	}
	return switcher->exits_len;
}

static bool is_imported(const struct binaries *binaries, const char *name)
{
	vec_for_each(binary, &binaries->all) {
		struct image_section names;

		if (image_section((*binary)->image, ".dynstr", &names) &&
		    !library_name_is((*binary)->name, "libc") &&
		    memmem(names.bytes, names.size, name, strlen(name) + 1))
			return true;
	}
	return false;
}

static int plan_fiber_switcher(struct planner *planner, struct binary *binary,
			       const struct symbol *symbol)
{
	struct place entry = { binary, symbol->vaddr };
	struct switcher switcher;
	size_t size = 0;
	const u8 *bytes = image_at(binary->image, symbol->vaddr, &size);

	if (symbol->size > SWITCHER_SIZE_MAX ||
	    !may_load_stack_pointer(bytes, symbol->size, size) ||
	    !find_switcher(entry, symbol->vaddr + symbol->size, &switcher))
		return 0;
	/* Every program has the C library's switchers, and few use them. */
	if (library_name_is(binary->name, "libc") &&
	    !is_imported(&planner->binaries, "makecontext"))
		return 0;

	int err = switcher.parks && site_settle(&entry, 0) ?
			  attach(planner, entry, (struct hook){ HOOK_PARK }) :
			  0;

	for (size_t i = 0; !err && i < switcher.exits_len; i++) {
		const struct instruction *exit = &switcher.exits[i];
		/* Before a jump, the return address has been taken off the stack. */
		s32 offset = exit->info.mnemonic == ZYDIS_MNEMONIC_JMP ? -8 : 0;

		if (instruction_takes_probe(exit))
			err = attach(planner, (struct place){ binary, exit->vaddr },
				     (struct hook){ HOOK_RESUME,
						    .args[0] = { ARG_CONST, .value = offset } });
	}
	return err;
}

int plan_switchers(struct planner *planner)
{
	int err = 0;

	vec_for_each(binary, &planner->binaries.all) {
		size_t len = 0;
		const struct symbol *symbols = binary_is_x86(*binary) &&
							       !binary_is_32bit(*binary) &&
							       !image_has_go((*binary)->image) ?
						       image_symbols((*binary)->image, &len) :
						       NULL;

		for (size_t i = 0; !err && i < len; i++)
			if (!i || symbols[i].vaddr != symbols[i - 1].vaddr)
				err = plan_fiber_switcher(planner, *binary, &symbols[i]);
	}
	return err;
}
