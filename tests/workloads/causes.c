// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls request() nine times, and makes the seventh call slow for the reason that the argument
 * names: `cache`, `lock` or `loop`. The delay is seconds, so that no stall of a VM can rival it.
 */
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#define REQUESTS 9
#define SLOW_REQUEST 7
#define DELAY_SECONDS 3
#define SCAN_SIZE (1 << 20)

#define STEP __attribute__((noipa))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t lock_is_held;
static volatile bool cached, needs_retry;
static volatile long sink;

static void delay(void)
{
	struct timespec left = { .tv_sec = DELAY_SECONDS };

	while (nanosleep(&left, &left))
		continue;
}

STEP static void load_from_disk(void)
{
	delay();
	sink++;
}

STEP static void look_up(void)
{
	if (!cached) /* the branch of a miss */
		load_from_disk();
	sink++;
}

STEP static void update_totals(void)
{
	pthread_mutex_lock(&lock);
	sink++;
	pthread_mutex_unlock(&lock);
}

static void *hold_lock(void *unused)
{
	pthread_mutex_lock(&lock);
	sem_post(&lock_is_held);
	delay();
	pthread_mutex_unlock(&lock);
	return unused;
}

static void *end_retries(void *unused)
{
	delay();
	needs_retry = false;
	return unused;
}

/* One instruction that takes long and makes no trace. */
STEP static void scan_block(size_t size)
{
	static char block[SCAN_SIZE];
	const char *at = block;

	__asm__ volatile("repne scasb" : "+D"(at), "+c"(size) : "a"(1) : "memory", "cc");
}

STEP static void scan_all(void)
{
	size_t size = 1;

	do {
		scan_block(size);
		size = SCAN_SIZE;
	} while (needs_retry); /* the branch of a retry */
	sink++;
}

STEP static int request(int serial)
{
	look_up();
	update_totals();
	scan_all();
	return serial;
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void plant(const char *cause)
{
	pthread_t thread;

	if (strcmp(cause, "cache") == 0) {
		cached = false;
	} else if (strcmp(cause, "lock") == 0) {
		pthread_create(&thread, NULL, hold_lock, NULL);
		sem_wait(&lock_is_held);
	} else {
		needs_retry = true;
		pthread_create(&thread, NULL, end_retries, NULL);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2)
		errx(2, "usage: causes (cache | lock | loop)");
	/* glibc's locks take another path once there has been a second thread. */
	pthread_create(&thread, NULL, do_nothing, NULL);
	pthread_join(thread, NULL);
	sem_init(&lock_is_held, 0, 0);
	for (int serial = 1; serial <= REQUESTS; serial++) {
		cached = true;
		if (serial == SLOW_REQUEST)
			plant(argv[1]);
		request(serial);
	}
	return 0;
}
