// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: waits SCENE [MS]. Calls request() five times. The third waits for another thread, which
 * spends MS in rebuild_index(). Prints that thread's id, and for how long the call waited, in ns.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define LINKS_MAX 6

static const char *scene;
static long work_ns = 60000000;
static pthread_mutex_t locks[LINKS_MAX] = { [0 ... LINKS_MAX - 1] = PTHREAD_MUTEX_INITIALIZER };
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool is_ready = true;
static int ends[2];
static sem_t has_begun;
static pid_t worker_tid;
static volatile long *asked_ns; /* shared with a child */

static bool is(const char *name)
{
	return !strcmp(scene, name);
}

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void need(bool is_done)
{
	if (!is_done) {
		perror("waits");
		exit(1);
	}
}

/* However late the request comes, it has all of the time to wait. */
static KEPT void rebuild_index(void)
{
	while (!*asked_ns || now_ns() < *asked_ns + work_ns) {
		if (is("sleeper"))
			usleep(work_ns / 1000);
		else if (is("napper"))
			usleep(50);
		else
			for (volatile int i = 0; i < 20000; i++)
				;
	}
}

static KEPT void maintain(void)
{
	pthread_mutex_lock(&locks[0]);
	is_ready = false;
	if (is("condition"))
		pthread_mutex_unlock(&locks[0]);
	worker_tid = gettid();
	sem_post(&has_begun);
	rebuild_index();
	if (is("condition"))
		pthread_mutex_lock(&locks[0]);
	is_ready = true;
	pthread_mutex_unlock(&locks[0]);
	pthread_cond_signal(&changed);
	if (ends[1])
		need(write(ends[1], "", 1) == 1);
}

static void *janitor(void *unused)
{
	pthread_setname_np(pthread_self(), is("hostile") ? "a\033[2J\"\n\377" : "janitor");
	maintain();
	return NULL;
}

/* Holds one lock while it waits for the one before. */
static KEPT void *flush_cache(void *lock)
{
	pthread_setname_np(pthread_self(), "flusher");
	pthread_mutex_lock(lock);
	sem_post(&has_begun);
	pthread_mutex_lock((pthread_mutex_t *)lock - 1);
	pthread_mutex_unlock((pthread_mutex_t *)lock - 1);
	pthread_mutex_unlock(lock);
	return NULL;
}

static KEPT void request(bool is_slow, int links)
{
	char byte;

	if (is_slow)
		*asked_ns = now_ns();
	if (is("timer")) {
		usleep(is_slow ? work_ns / 1000 : 1);
	} else if (is("preempted")) {
		while (is_slow && !__atomic_load_n(&is_ready, __ATOMIC_RELAXED))
			;
	} else if (ends[0]) {
		need(!is_slow || read(ends[0], &byte, 1) == 1);
	} else {
		pthread_mutex_lock(&locks[links]);
		while (!links && !is_ready)
			pthread_cond_wait(&changed, &locks[0]);
		pthread_mutex_unlock(&locks[links]);
	}
}

static void connect_ends(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	ends[1] = socket(AF_INET, SOCK_STREAM, 0);
	need(!bind(listener, &address, size) && !listen(listener, 1) &&
	     !getsockname(listener, &address, &size) && !connect(ends[1], &address, size));
	ends[0] = accept(listener, NULL, NULL);
}

static void begin_slowness(int links)
{
	pthread_t thread;

	if (is("child")) {
		worker_tid = fork();
		if (!worker_tid)
			_exit(janitor(NULL) != NULL);
		return;
	}
	/* The caller's input is a pipe from a program that is not the target. */
	if (is("timer") || is("stranger"))
		return;
	for (int i = 0; i <= links; i++) {
		need(!pthread_create(&thread, NULL, i ? flush_cache : janitor, &locks[i]));
		sem_wait(&has_begun);
	}
}

int main(int argc, char **argv)
{
	cpu_set_t cpus = { 0 };
	long waited_ns = 0;

	scene = argc > 1 ? argv[1] : "mutex";
	work_ns = argc > 2 ? atol(argv[2]) * 1000000 : work_ns;

	int links = is("chain") ? 1 : is("long_chain") ? LINKS_MAX - 1 : 0;

	sem_init(&has_begun, 0, 0);
	asked_ns =
		mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (is("pipe") || is("child"))
		need(!pipe(ends));
	if (is("socket"))
		connect_ends();
	if (is("stranger"))
		ends[0] = dup(STDIN_FILENO);
	CPU_SET(sched_getcpu(), &cpus);
	need(!is("preempted") || !sched_setaffinity(0, sizeof(cpus), &cpus));
	for (int i = 0; i < 5; i++) {
		if (i == 2)
			begin_slowness(links);
		if (i == 2 && is("stranger"))
			need(write(STDERR_FILENO, "waiting\n", 8) == 8);

		long start_ns = now_ns();

		request(i == 2, links);
		waited_ns = i == 2 ? now_ns() - start_ns : waited_ns;
	}
	printf("%d %ld\n", worker_tid, waited_ns);
	return 0;
}
