// SPDX-License-Identifier: GPL-2.0-only
/* A function for compilers to split. It is built twice into one program, once with -DSECOND. */
#include <sys/syscall.h>
#include <time.h>

#define KEPT __attribute__((noinline))

extern volatile long sink;
long leaf(long value);
void rare(long value) __attribute__((cold));
long first(void), second(void);

static long split(void)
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

/* This keeps it from being inlined. LLVM would not split it if it were marked noinline. */
static long (*volatile call_split)(void) = split;

#ifdef SECOND
long second(void)
{
	return call_split() + 1;
}
#else
volatile long sink;

/* Sleeps without a call. The sampler takes the stack of each sleep. */
static inline __attribute__((always_inline)) void nap(void)
{
	static const struct timespec length = { .tv_nsec = 10000000 };
	long number = SYS_nanosleep;

	asm volatile("syscall" : "+a"(number) : "D"(&length), "S"(0L) : "rcx", "r11", "memory");
}

KEPT long leaf(long value)
{
	nap();
	return sink += value;
}

KEPT void rare(long value)
{
	nap();
	sink -= value;
}

KEPT long first(void)
{
	return call_split() + second();
}

int main(void)
{
	sink = first();
	return 0;
}
#endif
