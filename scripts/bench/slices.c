// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: slices costs|calls|mixed COUNT. Does fixed amounts of work, and prints how long they took.
 *
 *   costs  calls request(), works as long outside it, and prints both times, in ns, on each line
 *   calls  calls request() for a tenth as long, and prints the time of all the calls
 *   mixed  one call of mixed() takes short turns in three functions; prints their times as JSON
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FUNCTION static __attribute__((noinline, noclone))
/* Each step waits for the last, so that the neighbours on a shared core matter little. */
#define STEPS_IN_10_MS 9000000

static volatile uint64_t state;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Eight frames, as a server has between a request and its work. */
/* NOLINTNEXTLINE(misc-no-recursion) */
FUNCTION void work(long steps, int depth)
{
	volatile char frame[256];
	uint64_t value = state;

	frame[0] = 1;
	if (depth < 8)
		work(steps, depth + 1);
	for (long i = 0; depth == 8 && i < steps; i++)
		value = value * 6364136223846793005 + 1;
	state = value + frame[0];
}

#define PART(name)                      \
	FUNCTION void name(long steps)  \
	{                               \
		work(steps, 1);         \
		state += sizeof(#name); \
	}

PART(request)
PART(outside_it)
PART(tiny)
PART(small)
PART(larger)

static int64_t time_of(void (*part)(long), long steps)
{
	int64_t start_ns = now_ns();

	part(steps);
	return now_ns() - start_ns;
}

FUNCTION void mixed(long count)
{
	int64_t tiny_ns = 0, small_ns = 0, larger_ns = 0;

	for (long i = 0; i < count; i++) {
		tiny_ns += time_of(tiny, STEPS_IN_10_MS / 200);
		small_ns += time_of(small, STEPS_IN_10_MS / 100);
		larger_ns += time_of(larger, STEPS_IN_10_MS / 50);
	}
	printf("{\"tiny\": %ld, \"small\": %ld, \"larger\": %ld}\n", tiny_ns, small_ns, larger_ns);
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	int64_t total_ns = 0;

	if (!count)
		return 2;
	if (!strcmp(argv[1], "mixed")) {
		mixed(count);
	} else if (!strcmp(argv[1], "calls")) {
		while (count--)
			total_ns += time_of(request, STEPS_IN_10_MS / 10);
		printf("%ld\n", total_ns);
	} else {
		while (count--) {
			int64_t inside_ns = time_of(request, STEPS_IN_10_MS);

			printf("%ld %ld\n", inside_ns, time_of(outside_it, STEPS_IN_10_MS));
		}
	}
	return 0;
}
