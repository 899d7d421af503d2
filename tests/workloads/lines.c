// SPDX-License-Identifier: GPL-2.0-only
/*
 * lines CALLS [SLOW_CALL [SIZE]]: calls serve(), whose lines run a known number of times. The slow
 * call takes a branch of its own. With -DGROWTH=N, it is a build whose checksum() does N% more.
 */
#include <stdio.h>
#include <stdlib.h>

#ifndef GROWTH
#define GROWTH 0
#endif

static volatile unsigned long sink;
static long size = 1000;

static inline __attribute__((always_inline)) void scramble(long rounds)
{
#pragma GCC unroll 1
	for (long i = 0; i < rounds; i++)
		sink = sink * 31 + i; /* inlined */
}

__attribute__((noipa)) static void checksum(long len)
{
#pragma GCC unroll 1
	for (long i = 0; i < len; i++)
		sink += i;
}

__attribute__((noipa)) static void leaf(void)
{
	sink++;
}

__attribute__((noipa)) int serve(long call, long slow_call)
{
	if (call < 0)
		return printf("%ld is no call\n", call); /* never */
	for (long i = 0; i < size / 10; i++) {
		if (i % 4 == 0) /* branch */
			leaf(); /* quarter */
	}
	if (call == slow_call)
		scramble(size * 50); /* slow */
	checksum(size + size * GROWTH / 100); /* always */
	return sink & 1;
}

int main(int argc, char **argv)
{
	size = argc > 3 ? atol(argv[3]) : size;
	for (long call = 0; argc > 1 && call < atol(argv[1]); call++)
		serve(call, argc > 2 ? atol(argv[2]) : -1);
	return 0;
}
