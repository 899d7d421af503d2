// SPDX-License-Identifier: GPL-2.0-only
/*
 * Schedules units on threads. Any thread may decode the next chunk of any unit that no other is
 * decoding, and none ever blocks inside a unit, so the reader can always make progress by itself.
 */
#include "flow/pipeline.h"

#include <pthread.h>
#include <sched.h>

#define UNIT_BYTES (64 << 10)
/* Detailed decoding makes about eight times the steps. */
#define DETAILED_UNIT_BYTES (8 << 10)
/* One reader cannot keep up with more by default. */
#define DEFAULT_JOBS_MAX 8
#define JOBS_MAX 64
/* How far decoding may run ahead, in steps of 32 bytes. */
#define AHEAD_PER_JOB (1 << 17)
#define AHEAD_MAX (1 << 20)
/* What a chunk counts as besides its steps, so that empty ones are bounded too. */
#define CHUNK_OVERHEAD 1024
#define PROGRESS_BYTES (1 << 20)

struct task {
	struct unit unit; /* belongs to the thread that set `running` */
	bool running, done;
	struct chunk *first, *last;
	struct task *next;
};

struct lane {
	const struct route *route;
	struct position unclaimed;
	struct task *first, *last;
	struct chunk *lent;
	size_t ahead;
	u64 reached_ns; /* by the last chunk decoded */
	bool abandoned;
};

struct pipeline {
	struct unit_options decoding;
	const struct flow_options *options;
	size_t lane_ahead_max;
	u64 bytes_read, bytes_reported, bytes_total; /* the reader's */
	pthread_t workers[JOBS_MAX];
	size_t workers_len;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t room, decoded;
	size_t idle_workers;
	bool stopping;
	int err;
	size_t ahead;
	struct lane *current; /* that the reader last asked for */
	struct task *spare_tasks;
	struct chunk *spare_chunks;
	size_t lanes_len;
	struct lane lanes[];
};

static size_t weight_of(const struct chunk *chunk)
{
	return chunk->steps.len + CHUNK_OVERHEAD;
}

static struct task *add_task(struct pipeline *pipeline, struct lane *lane)
{
	struct task *task = pipeline->spare_tasks ?: calloc(1, sizeof(*task));
	struct position from = lane->unclaimed;

	if (!task) {
		pipeline->err = -ENOMEM;
		return NULL;
	}
	pipeline->spare_tasks = task->next;
	lane->unclaimed = route_split(
		lane->route, from, pipeline->decoding.detailed ? DETAILED_UNIT_BYTES : UNIT_BYTES);
	*task = (struct task){ .unit = task->unit };
	task->unit.options = pipeline->decoding;
	unit_start(&task->unit, lane->route, from, lane->unclaimed);
	*(lane->first ? &lane->last->next : &lane->first) = task;
	lane->last = task;
	return task;
}

/* Decodes one chunk, without the lock. */
static void run_task(struct pipeline *pipeline, struct lane *lane, struct task *task)
{
	struct chunk *chunk = pipeline->spare_chunks ?: calloc(1, sizeof(*chunk));

	if (!chunk) {
		pipeline->err = -ENOMEM;
		return;
	}
	pipeline->spare_chunks = TAKE(chunk->next);
	task->running = true;
	pthread_mutex_unlock(&pipeline->lock);

	int err = unit_decode(&task->unit, chunk);

	pthread_mutex_lock(&pipeline->lock);
	task->running = false;
	task->done = task->unit.done;
	*(task->first ? &task->last->next : &task->first) = chunk;
	task->last = chunk;
	if (chunk->steps.len)
		lane->reached_ns = chunk->steps.at[chunk->steps.len - 1].time_ns;
	lane->ahead += weight_of(chunk);
	pipeline->ahead += lane->abandoned ? 0 : weight_of(chunk);
	pipeline->err = pipeline->err ?: err;
}

static struct task *idle_task(const struct lane *lane)
{
	struct task *task = lane->first;

	while (task && (task->running || task->done))
		task = task->next;
	return task;
}

/* Lanes that are not being read leave half the room to the one that is. */
static bool wants_work(const struct pipeline *pipeline, const struct lane *lane)
{
	return !lane->abandoned && lane->ahead < pipeline->lane_ahead_max &&
	       pipeline->ahead < (lane == pipeline->current ? 2 * AHEAD_MAX : AHEAD_MAX) &&
	       (!route_ends_at(lane->route, lane->unclaimed) || idle_task(lane));
}

/*
 * Decodes a chunk that will be needed later, and returns false if there is none to decode. A worker
 * leaves the unit that is being read to the reader, who then finds its steps in its own cache.
 */
static bool work_ahead(struct pipeline *pipeline)
{
	struct lane *best = NULL;

	if (pipeline->current && wants_work(pipeline, pipeline->current))
		best = pipeline->current;
	for (size_t i = 0; i < pipeline->lanes_len && (!best || best != pipeline->current); i++) {
		struct lane *lane = &pipeline->lanes[i];

		if (wants_work(pipeline, lane) && (!best || lane->reached_ns < best->reached_ns))
			best = lane;
	}
	if (!best)
		return false;

	struct task *task = idle_task(best);

	if (task && task == best->first && !task->first && best == pipeline->current &&
	    !route_ends_at(best->route, best->unclaimed))
		task = idle_task(&(struct lane){ .first = task->next });
	task = task ?: add_task(pipeline, best);
	if (task)
		run_task(pipeline, best, task);
	return true;
}

static void *work(void *context)
{
	struct pipeline *pipeline = context;

	pthread_mutex_lock(&pipeline->lock);
	while (!pipeline->stopping && !pipeline->err) {
		if (work_ahead(pipeline)) {
			pthread_cond_signal(&pipeline->decoded);
			continue;
		}
		pipeline->idle_workers++;
		pthread_cond_wait(&pipeline->room, &pipeline->lock);
		pipeline->idle_workers--;
	}
	pthread_mutex_unlock(&pipeline->lock);
	return NULL;
}

static struct chunk *take_chunk(struct pipeline *pipeline, struct lane *lane)
{
	while (!pipeline->err) {
		struct task *task = lane->first;

		if (!task) {
			if (route_ends_at(lane->route, lane->unclaimed))
				break;
			add_task(pipeline, lane);
		} else if (task->first) {
			struct chunk *chunk = task->first;

			task->first = chunk->next;
			lane->ahead -= weight_of(chunk);
			pipeline->ahead -= weight_of(chunk);
			return chunk;
		} else if (task->done) {
			lane->first = task->next;
			task->next = pipeline->spare_tasks;
			pipeline->spare_tasks = task;
		} else if (!task->running) {
			run_task(pipeline, lane, task);
		} else if (!work_ahead(pipeline)) {
			pthread_cond_wait(&pipeline->decoded, &pipeline->lock);
		}
	}
	return NULL;
}

static void report_progress(struct pipeline *pipeline)
{
	const struct flow_options *options = pipeline->options;

	if (!options->progress || pipeline->bytes_read - pipeline->bytes_reported < PROGRESS_BYTES)
		return;
	pipeline->bytes_reported = pipeline->bytes_read;
	options->progress(options->progress_context, pipeline->bytes_read, pipeline->bytes_total);
}

int pipeline_next(struct pipeline *pipeline, size_t index, struct chunk **chunk)
{
	struct lane *lane = &pipeline->lanes[index];

	pthread_mutex_lock(&pipeline->lock);
	if (lane->lent) {
		lane->lent->next = pipeline->spare_chunks;
		pipeline->spare_chunks = lane->lent;
	}
	pipeline->current = lane;
	*chunk = lane->lent = take_chunk(pipeline, lane);

	/* Waking a thread is slow, so wait until it has plenty to do. */
	bool wake = pipeline->idle_workers && lane->ahead < pipeline->lane_ahead_max / 2 &&
		    wants_work(pipeline, lane);
	int err = pipeline->err;

	pthread_mutex_unlock(&pipeline->lock);
	if (wake)
		pthread_cond_signal(&pipeline->room);
	pipeline->bytes_read += *chunk ? (*chunk)->trace_bytes : 0;
	report_progress(pipeline);
	return err;
}

void pipeline_abandon(struct pipeline *pipeline, size_t index)
{
	pthread_mutex_lock(&pipeline->lock);
	pipeline->lanes[index].abandoned = true;
	pipeline->ahead -= pipeline->lanes[index].ahead;
	pthread_mutex_unlock(&pipeline->lock);
}

u64 pipeline_bytes_read(const struct pipeline *pipeline)
{
	return pipeline->bytes_read;
}

static size_t count_jobs(const struct flow_options *options, u64 bytes)
{
	cpu_set_t cpus;
	size_t jobs = options->jobs;

	if (!jobs)
		jobs = sched_getaffinity(0, sizeof(cpus), &cpus) ?
			       DEFAULT_JOBS_MAX :
			       MIN(CPU_COUNT(&cpus), DEFAULT_JOBS_MAX);
	return MIN(MIN(jobs, JOBS_MAX), 1 + bytes / DETAILED_UNIT_BYTES);
}

int pipeline_new(const struct unit_options *decoding, const struct flow_options *options,
		 const struct route *routes, size_t routes_len, struct pipeline **out)
{
	struct pipeline *pipeline = calloc(1, sizeof(*pipeline) + routes_len * sizeof(struct lane));
	if (!pipeline)
		return -ENOMEM;

	*pipeline = (struct pipeline){ .decoding = *decoding,
				       .options = options,
				       .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
				       .room = PTHREAD_COND_INITIALIZER,
				       .decoded = PTHREAD_COND_INITIALIZER,
				       .lanes_len = routes_len };
	for (size_t i = 0; i < routes_len; i++) {
		pipeline->lanes[i] =
			(struct lane){ .route = &routes[i], .unclaimed = routes[i].start };
		pipeline->bytes_total += route_size(&routes[i]);
	}

	size_t jobs = count_jobs(options, pipeline->bytes_total);

	pipeline->lane_ahead_max = MIN(jobs * AHEAD_PER_JOB, AHEAD_MAX);
	/* With fewer threads than were asked for, the result is the same. */
	while (pipeline->workers_len + 1 < jobs &&
	       !pthread_create(&pipeline->workers[pipeline->workers_len], NULL, work, pipeline))
		pipeline->workers_len++;
	*out = pipeline;
	return 0;
}

static void free_chunks(struct chunk *chunk)
{
	for (struct chunk *next; chunk; chunk = next) {
		next = chunk->next;
		chunk_free(chunk);
	}
}

static void free_tasks(struct task *task)
{
	for (struct task *next; task; task = next) {
		next = task->next;
		free_chunks(task->first);
		unit_fini(&task->unit);
		free(task);
	}
}

void pipeline_free(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	pipeline->stopping = true;
	pthread_cond_broadcast(&pipeline->room);
	pthread_mutex_unlock(&pipeline->lock);
	for (size_t i = 0; i < pipeline->workers_len; i++)
		pthread_join(pipeline->workers[i], NULL);

	for (size_t i = 0; i < pipeline->lanes_len; i++) {
		free_tasks(pipeline->lanes[i].first);
		if (pipeline->lanes[i].lent)
			chunk_free(pipeline->lanes[i].lent);
	}
	free_tasks(pipeline->spare_tasks);
	free_chunks(pipeline->spare_chunks);
	free(pipeline);
}
