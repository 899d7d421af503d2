// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: pool REQUESTS IN_FLIGHT SLOW_MS. Eight workers take each request through two queues. One
 * in a thousand sleeps for SLOW_MS. A request's address is its key, and is used again once it is
 * done. Prints a line for each: its id, the least and the most that it can have taken, and its
 * workers.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define WORKERS 8

struct job {
	struct job *next;
	long id;
	bool is_parsed;
};

struct queue {
	pthread_mutex_t lock;
	sem_t len;
	struct job *first, *last;
};

static struct queue pending = { .lock = PTHREAD_MUTEX_INITIALIZER };
static struct queue unused = { .lock = PTHREAD_MUTEX_INITIALIZER };
static long slow_us;

/* The probes of submit() and finish() lie between the two times of each. */
static struct {
	long submit_ns[2], finish_ns[2];
	pid_t parser, runner;
} * notes;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void put(struct queue *queue, struct job *job)
{
	job->next = NULL;
	pthread_mutex_lock(&queue->lock);
	*(queue->first ? &queue->last->next : &queue->first) = job;
	queue->last = job;
	pthread_mutex_unlock(&queue->lock);
	sem_post(&queue->len);
}

static struct job *take(struct queue *queue)
{
	sem_wait(&queue->len);
	pthread_mutex_lock(&queue->lock);

	struct job *job = queue->first;

	queue->first = job->next;
	pthread_mutex_unlock(&queue->lock);
	return job;
}

static KEPT void step(void)
{
}

static KEPT void submit(struct job *job, long id)
{
	notes[id].submit_ns[1] = now_ns();
	put(&pending, job);
}

static KEPT long parse(struct job *job, long id)
{
	notes[id].parser = gettid();
	job->is_parsed = true;
	return id;
}

static KEPT long run_job(struct job *job, long id)
{
	notes[id].runner = gettid();
	for (long i = 0; i <= id % 7; i++)
		step();
	if (id % 1000 == 37)
		usleep(slow_us);
	return id;
}

static KEPT void finish(struct job *job, long id)
{
	notes[id].finish_ns[1] = now_ns();
}

static void *work(void *nothing)
{
	for (;;) {
		struct job *job = take(&pending);

		if (!job->is_parsed) {
			parse(job, job->id);
			put(&pending, job);
			continue;
		}
		run_job(job, job->id);
		notes[job->id].finish_ns[0] = now_ns();
		finish(job, job->id);
		put(&unused, job);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static struct job jobs[100000];
	pthread_t thread;

	if (argc != 4)
		return 2;

	long requests = atol(argv[1]), in_flight = atol(argv[2]);

	slow_us = atol(argv[3]) * 1000;
	notes = calloc(requests, sizeof(*notes));
	sem_init(&pending.len, 0, 0);
	sem_init(&unused.len, 0, 0);
	for (long i = 0; i < in_flight; i++)
		put(&unused, &jobs[i]);
	for (long id = 0; id < requests; id++) {
		/* With room for them all, they are all open before any is worked on. */
		for (int i = 0; i < WORKERS && id == (in_flight < requests ? 0 : requests - 1); i++)
			pthread_create(&thread, NULL, work, NULL);

		struct job *job = take(&unused);

		*job = (struct job){ .id = id };
		notes[id].submit_ns[0] = now_ns();
		submit(job, id);
	}
	for (long i = 0; i < in_flight; i++)
		take(&unused);
	for (long id = 0; id < requests; id++)
		printf("%ld %ld %ld %d %d\n", id, notes[id].finish_ns[0] - notes[id].submit_ns[1],
		       notes[id].finish_ns[1] - notes[id].submit_ns[0], notes[id].parser,
		       notes[id].runner);
	return 0;
}
