// SPDX-License-Identifier: GPL-2.0-only
/* Usage: keys SCENE. Calls begin(), work() and end() with keys in the ways that a program may. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))

typedef void action(long key);

static sem_t is_inside, may_leave;

static KEPT long begin(long key, action *inside)
{
	if (inside)
		inside(key);
	return key + 100;
}

static KEPT long work(long key, action *inside)
{
	if (inside)
		inside(key);
	return key + 200;
}

static KEPT void end(long key)
{
}

static KEPT void too_late(void)
{
}

static void work_again(long key)
{
	work(key, NULL);
	begin(key, NULL);
}

static void begin_next(long key)
{
	begin(key + 1, key < 4 ? begin_next : NULL);
}

static void end_and_go_on(long key)
{
	end(key);
	too_late();
}

static void stay(long key)
{
	sem_post(&is_inside);
	sem_wait(&may_leave);
	too_late();
}

static void *work_and_stay(void *key)
{
	work((long)key, stay);
	return NULL;
}

static void *work_once(void *key)
{
	work((long)key, NULL);
	return NULL;
}

static void hand_over(long key)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work_once, (void *)key);
	pthread_join(thread, NULL);
}

static void disorder(void)
{
	work(1, NULL);
	end(1);
	begin(1, NULL);
	work(1, NULL);
	begin(1, NULL);
	begin(2, NULL);
	work(2, NULL);
	end(1);
	end(1);
	work(1, NULL);
}

static void nesting(void)
{
	begin(9, work_again);
	work(9, end_and_go_on);
	begin(1, begin_next);
	for (long key = 1; key <= 5; key++)
		end(key);
}

static void overlap(void)
{
	pthread_t threads[2];

	begin(1, NULL);
	for (int i = 0; i < 2; i++) {
		pthread_create(&threads[i], NULL, work_and_stay, (void *)1);
		sem_wait(&is_inside);
	}
	usleep(100000);
	end(1);
	for (int i = 0; i < 2; i++)
		sem_post(&may_leave);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

/* The first child only works for its parent. The second has requests of its own. */
static void processes(void)
{
	begin(1, NULL);
	begin(2, NULL);
	for (int child = 0; child < 2; child++) {
		if (fork()) {
			wait(NULL);
			continue;
		}
		if (child)
			begin(1, NULL);
		work(1, NULL);
		work(2, NULL);
		if (child)
			end(1);
		_exit(0);
	}
	end(1);
	end(2);
}

/* More that are never closed than there is room for, and after a pause, one that is. */
static void flood(void)
{
	for (long key = 1000; key < 34000; key++)
		begin(key, NULL);
	sleep(3);
	begin(1, NULL);
	end(1);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	sem_init(&is_inside, 0, 0);
	sem_init(&may_leave, 0, 0);
	if (!strcmp(scene, "disorder"))
		disorder();
	else if (!strcmp(scene, "nesting"))
		nesting();
	else if (!strcmp(scene, "overlap"))
		overlap();
	else if (!strcmp(scene, "processes"))
		processes();
	else if (!strcmp(scene, "flood"))
		flood();
	else
		begin(1, hand_over);
	return 0;
}
