// SPDX-License-Identifier: GPL-2.0-only
/* Calls that end where no probe of a return sees it. */
#include "../workloads/dialogue.h"

static volatile int sink;
static void *catcher[5];

TRACED int one(void)
{
	return 1;
}

/* Leaves by an indirect jump, and is called through a pointer. */
int forward(int (*next)(void));
asm(".pushsection .text; .type forward, @function\n"
    "forward: jmp *%rdi\n"
    ".size forward, . - forward; .popsection");

/* Its return instruction is also one of answer()'s. */
int answer(void), shared_tail(void);
asm(".pushsection .text; .type answer, @function; .type shared_tail, @function\n"
    "answer: jmp shared_tail\n"
    ".size answer, . - answer\n"
    "shared_tail: mov $42, %eax; ret\n"
    ".size shared_tail, . - shared_tail; .popsection");

/* Like Rust's unwinder, this calls neither longjmp nor the C++ runtime. */
TRACED void panics(void)
{
	__builtin_longjmp(catcher, 1);
}

/* As rustc names it. */
void panic_cleanup(void) asm("_RNvCs1234_7___rustc20___rust_panic_cleanup");

TRACED void panic_cleanup(void)
{
	sink++;
}

/* Rust calls it from a frame of its own, and so below the one that was unwound. */
TRACED void cleanup(void)
{
	panic_cleanup();
	sink++;
}

TRACED void caught(void)
{
	sink++;
}

int main(void)
{
	int (*volatile call)(int (*)(void)) = forward;

	sink = call(one);
	sink = shared_tail();
	sink = answer();
	if (!__builtin_setjmp(catcher))
		panics();
	cleanup();
	caught();
	return 0;
}
