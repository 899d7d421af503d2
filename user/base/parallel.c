// SPDX-License-Identifier: GPL-2.0-only
/* Starts threads, and waits for them. */
#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

struct job {
	pthread_t thread;
	int (*work)(void *context, size_t job);
	void *context;
	size_t number;
	int err;
};

size_t jobs_or_cpus(unsigned int jobs)
{
	cpu_set_t cpus;

	if (!jobs)
		jobs = sched_getaffinity(0, sizeof(cpus), &cpus) ? JOBS_MAX : CPU_COUNT(&cpus);
	return MIN(jobs, JOBS_MAX);
}

static void *run_job(void *context)
{
	struct job *job = context;

	job->err = job->work(job->context, job->number);
	return NULL;
}

int parallel_run(size_t jobs, int (*work)(void *context, size_t job), void *context)
{
	struct job all[JOBS_MAX];
	size_t started = 1;

	for (; started < MIN(jobs, JOBS_MAX); started++) {
		all[started] = (struct job){ .work = work, context, started };
		if (pthread_create(&all[started].thread, NULL, run_job, &all[started]))
			break;
	}

	int err = work(context, 0);

	for (size_t i = 1; i < started; i++) {
		pthread_join(all[i].thread, NULL);
		err = err ?: all[i].err;
	}
	return err;
}
