// SPDX-License-Identifier: GPL-2.0-only
/* Reads a copied stack, and steps through the frames that have no call frame information. */
#include "unwind/cursor.h"

#define USER32_CS 0x23
/* Of the registers in a ucontext_t. */
#define MCONTEXT_OFF 40

void cursor_init(struct cursor *cursor, const struct stack_record *record)
{
	/* In the order of their DWARF numbers, from the x86-64 and i386 psABIs. */
	static const u8 wide[] = { PT_AX,  PT_DX,  PT_CX,  PT_BX,  PT_SI,  PT_DI,
				   PT_BP,  PT_SP,  PT_R8,  PT_R9,  PT_R10, PT_R11,
				   PT_R12, PT_R13, PT_R14, PT_R15, PT_IP };
	static const u8 narrow[] = {
		PT_AX, PT_CX, PT_DX, PT_BX, PT_SP, PT_BP, PT_SI, PT_DI, PT_IP
	};
	bool is_narrow = (u16)record->regs[PT_CS] == USER32_CS;

	*cursor = is_narrow ? (struct cursor){ record, .word_size = 4, 4, 5, 8, true } :
			      (struct cursor){ record, .word_size = 8, 7, 6, 16, true };
	for (size_t i = 0; i <= cursor->ip; i++)
		cursor->regs[i] = is_narrow ? (u32)record->regs[narrow[i]] : record->regs[wide[i]];
}

bool cursor_read(const struct cursor *cursor, u64 vaddr, u64 *word)
{
	const u8 *bytes = (const u8 *)(cursor->record + 1);

	*word = 0;
	for (size_t i = 0; i < STACK_PARTS; i++) {
		const struct stack_part *part = &cursor->record->parts[i];
		u64 size = part->blocks * STACK_BLOCK;

		if (size && vaddr - part->vaddr <= size - cursor->word_size) {
			memcpy(word, bytes + (vaddr - part->vaddr), cursor->word_size);
			return true;
		}
		bytes += size;
	}
	return false;
}

/* Returns as a `ret` would with the stack pointer at @return_at. */
static enum step_result return_from(struct cursor *cursor, u64 return_at)
{
	u64 ip;

	if (!cursor_read(cursor, return_at, &ip))
		return STEP_FAILED;
	cursor->regs[cursor->ip] = ip;
	cursor->regs[cursor->sp] = return_at + cursor->word_size;
	cursor->return_at = return_at;
	cursor->interrupted = false;
	return STEP_TO_CALLER;
}

enum step_result cursor_step_bare(struct cursor *cursor, u64 pushed)
{
	return return_from(cursor, cursor->regs[cursor->sp] + pushed * cursor->word_size);
}

enum step_result cursor_step_frame_pointer(struct cursor *cursor)
{
	u64 bp = cursor->regs[cursor->bp], callers_bp;

	if (!cursor_read(cursor, bp, &callers_bp) ||
	    return_from(cursor, bp + cursor->word_size) == STEP_FAILED)
		return STEP_FAILED;
	cursor->regs[cursor->bp] = callers_bp;
	return STEP_TO_CALLER;
}

/* Goes from the runtime's own stack to the place where the goroutine left its. */
static bool resume_goroutine(struct cursor *cursor)
{
	const struct stack_goroutine *goroutine = &cursor->record->goroutine;
	u64 low = goroutine->stack.low, size = goroutine->stack.high - low;

	if (cursor->regs[cursor->sp] - low < size || goroutine->saved.sp - low >= size)
		return false;
	cursor->regs[cursor->sp] = goroutine->saved.sp;
	cursor->regs[cursor->ip] = goroutine->saved.ip;
	cursor->return_at = 0;
	cursor->interrupted = true;
	return true;
}

/* A frame's size is exact where the frame pointer is not: in leaves, prologues and epilogues. */
enum step_result cursor_step_go(struct cursor *cursor, const struct go_frame *frame)
{
	if (frame->switches_stack && !frame->size && resume_goroutine(cursor))
		return STEP_TO_CALLER;

	u64 return_at = cursor->regs[cursor->sp] + frame->size;
	bool has_frame_pointer = cursor->regs[cursor->bp] == return_at - cursor->word_size;
	enum step_result result = frame->switches_stack || has_frame_pointer ?
					  cursor_step_frame_pointer(cursor) :
					  return_from(cursor, return_at);

	cursor->interrupted = frame->is_injected;
	/* Without a frame of its own, it has left its caller's frame pointer in place. */
	return result != STEP_FAILED && frame->switches_stack && !frame->size ? STEP_TO_ANCESTOR :
										result;
}

enum step_result cursor_step_signal(struct cursor *cursor)
{
	/* The DWARF numbers of the registers, in the order of struct sigcontext. */
	static const u8 saved[CURSOR_REGISTERS] = { 8, 9, 10, 11, 12, 13, 14, 15, 5,
						    4, 6, 3,  1,  0,  2,  7,  16 };
	u64 context = cursor->regs[cursor->sp] + MCONTEXT_OFF;
	struct cursor caller = *cursor;

	for (size_t i = 0; i < ARRAY_SIZE(saved); i++)
		if (!cursor_read(cursor, context + i * sizeof(u64), &caller.regs[saved[i]]))
			return STEP_FAILED;
	caller.interrupted = true;
	*cursor = caller;
	return STEP_OUT_OF_SIGNAL;
}
