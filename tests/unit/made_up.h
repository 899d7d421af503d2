/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Steps from text: `call A>B`, `ret A>B`, `jmp A>B`, `jcc A>B`, `irq A>B`, `iret A>B`, `end A`
 * (into a system call), `stop A` (an interrupt), `leave A` (the kernel), `begin B`, `sync B`,
 * `event` and `gap`. A place is `function` or `function+offset`, and A is the address after the
 * branch.
 */
#pragma once

#include "code/block.h"
#include "code/step.h"

#define MADE_UP_FUNCTIONS 64

/* It has one instruction, and no time. */
struct step made_up_step(const char *text);
const struct block *made_up_place(const char *text);
/* Frees the names and ids for other functions. */
void made_up_forget(void);
