// SPDX-License-Identifier: GPL-2.0-only
/* Functions that leave an address filter in each way. It prints how often each was called. */
#include <setjmp.h>
#include <stdio.h>

#define KEPT __attribute__((noipa))

static volatile int returns_calls, jumps_calls, recurses_calls, escapes_calls, sink;
static jmp_buf place;

KEPT static int leaf(int value)
{
	return sink += value;
}

KEPT static int returns(int value)
{
	returns_calls++;
	return leaf(value) + leaf(1);
}

KEPT static int jumps(int value)
{
	jumps_calls++;
	return leaf(value);
}

static int recurses(int depth);

KEPT static int relay(int depth)
{
	return recurses(depth) + 1;
}

KEPT static int recurses(int depth)
{
	recurses_calls++;
	return depth ? relay(depth - 1) + relay(0) : 0;
}

KEPT static void escapes(void)
{
	escapes_calls++;
	if (!setjmp(place))
		longjmp(place, 1);
}

int main(void)
{
	for (int i = 0; i < 50; i++) {
		returns(i);
		jumps(i);
		recurses(2);
		escapes();
	}
	printf("returns %d\njumps %d\nrecurses %d\nescapes %d\n", returns_calls, jumps_calls,
	       recurses_calls, escapes_calls);
	return 0;
}
