// SPDX-License-Identifier: GPL-2.0-only
/* Fires each kind of probe a known number of times, with arguments that follow from the round. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "../workloads/dialogue.h"

#define ROUNDS 20
#define NULL_FD 77

struct item {
	int64_t id;
	uint32_t size;
	int16_t delta;
};

volatile unsigned short values_round_semaphore __attribute__((section(".probes")));
static volatile int sink;

TRACED void begin(int round)
{
	sink = round;
}

TRACED void middle(void)
{
	sink++;
}

TRACED void finish(int round)
{
	sink = -round;
}

/* Fails in rounds 3 and 13. */
TRACED int work(int round, const char *name, const struct item *item, int negated, long times_4,
		long times_5)
{
	middle();
	return round % 10 == 3 ? -1 : round;
}

TRACED int descend(int depth)
{
	if (depth)
		sink = descend(depth - 1);
	return depth;
}

/* Ends the process, so that a window from here meets no later probe. */
TRACED void leave(void)
{
	middle();
	_exit(0);
}

static void on_signal(int number)
{
	middle();
}

static void run_round(int round)
{
	static const char zeros[ROUNDS + 1];
	struct item item = { 1000 + round, 16 * round, -round };

	begin(round);
	work(round, round % 4 ? "other" : "fourth", &item, -round, 4L * round, 5L * round);
	if (values_round_semaphore)
		DTRACE_PROBE3(values, round, round, 7, *(volatile int16_t *)&item.delta);
	sink = write(NULL_FD, zeros, round + 1);
	if (round % 5 == 0)
		raise(SIGUSR1);
	finish(round);
}

/* Works five times, for rounds 100 to 104, without ever calling begin(). */
static void *run_helper(void *unused)
{
	struct item item = { 0 };

	prctl(PR_SET_NAME, "helper");
	for (int round = 100; round < 105; round++)
		work(round, "helper", &item, 0, 0, 0);
	return NULL;
}

int main(void)
{
	pthread_t helper;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(1, &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	signal(SIGUSR1, on_signal);
	if (dup2(open("/dev/null", O_WRONLY), NULL_FD) < 0)
		return 1;
	for (int round = 0; round < ROUNDS; round++)
		run_round(round);
	if (pthread_create(&helper, NULL, run_helper, NULL) || pthread_join(helper, NULL))
		return 1;
	descend(5);
	for (int i = 0; i < 3; i++)
		sink = open("/no/such/file", O_RDONLY);
	leave();
}
