// SPDX-License-Identifier: GPL-2.0-only
/* A library that calls WORK() ROUNDS times. It is built twice, so that two can share an address. */

void plugin_entry(void);

static __attribute__((noinline)) void WORK(void)
{
	__asm__ volatile(".rept %c0; nop; .endr" : : "i"(ROUNDS));
}

void plugin_entry(void)
{
	for (volatile int i = 0; i < ROUNDS; i++)
		WORK();
}
