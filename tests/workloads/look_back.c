// SPDX-License-Identifier: GPL-2.0-only
/*
 * Workloads for look-back windows. Both call earlier() 100 times just before their event.
 *
 *   look_back crash    prints the address of an instruction that then faults
 *   look_back trigger  for each line of input, calls trigger() and then makes 1 MB of trace
 */
#include <string.h>
#include <sys/resource.h>

#include "dialogue.h"

extern const char faulting_instruction[];

TRACED void earlier(void)
{
}

TRACED void trigger(void)
{
}

TRACED void later(void)
{
}

TRACED void crash(void)
{
	asm volatile(
		"nop; nop; .globl faulting_instruction; faulting_instruction: movl $0, 0; nop");
}

static void (*volatile call_later)(void) = later;

TRACED void lead_up_to(void (*event)(void))
{
	for (int i = 0; i < 100; i++)
		earlier();
	event();
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "crash")) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		printf("%016lx\n", (unsigned long)faulting_instruction);
		fflush(stdout);
		lead_up_to(crash);
	}
	for (say("ready"); await_line(); say("done")) {
		lead_up_to(trigger);
		for (int i = 0; i < 350000; i++)
			call_later();
	}
	return 0;
}
