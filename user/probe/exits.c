// SPDX-License-Identifier: GPL-2.0-only
/* Follows a function's jumps, through tail calls and into libraries, to its return instructions. */
#include "probe/exits.h"

#include "probe/loader.h"
#include "probe/name.h"
#include "symbols/unwind.h"

/* Past this many returns for one function, probing its callers is cheaper. */
#define RETURNS_MAX 1024

/* One run of instructions. */
struct run {
	struct exits *exits;
	struct binary *binary;
	struct symbol function;
	bool after_call;
	bool after_table_load; /* a switch has read an offset from its table */
};

static u64 key_of(struct place place)
{
	return place.vaddr ^ (uintptr_t)place.binary * 0x9e3779b97f4a7c15;
}

/* Returns 1 if @place is new to @set, 0 if not, or -ENOMEM. */
static int mark(struct table *set, struct place place)
{
	if (table_get(set, key_of(place)))
		return 0;
	return table_put(set, key_of(place), place.binary) ?: 1;
}

static int jump_to(struct exits *exits, struct place target)
{
	return mark(&exits->targets, target) < 0 ? -ENOMEM : vec_push(&exits->pending, target);
}

static int enter(struct exits *exits, struct place target)
{
	return mark(&exits->entered, target) < 0 ? -ENOMEM : jump_to(exits, target);
}

static int jump_to_function(struct exits *exits, struct place function, bool is_resolver)
{
	SCOPED(place_vec_fini) place_vec variants = { 0 };

	if (!is_resolver)
		return enter(exits, function);

	int err = site_add_variants(function, &variants);

	exits->escapes |= !variants.len;
	for (size_t i = 0; !err && i < variants.len; i++)
		err = enter(exits, variants.at[i]);
	return err;
}

/* Takes every binary's function of that name: which of them binds is the loader's choice. */
static int jump_to_import(struct exits *exits, const struct binary *from, const char *name)
{
	size_t name_len = strlen(name);
	bool found = false;

	vec_for_each(binary, &exits->binaries->all) {
		size_t len = 0;
		const struct symbol *symbols = binaries_agree(*binary, from) ?
						       image_symbols((*binary)->image, &len) :
						       NULL;

		for (const struct symbol *symbol = symbols; len--; symbol++) {
			if (symbol->flags & (SYMBOL_LOCAL | SYMBOL_PLT) ||
			    strncmp(symbol->name, name, name_len) != 0 ||
			    !strchr("@", symbol->name[name_len]))
				continue;
			found = true;
			if (jump_to_function(exits, (struct place){ *binary, symbol->vaddr },
					     symbol->flags & SYMBOL_IFUNC))
				return -ENOMEM;
		}
	}
	exits->escapes |= !found;
	return 0;
}

static int find_pieces(struct binary *binary)
{
	size_t len;
	const struct symbol *symbols = image_symbols(binary->image, &len);

	for (size_t i = 0; !binary->has_pieces && i < len; i++)
		if (symbol_whole_name_len(symbols_walk(symbols, len, i)) &&
		    vec_push(&binary->pieces, &symbols[i]))
			return -ENOMEM;
	binary->has_pieces = true;
	return 0;
}

static int add_cold_parts(const struct run *run)
{
	size_t name_len = strlen(run->function.name);

	if (name_len && find_pieces(run->binary))
		return -ENOMEM;
	vec_for_each(piece, &run->binary->pieces)
		if (name_len && !strncmp((*piece)->name, run->function.name, name_len) &&
		    symbol_whole_name_len(*piece) == name_len &&
		    vec_push(&run->exits->pending, (struct place){ run->binary, (*piece)->vaddr }))
			return -ENOMEM;
	return 0;
}

static bool is_padding(const struct instruction *instruction)
{
	return instruction->info.mnemonic == ZYDIS_MNEMONIC_NOP ||
	       instruction->info.mnemonic == ZYDIS_MNEMONIC_INT3;
}

/*
 * No jump names the cases of a switch or the handlers of exceptions, so this takes all the code of
 * the function, unless it does not decode cleanly and so may hold data.
 */
static int sweep(const struct run *run)
{
	struct exits *exits = run->exits;
	struct place at = { run->binary, run->function.vaddr };
	u64 end = at.vaddr + run->function.size;
	size_t pending = exits->pending.len;
	struct instruction instruction;
	bool starts_run = false;

	int is_new = mark(&exits->swept, at);
	if (is_new <= 0)
		return is_new;

	for (; at.vaddr < end && instruction_skim(at, &instruction);
	     at.vaddr = instruction.next_vaddr) {
		if (is_padding(&instruction))
			continue;
		if (starts_run && vec_push(&exits->pending, at))
			return -ENOMEM;
		starts_run = instruction_ends_run(&instruction);
	}
	if (at.vaddr != end) {
		exits->pending.len = pending;
		exits->escapes = true;
	}
	return add_cold_parts(run);
}

static bool stays_inside(const struct run *run, const struct instruction *jump)
{
	enum frame_kind frame = binary_is_32bit(run->binary) ?
					FRAME_UNKNOWN :
					image_frame_kind(run->binary->image, jump->vaddr);

	if (frame == FRAME_POINTER || frame == FRAME_OTHER ||
	    jump->info.attributes & ZYDIS_ATTRIB_HAS_NOTRACK)
		return true;
	if (jump->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER)
		return run->after_table_load;
	return site_is_go((struct place){ run->binary, jump->vaddr });
}

static int note_unknown_jump(const struct run *run, const struct instruction *jump)
{
	if (!run->after_table_load || jump->operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
		return places_add(&run->exits->opaque,
				  (struct place){ run->binary, run->function.vaddr });
	run->exits->has_switch = true;
	return 0;
}

static int follow_jump(const struct run *run, const struct instruction *jump)
{
	struct place target = { run->binary };
	bool is_known = instruction_address(jump, 0, &target.vaddr);
	struct binding binding;

	if (is_known && jump->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return vec_push(&run->exits->jumps, (struct jump){ { run->binary, jump->vaddr }, target.vaddr }) ?:
			       jump_to(run->exits, target);
	if (!is_known || !loader_binding(run->binary, target.vaddr, &binding)) {
		run->exits->escapes |= !stays_inside(run, jump);
		return note_unknown_jump(run, jump) ?: sweep(run);
	}
	if (binding.name)
		return jump_to_import(run->exits, run->binary, binding.name);
	target.vaddr = binding.vaddr;
	return jump_to_function(run->exits, target, binding.is_resolver);
}

static int follow_instruction(struct run *run, const struct instruction *instruction)
{
	const ZydisDecodedOperand *source = &instruction->operands[1];
	struct place data = { run->binary };

	if (!is_padding(instruction))
		run->after_call = instruction->info.mnemonic == ZYDIS_MNEMONIC_CALL;
	if (source->type == ZYDIS_OPERAND_TYPE_MEMORY && source->size == 32 &&
	    source->mem.type == ZYDIS_MEMOP_TYPE_MEM && source->mem.scale == 4 &&
	    instruction->info.mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		run->after_table_load = true;
	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_LEA &&
	    instruction_address(instruction, 1, &data.vaddr))
		return vec_push(&run->exits->tables, data);

	switch (instruction->info.meta.category) {
	case ZYDIS_CATEGORY_RET:
		if (instruction_takes_probe(instruction))
			return vec_push(&run->exits->returns,
					(struct place){ run->binary, instruction->vaddr });
		run->exits->escapes = true;
		return 0;
	case ZYDIS_CATEGORY_CALL:
		run->after_table_load = false;
		return sweep(run);
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		run->after_table_load &= instruction->info.mnemonic == ZYDIS_MNEMONIC_JMP;
		/* XEND and XABORT are in these categories, and name no target. */
		if (instruction->info.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE &&
		    instruction->info.mnemonic != ZYDIS_MNEMONIC_XBEGIN)
			return 0;
		return follow_jump(run, instruction);
	default:
		return 0;
	}
}

static bool is_retpoline(const char *name)
{
	return glob_matches("__x86_indirect_thunk*", name) ||
	       glob_matches("__llvm_retpoline*", name);
}

/* Assembly may run on, through padding, into the next function. A last call never returns. */
static int fall_through(const struct run *run, struct place at)
{
	struct instruction instruction;

	while (instruction_skim(at, &instruction) &&
	       instruction.info.mnemonic == ZYDIS_MNEMONIC_NOP)
		at.vaddr = instruction.next_vaddr;
	return run->after_call ? 0 : enter(run->exits, at);
}

static int follow_run(struct exits *exits, struct place at)
{
	struct run run = { exits, at.binary };
	struct instruction instruction = { 0 };

	if (table_get(&exits->visited, key_of(at)))
		return 0;
	if (!image_find_symbol(at.binary->image, at.vaddr, &run.function) ||
	    is_retpoline(run.function.name)) {
		exits->escapes = exits->is_incomplete = true;
		return 0;
	}
	for (; at.vaddr - run.function.vaddr < run.function.size;
	     at.vaddr = instruction.next_vaddr) {
		int is_new = mark(&exits->visited, at);
		if (is_new <= 0)
			return is_new;

		if (!instruction_skim(at, &instruction)) {
			exits->escapes = exits->is_incomplete = true;
			return 0;
		}

		int err = follow_instruction(&run, &instruction);
		if (err || instruction_ends_run(&instruction))
			return err;
	}
	return instruction.info.mnemonic == ZYDIS_MNEMONIC_INT3 ? 0 : fall_through(&run, at);
}

/* A table holds distances from itself. Where it ends is not known, so this may take too many. */
static int enter_cases(struct exits *exits, struct place table)
{
	size_t size = 0;
	const u8 *bytes = image_at(table.binary->image, table.vaddr, &size);
	s32 distance;

	for (size_t at = 0; bytes && at + sizeof(distance) <= size; at += sizeof(distance)) {
		memcpy(&distance, bytes + at, sizeof(distance));

		struct place target = { table.binary, table.vaddr + distance };

		if (!site_is_code(target))
			break;
		if (exits_visited(exits, target) && mark(&exits->entered, target) < 0)
			return -ENOMEM;
	}
	return 0;
}

int exits_add(struct exits *exits, struct place entry)
{
	size_t limit = exits->returns.len + RETURNS_MAX;

	/* Shared code is walked again, as it may be where this function escapes. */
	table_fini(&exits->visited);
	table_fini(&exits->swept);
	table_fini(&exits->entered);
	exits->jumps.len = exits->tables.len = exits->opaque.len = 0;
	exits->escapes = exits->has_switch = exits->is_incomplete = false;

	int err = mark(&exits->entered, entry) < 0 ? -ENOMEM : vec_push(&exits->pending, entry);

	for (size_t i = 0; !err && i < exits->pending.len && exits->returns.len < limit; i++)
		err = follow_run(exits, exits->pending.at[i]);
	for (size_t i = 0; !err && exits->has_switch && i < exits->tables.len; i++)
		err = enter_cases(exits, exits->tables.at[i]);
	exits->is_incomplete |= exits->returns.len >= limit;
	exits->escapes |= exits->is_incomplete;
	exits->pending.len = 0;
	return err;
}

bool exits_jump_to(const struct exits *exits, struct place place)
{
	return table_get(&exits->targets, key_of(place));
}

bool exits_visited(const struct exits *exits, struct place place)
{
	return table_get(&exits->visited, key_of(place));
}

/* A cold part starts with its function's frame already on the stack. */
static bool is_cold_part(struct place start)
{
	enum frame_kind frame = image_frame_kind(start.binary->image, start.vaddr);

	return frame == FRAME_POINTER || frame == FRAME_OTHER;
}

bool exits_may_enter(const struct exits *exits, struct place place)
{
	struct symbol function;

	if (exits->is_incomplete || table_get(&exits->entered, key_of(place)) ||
	    !image_find_symbol(place.binary->image, place.vaddr, &function))
		return true;
	vec_for_each(opaque, &exits->opaque)
		if (opaque->binary == place.binary &&
		    (opaque->vaddr == function.vaddr || is_cold_part(*opaque) ||
		     is_cold_part((struct place){ place.binary, function.vaddr })))
			return true;
	return false;
}

void exits_fini(struct exits *exits)
{
	vec_fini(&exits->jumps);
	table_fini(&exits->entered);
	vec_fini(&exits->tables);
	vec_fini(&exits->opaque);
	vec_fini(&exits->returns);
	vec_fini(&exits->pending);
	table_fini(&exits->visited);
	table_fini(&exits->targets);
	table_fini(&exits->swept);
}
