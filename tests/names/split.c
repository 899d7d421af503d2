// SPDX-License-Identifier: GPL-2.0-only
/* A function for compilers to split. It is built twice into one program, once with -DSECOND. */
#define KEPT __attribute__((noinline))

extern volatile long sink;
long leaf(long value);
void rare(long value) __attribute__((cold));
long first(void), second(void);

KEPT static long split(void)
{
	long sum = 0;

	for (volatile int round = 0; round < 4; round++) {
		if (round & 1) {
			rare(round);
			sum += sink;
			rare(sum);
			sum *= sink;
		}
		sum += leaf(round);
	}
	return sum;
}

#ifdef SECOND
long second(void)
{
	return split() + 1;
}
#else
volatile long sink;

KEPT long leaf(long value)
{
	return sink += value;
}

KEPT void rare(long value)
{
	sink -= value;
}

KEPT long first(void)
{
	return split() + second();
}

int main(void)
{
	sink = first();
	return 0;
}
#endif
