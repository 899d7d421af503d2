// SPDX-License-Identifier: GPL-2.0-only
/*
 * Schedules items on threads. Any thread may decode the next chunk of any item that no other is
 * decoding, and none ever blocks inside an item, so the reader can always make progress by itself.
 */
#include "decode/pipeline.h"

#include <pthread.h>

#include "base/parallel.h"

#define ITEM_BYTES (64 << 10)
/* Detailed decoding makes about eight times the steps. */
#define DETAILED_ITEM_BYTES (8 << 10)
/* One reader cannot keep up with more, unless they fold. */
#define DEFAULT_JOBS_MAX 8
/* How far decoding may run ahead, in steps of 32 bytes. */
#define AHEAD_PER_JOB (1 << 17)
#define AHEAD_MAX (1 << 20)
/* What a chunk counts as besides its steps, so that empty ones are bounded too. */
#define CHUNK_OVERHEAD 1024
#define PROGRESS_BYTES (1 << 20)

struct task {
	struct work_item item; /* belongs to the thread that set `running` */
	bool running, done;
	struct chunk *first, *last;
	struct task *next;
};

struct queue {
	const struct decoder_input *input;
	struct position unclaimed;
	struct task *first, *last;
	struct chunk *lent;
	size_t ahead;
	u64 reached_ns; /* by the last chunk decoded */
	bool abandoned;
};

struct pipeline {
	struct decoding decoding;
	const struct selection *options;
	size_t queue_ahead_max;
	u64 bytes_read, bytes_reported, bytes_total; /* the reader's, as is `folder` */
	struct folder folder;
	pthread_t workers[JOBS_MAX];
	size_t workers_len;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t room, decoded;
	size_t idle_workers;
	bool stopping;
	int err;
	size_t ahead;
	struct queue *current; /* that the reader last asked for */
	struct task *spare_tasks;
	struct chunk *spare_chunks;
	size_t queues_len;
	struct queue queues[];
};

static size_t weight_of(const struct chunk *chunk)
{
	return chunk_weight(chunk) + CHUNK_OVERHEAD;
}

static struct task *add_task(struct pipeline *pipeline, struct queue *queue)
{
	struct task *task = pipeline->spare_tasks ?: calloc(1, sizeof(*task));
	struct position from = queue->unclaimed;

	if (!task) {
		pipeline->err = -ENOMEM;
		return NULL;
	}
	pipeline->spare_tasks = task->next;
	queue->unclaimed =
		input_split(pipeline->decoding.trace->decoder, queue->input, from,
			    pipeline->decoding.detailed ? DETAILED_ITEM_BYTES : ITEM_BYTES);
	*task = (struct task){ .item = task->item };
	task->item.options = pipeline->decoding;
	work_start(&task->item, queue->input, from, queue->unclaimed);
	*(queue->first ? &queue->last->next : &queue->first) = task;
	queue->last = task;
	return task;
}

/* Decodes one chunk, without the lock. */
static void run_task(struct pipeline *pipeline, struct queue *queue, struct task *task,
		     struct folder *folder)
{
	struct chunk *chunk = pipeline->spare_chunks ?: calloc(1, sizeof(*chunk));

	if (!chunk) {
		pipeline->err = -ENOMEM;
		return;
	}
	pipeline->spare_chunks = TAKE(chunk->next);
	task->running = true;
	pthread_mutex_unlock(&pipeline->lock);

	int err = work_decode(&task->item, chunk, folder);

	pthread_mutex_lock(&pipeline->lock);
	task->running = false;
	task->done = task->item.done;
	*(task->first ? &task->last->next : &task->first) = chunk;
	task->last = chunk;
	if (chunk->steps.len)
		queue->reached_ns = chunk->steps.at[chunk->steps.len - 1].time_ns;
	queue->ahead += weight_of(chunk);
	pipeline->ahead += queue->abandoned ? 0 : weight_of(chunk);
	pipeline->err = pipeline->err ?: err;
}

static struct task *idle_task(const struct queue *queue)
{
	struct task *task = queue->first;

	while (task && (task->running || task->done))
		task = task->next;
	return task;
}

/* Queues that are not being read leave half the room to the one that is. */
static bool wants_work(const struct pipeline *pipeline, const struct queue *queue)
{
	return !queue->abandoned && queue->ahead < pipeline->queue_ahead_max &&
	       pipeline->ahead < (queue == pipeline->current ? 2 * AHEAD_MAX : AHEAD_MAX) &&
	       (!input_ends_at(queue->input, queue->unclaimed) || idle_task(queue));
}

/*
 * Decodes a chunk that will be needed later, and returns false if there is none to decode. A worker
 * leaves the item that is being read to the reader, who then finds its steps in its own cache.
 */
static bool work_ahead(struct pipeline *pipeline, struct folder *folder)
{
	struct queue *best = NULL;

	if (pipeline->current && wants_work(pipeline, pipeline->current))
		best = pipeline->current;
	for (size_t i = 0; i < pipeline->queues_len && (!best || best != pipeline->current); i++) {
		struct queue *queue = &pipeline->queues[i];

		if (wants_work(pipeline, queue) && (!best || queue->reached_ns < best->reached_ns))
			best = queue;
	}
	if (!best)
		return false;

	struct task *task = idle_task(best);

	if (task && task == best->first && !task->first && best == pipeline->current &&
	    !input_ends_at(best->input, best->unclaimed))
		task = idle_task(&(struct queue){ .first = task->next });
	task = task ?: add_task(pipeline, best);
	if (task)
		run_task(pipeline, best, task, folder);
	return true;
}

static void *work(void *context)
{
	SCOPED(folder_fini) struct folder folder = { 0 };
	struct pipeline *pipeline = context;

	pthread_mutex_lock(&pipeline->lock);
	while (!pipeline->stopping && !pipeline->err) {
		if (work_ahead(pipeline, &folder)) {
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

static struct chunk *take_chunk(struct pipeline *pipeline, struct queue *queue)
{
	while (!pipeline->err) {
		struct task *task = queue->first;

		if (!task) {
			if (input_ends_at(queue->input, queue->unclaimed))
				break;
			add_task(pipeline, queue);
		} else if (task->first) {
			struct chunk *chunk = task->first;

			task->first = chunk->next;
			queue->ahead -= weight_of(chunk);
			pipeline->ahead -= weight_of(chunk);
			return chunk;
		} else if (task->done) {
			queue->first = task->next;
			task->next = pipeline->spare_tasks;
			pipeline->spare_tasks = task;
		} else if (!task->running) {
			run_task(pipeline, queue, task, &pipeline->folder);
		} else if (!work_ahead(pipeline, &pipeline->folder)) {
			pthread_cond_wait(&pipeline->decoded, &pipeline->lock);
		}
	}
	return NULL;
}

static void report_progress(struct pipeline *pipeline)
{
	const struct selection *options = pipeline->options;

	if (!options->progress || pipeline->bytes_read - pipeline->bytes_reported < PROGRESS_BYTES)
		return;
	pipeline->bytes_reported = pipeline->bytes_read;
	options->progress(options->progress_context, pipeline->bytes_read, pipeline->bytes_total);
}

int pipeline_next(struct pipeline *pipeline, size_t index, struct chunk **chunk)
{
	struct queue *queue = &pipeline->queues[index];

	pthread_mutex_lock(&pipeline->lock);
	if (queue->lent) {
		queue->lent->next = pipeline->spare_chunks;
		pipeline->spare_chunks = queue->lent;
	}
	pipeline->current = queue;
	*chunk = queue->lent = take_chunk(pipeline, queue);

	/* Waking a thread is slow, so wait until it has plenty to do. */
	bool wake = pipeline->idle_workers && queue->ahead < pipeline->queue_ahead_max / 2 &&
		    wants_work(pipeline, queue);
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
	pipeline->queues[index].abandoned = true;
	pipeline->ahead -= pipeline->queues[index].ahead;
	pthread_mutex_unlock(&pipeline->lock);
}

u64 pipeline_bytes_read(const struct pipeline *pipeline)
{
	return pipeline->bytes_read;
}

static size_t count_jobs(const struct pipeline *pipeline)
{
	unsigned int asked = pipeline->options->jobs;
	size_t most = asked || pipeline->decoding.folds ? JOBS_MAX : DEFAULT_JOBS_MAX;

	return MIN(MIN(jobs_or_cpus(asked), most), 1 + pipeline->bytes_total / DETAILED_ITEM_BYTES);
}

void pipeline_restart(struct pipeline *pipeline)
{
	pipeline->bytes_read = pipeline->bytes_reported = pipeline->bytes_total = 0;
	for (struct queue *queue = pipeline->queues;
	     queue < pipeline->queues + pipeline->queues_len; queue++) {
		*queue = (struct queue){ .input = queue->input, .unclaimed = queue->input->start };
		pipeline->bytes_total += input_size(queue->input);
	}
}

int pipeline_new(const struct decoding *decoding, const struct selection *options,
		 const struct decoder_input *inputs, size_t inputs_len, struct pipeline **out)
{
	struct pipeline *pipeline =
		calloc(1, sizeof(*pipeline) + inputs_len * sizeof(struct queue));
	if (!pipeline)
		return -ENOMEM;

	*pipeline = (struct pipeline){ .decoding = *decoding,
				       .options = options,
				       .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
				       .room = PTHREAD_COND_INITIALIZER,
				       .decoded = PTHREAD_COND_INITIALIZER,
				       .queues_len = inputs_len };
	for (size_t i = 0; i < inputs_len; i++)
		pipeline->queues[i].input = &inputs[i];
	pipeline_restart(pipeline);

	size_t jobs = count_jobs(pipeline);

	pipeline->queue_ahead_max = MIN(jobs * AHEAD_PER_JOB, AHEAD_MAX);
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
		work_fini(&task->item);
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

	for (size_t i = 0; i < pipeline->queues_len; i++) {
		free_tasks(pipeline->queues[i].first);
		if (pipeline->queues[i].lent)
			chunk_free(pipeline->queues[i].lent);
	}
	free_tasks(pipeline->spare_tasks);
	free_chunks(pipeline->spare_chunks);
	folder_fini(&pipeline->folder);
	free(pipeline);
}
