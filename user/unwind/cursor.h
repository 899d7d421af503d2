/* SPDX-License-Identifier: GPL-2.0-only */
/* The registers of one frame, and the ways to get from them to those of its caller. */
#pragma once

#include "stack_record.h"
#include "symbols/unwind.h"

#define CURSOR_REGISTERS 17

struct cursor {
	const struct stack_record *record;
	u64 regs[CURSOR_REGISTERS]; /* by their DWARF numbers */
	u8 word_size, sp, bp, ip; /* the last three are such numbers */
	bool interrupted; /* `ip` is the next instruction's, and not a return address */
	u64 return_at; /* where `ip` was read from */
};

enum step_result {
	STEP_FAILED,
	STEP_OUTERMOST, /* there is no caller */
	STEP_TO_CALLER,
	STEP_TO_ANCESTOR, /* callers in between may have been passed over */
	STEP_OUT_OF_SIGNAL,
};

void cursor_init(struct cursor *cursor, const struct stack_record *record);
/* Reads a word of the copied stack. */
bool cursor_read(const struct cursor *cursor, u64 vaddr, u64 *word);

/* Each of these moves @cursor, unless it gives STEP_FAILED or STEP_OUTERMOST. */
enum step_result cursor_step_cfi(struct cursor *cursor, Dwarf_Frame *rules);
enum step_result cursor_step_go(struct cursor *cursor, const struct go_frame *frame);
enum step_result cursor_step_frame_pointer(struct cursor *cursor);
/* For a frame with nothing but @pushed words on top of its return address. */
enum step_result cursor_step_bare(struct cursor *cursor, u64 pushed);
/* For the code to which an x86-64 signal handler returns. */
enum step_result cursor_step_signal(struct cursor *cursor);
