// SPDX-License-Identifier: GPL-2.0-only
/* Functions that the compiler splits, inlines into some callers, or gives a second name. */
#include "../workloads/dialogue.h"

static volatile long sink;

TRACED void leaf(long n)
{
	sink += n;
}

/* GCC inlines the first test into the callers below, which then call flush.part.0. */
long flush(long n)
{
	if (__builtin_expect(n == 0, 1))
		return 0;
	for (int k = 0; k < n; k++) {
		leaf(k);
		sink += k * n;
		printf("a%ld\n", n);
		printf("b%ld\n", n);
		printf("c%ld\n", n);
		printf("d%ld\n", n);
	}
	return 5;
}

TRACED long near_one(long n)
{
	return flush(n) + 1;
}

TRACED long near_two(long n)
{
	return flush(n) + 2;
}

long bump(long n)
{
	return sink += n;
}

TRACED long bump_twice(long n)
{
	return bump(n) + bump(1);
}

TRACED void rewind_all(void)
{
	sink = 0;
}

void reset_all(void) __attribute__((alias("rewind_all")));

int main(void)
{
	long (*volatile whole)(long) = flush;

	whole(1);
	near_one(2);
	whole(0);
	near_two(3);
	whole(4);
	whole(5);
	near_one(6);
	bump_twice(1);
	reset_all();
	return 0;
}
