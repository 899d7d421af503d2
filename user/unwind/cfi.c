// SPDX-License-Identifier: GPL-2.0-only
/*
 * Steps by the call frame information in .eh_frame. libdw runs the table's program, and gives each
 * register's rule as a DWARF expression. It has no call that evaluates one.
 */
#include <dwarf.h>

#include "unwind/cursor.h"

#define DEPTH_MAX 16

struct machine {
	const struct cursor *cursor;
	u64 cfa; /* the canonical frame address: the caller's stack pointer */
	u64 stack[DEPTH_MAX];
	size_t depth;
	bool is_value; /* the result is the register's value, and not where that is saved */
};

static bool push(struct machine *machine, u64 value)
{
	if (machine->depth == DEPTH_MAX)
		return false;
	machine->stack[machine->depth++] = machine->cursor->word_size == 4 ? (u32)value : value;
	return true;
}

static bool push_register(struct machine *machine, u64 number, u64 offset)
{
	return number < CURSOR_REGISTERS && push(machine, machine->cursor->regs[number] + offset);
}

/* Those that compilers, linkers' PLTs and hand-written code such as OpenSSL's use. */
static bool run_binary(struct machine *machine, u8 atom)
{
	if (machine->depth < 2)
		return false;

	u64 right = machine->stack[--machine->depth], left = machine->stack[--machine->depth];

	switch (atom) {
	case DW_OP_plus:
		return push(machine, left + right);
	case DW_OP_minus:
		return push(machine, left - right);
	case DW_OP_mul:
		return push(machine, left * right);
	case DW_OP_and:
		return push(machine, left & right);
	case DW_OP_or:
		return push(machine, left | right);
	case DW_OP_shl:
		return push(machine, left << (right & 63));
	case DW_OP_ge:
		return push(machine, (s64)left >= (s64)right);
	default:
		return false;
	}
}

static bool run(struct machine *machine, const Dwarf_Op *op)
{
	u64 word;

	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(machine, machine->cfa);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(machine, op->number, op->number2);
	case DW_OP_regx:
		machine->is_value = true;
		return push_register(machine, op->number, 0);
	case DW_OP_stack_value:
		machine->is_value = true;
		return true;
	case DW_OP_plus_uconst:
		return push(machine, op->number) && run_binary(machine, DW_OP_plus);
	case DW_OP_drop:
		return machine->depth && machine->depth--;
	case DW_OP_deref:
		return machine->depth &&
		       cursor_read(machine->cursor, machine->stack[--machine->depth], &word) &&
		       push(machine, word);
	default:
		return run_binary(machine, op->atom);
	}
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t len, u64 *result)
{
	machine->depth = 0;
	machine->is_value = false;
	for (size_t i = 0; i < len; i++)
		if (!run(machine, &ops[i]))
			return false;
	*result = machine->depth ? machine->stack[machine->depth - 1] : 0;
	return machine->depth;
}

enum step_result cursor_step_cfi(struct cursor *cursor, Dwarf_Frame *rules)
{
	struct machine machine = { cursor };
	struct cursor caller = *cursor;
	Dwarf_Op spare[3], *ops;
	size_t len;

	if (dwarf_frame_info(rules, NULL, NULL, &caller.interrupted) != cursor->ip ||
	    dwarf_frame_register(rules, cursor->ip, spare, &ops, &len))
		return STEP_FAILED;
	if (!len)
		return STEP_OUTERMOST;
	if (dwarf_frame_cfa(rules, &ops, &len) || !evaluate(&machine, ops, len, &machine.cfa))
		return STEP_FAILED;
	caller.regs[cursor->sp] = machine.cfa;
	caller.return_at = machine.cfa - cursor->word_size;
	for (int number = 0; number <= cursor->ip; number++) {
		u64 *value = &caller.regs[number];

		/* One without a rule keeps its value. */
		if (dwarf_frame_register(rules, number, spare, &ops, &len) || !len)
			continue;
		if (!evaluate(&machine, ops, len, value) ||
		    (!machine.is_value && !cursor_read(cursor, *value, value)))
			*value = 0;
	}
	*cursor = caller;
	return caller.interrupted ? STEP_OUT_OF_SIGNAL : STEP_TO_CALLER;
}
