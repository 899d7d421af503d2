// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: waiting SCENE STEPS ROUNDS. Prints the median time of a round, in ns. In `alone` that is a
 * call of request() that takes so many steps. In `beside` it is the same work outside any window,
 * while another thread's request() waits. In `turns` it is a request() that waits for another
 * thread.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

static int there[2], back[2];
static long steps;

static __attribute__((noinline)) void work(void)
{
	for (volatile long i = 0; i < steps; i++)
		;
}

void request(bool waits);

__attribute__((noinline)) void request(bool waits)
{
	char byte = 0;

	if (!waits)
		work();
	else if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
		exit(1);
}

static void *wait_for_ever(void *unused)
{
	request(true);
	return NULL;
}

static void *answer(void *unused)
{
	for (char byte; read(there[0], &byte, 1) == 1 && (work(), write(back[1], &byte, 1) == 1);)
		;
	return NULL;
}

static int compare(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

int main(int argc, char **argv)
{
	if (argc != 4 || pipe(there) || pipe(back))
		return 2;

	bool is_beside = !strcmp(argv[1], "beside"), takes_turns = !strcmp(argv[1], "turns");
	long rounds = atol(argv[3]);
	AUTO(free) u64 *times_ns = calloc(rounds, sizeof(*times_ns));
	pthread_t thread;

	steps = atol(argv[2]);
	if (is_beside || takes_turns)
		pthread_create(&thread, NULL, is_beside ? wait_for_ever : answer, NULL);
	for (long i = 0; i < rounds; i++) {
		u64 start_ns = clock_ns(CLOCK_MONOTONIC);

		if (is_beside)
			work();
		else
			request(takes_turns);
		times_ns[i] = clock_ns(CLOCK_MONOTONIC) - start_ns;
	}
	qsort(times_ns, rounds, sizeof(*times_ns), compare);
	printf("%" PRIu64 "\n", times_ns[rounds / 2]);
	return 0;
}
