// SPDX-License-Identifier: GPL-2.0-only
/*
 * In a round, new threads each call f() a number of times, and f() calls leaf() ten times. Every
 * result is checked, and the last line of output has the totals.
 *
 *   -t THREADS  -n CALLS (for each thread)  -p WORKERS (processes, forked at the start)
 *   -w      say "ready", then run a round and say "done" for each line of input
 *   -e      a round says "running", and goes on until the next line of input
 *   -m      every 50th call sleeps, and then moves to another CPU
 *   -b      a round's first call says "inside", and waits for a line of input
 *   -s MS   each thread's middle call sleeps this long in slow_path(); the rest call fast_path()
 *   -j N    each call takes N indirect branches, which is about 3 N bytes of trace
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "dialogue.h"

#define LEAVES 10
#define MAX_THREADS 256

static long threads = 1, calls = 1000, workers, slow_ms, jumps;
static bool waits, endless, migrates, blocks;
static cpu_set_t all_cpus;

static struct {
	pthread_barrier_t barrier;
	atomic_long calls;
	atomic_bool stop, quit;
} * shared;

TRACED long leaf(long value)
{
	return value * 3 + 1;
}

TRACED long outside(long value)
{
	return value * 3 * LEAVES + 3 * LEAVES * (LEAVES - 1) / 2 + LEAVES;
}

TRACED void fast_path(void)
{
}

TRACED void slow_path(void)
{
	usleep(slow_ms * 1000);
}

TRACED void hop(void)
{
}

TRACED void migrate(void)
{
	cpu_set_t others = all_cpus;

	usleep(100);
	CPU_CLR(sched_getcpu(), &others);
	if (sched_setaffinity(0, sizeof(others), &others) ||
	    sched_setaffinity(0, sizeof(all_cpus), &all_cpus))
		abort();
}

TRACED void block(void)
{
	say("inside");
	await_line();
}

static void (*volatile next_hop)(void) = hop;

TRACED long f(long call, long thread)
{
	long sum = 0;

	for (long i = 0; i < LEAVES / 2; i++)
		sum += leaf(call + i);
	if (migrates && call % 50 == 0)
		migrate();
	if (blocks && !call && !thread)
		block();
	if (slow_ms)
		call == calls / 2 ? slow_path() : fast_path();
	for (long i = 0; i < jumps; i++)
		next_hop();
	for (long i = LEAVES / 2; i < LEAVES; i++)
		sum += leaf(call + i);
	return sum;
}

static void *run_thread(void *index)
{
	long call;

	for (call = 0; endless ? !shared->stop : call < calls; call++)
		if (f(call, *(long *)index) != outside(call))
			abort();
	shared->calls += call;
	return NULL;
}

static void run_round(void)
{
	pthread_t ids[MAX_THREADS];
	long indices[MAX_THREADS], count = threads;

	shared->stop = false;
	for (long i = 0; i < count; i++) {
		indices[i] = i;
		if (pthread_create(&ids[i], NULL, run_thread, &indices[i]))
			abort();
	}
	if (endless) {
		say("running");
		await_line();
		shared->stop = true;
	}
	for (long i = 0; i < count; i++)
		pthread_join(ids[i], NULL);
}

static void run_worker(void)
{
	for (;;) {
		pthread_barrier_wait(&shared->barrier);
		if (shared->quit)
			exit(0);
		run_round();
		pthread_barrier_wait(&shared->barrier);
	}
}

static void fork_workers(void)
{
	pthread_barrierattr_t attr;

	pthread_barrierattr_init(&attr);
	pthread_barrierattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->barrier, &attr, workers + 1);
	for (long i = 0; i < workers; i++)
		if (!fork())
			run_worker();
}

static void start_round(void)
{
	if (!workers) {
		run_round();
		return;
	}
	pthread_barrier_wait(&shared->barrier);
	pthread_barrier_wait(&shared->barrier);
}

static void parse_options(int argc, char **argv)
{
	long *numbers[128] = {
		['t'] = &threads, ['n'] = &calls, ['p'] = &workers, ['s'] = &slow_ms, ['j'] = &jumps
	};
	bool *flags[128] = { ['w'] = &waits, ['e'] = &endless, ['m'] = &migrates, ['b'] = &blocks };

	for (int option; (option = getopt(argc, argv, "t:n:p:s:j:wemb")) > 0;) {
		if (numbers[option])
			*numbers[option] = atol(optarg);
		else if (flags[option])
			*flags[option] = true;
		else
			exit(2);
	}
	if (threads > MAX_THREADS)
		exit(2);
}

int main(int argc, char **argv)
{
	int status;

	parse_options(argc, argv);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (shared == MAP_FAILED || sched_getaffinity(0, sizeof(all_cpus), &all_cpus))
		return 1;
	fork_workers();
	if (waits)
		for (say("ready"); await_line(); say("done"))
			start_round();
	else
		start_round();

	shared->quit = true;
	pthread_barrier_wait(&shared->barrier);
	while (wait(&status) > 0)
		if (status)
			return 1;
	printf("%ld calls\n", (long)shared->calls);
	return 0;
}
