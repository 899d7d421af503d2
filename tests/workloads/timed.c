// SPDX-License-Identifier: GPL-2.0-only
/*
 * timed rising|falling|random|rare CALLS MICROSECONDS [-w]
 *
 * Makes calls of work() that last up to so long, and adds a line for each to ./times: its number,
 * its duration as timed within it and around it, and the wall clock's time before it. With `rare`,
 * one call in 100 takes that long, and the others a twentieth. With -w, it does so for each line
 * of its input.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "dialogue.h"

static long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

TRACED void spin(long until_ns)
{
	while (now_ns(CLOCK_MONOTONIC) < until_ns)
		for (volatile int i = 0; i < 300; i++)
			;
}

TRACED void nap(long ns)
{
	nanosleep(&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
}

#ifdef SECOND_BUILD
/* It moves work() to another offset. */
TRACED void audit(long until_ns)
{
	spin(until_ns);
	__asm__ volatile(".fill 77, 1, 0x90");
}
#endif

TRACED long work(long number, long ns)
{
	long start_ns = now_ns(CLOCK_MONOTONIC);

	if (ns > 200000)
		nap(ns / 2);
	spin(start_ns + ns);
#ifdef SECOND_BUILD
	audit(start_ns + 2 * ns);
#endif
	return now_ns(CLOCK_MONOTONIC) - start_ns;
}

static long share_of(const char *pattern, long call, long calls)
{
	if (!strcmp(pattern, "rare"))
		return call % 100 == 70 ? calls : calls / 20;
	if (!strcmp(pattern, "random"))
		return 1 + random() % calls;
	return strcmp(pattern, "rising") == 0 ? call + 1 : calls - call;
}

static void make_calls(const char *pattern, long calls, long longest_ns)
{
	static long number;
	FILE *times = fopen("times", "a");

	for (long call = 0; call < calls; call++, number++) {
		long ns = longest_ns * share_of(pattern, call, calls) / calls;
		long unix_ns = now_ns(CLOCK_REALTIME), before_ns = now_ns(CLOCK_MONOTONIC);
		long within_ns = work(number, ns);
		long around_ns = now_ns(CLOCK_MONOTONIC) - before_ns;

		fprintf(times,
			"{\"id\": %ld, \"within\": %ld, \"around\": %ld, \"unix_ns\": %ld}\n",
			number, within_ns, around_ns, unix_ns);
	}
	fclose(times);
}

int main(int argc, char **argv)
{
	long calls = strtol(argv[2], NULL, 10), longest_ns = 1000 * strtol(argv[3], NULL, 10);

	if (argc < 5) {
		make_calls(argv[1], calls, longest_ns);
		return 0;
	}
	for (say("ready"); await_line(); say("done"))
		make_calls(argv[1], calls, longest_ns);
	return 0;
}
