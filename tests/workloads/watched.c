// SPDX-License-Identifier: GPL-2.0-only
/*
 * watched (time | shapes | many | refused): inner calls to be watched. With `time`, the output has
 * each lookup's nanoseconds, as timed within it and around it.
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define USED __attribute__((noinline))
#else
#define USED __attribute__((noipa))
#endif

static jmp_buf escape;
static long within_ns[3], around_ns[3];

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static USED void spin(long ns)
{
	for (long end_ns = now_ns() + ns; now_ns() < end_ns;)
		for (volatile int i = 0; i < 100; i++)
			;
}

static USED int lookup(int key, long ms)
{
	long start_ns = now_ns();

	spin(ms * 1000000);
	nanosleep(&(struct timespec){ .tv_nsec = ms * 1000000 }, NULL);
	within_ns[key] = now_ns() - start_ns;
	return -key;
}

static USED int search(int keys)
{
	int sum = 0;

	for (int key = 0; key < keys; key++) {
		long start_ns = now_ns();

		sum += lookup(key, 10 * key + 5);
		around_ns[key] = now_ns() - start_ns;
	}
	return sum;
}

static USED long factorial(int n)
{
	volatile long rest = n > 1 ? factorial(n - 1) : 1;

	return n * rest;
}

static USED int last(int n)
{
	return n + 1;
}

static USED int pass_on(int n)
{
	return last(2 * n);
}

static USED void give_up(int code)
{
	longjmp(escape, code);
}

static USED int request(const char *kind)
{
	volatile int sum = 0;

	if (!strcmp(kind, "time")) {
		sum += search(3);
		spin(20000000);
	} else if (!strcmp(kind, "shapes")) {
		sum += factorial(3) + pass_on(20);
		if (!setjmp(escape))
			give_up(9);
		sum += last(1);
	}
	for (int i = 0; !strcmp(kind, "many") && i < 10007; i++)
		sum += last(i);
	return sum;
}

/* The key is too short. */
static int be_refused(void)
{
	return !setsockopt(socket(AF_INET, SOCK_STREAM, 0), IPPROTO_TCP, TCP_MD5SIG, "key", 4);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	if (!strcmp(argv[1], "refused"))
		return be_refused();
	last(-1);
	request(argv[1]);
	for (int i = 0; i < 3; i++)
		printf("[%ld, %ld]\n", within_ns[i], around_ns[i]);
	return 0;
}
