// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls work() three times for each line of input. With "orphan" it does so after its main thread
 * has exited; with "respawn PATH", it also runs `PATH once` for each line.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "../workloads/dialogue.h"

#ifndef RELEASE
#define RELEASE 1
#endif

static volatile long sink;
static const char *child_path;

#if RELEASE > 1
/* Moves work() to another offset. */
TRACED long added(long n)
{
	return sink * n + sink / (n + 3);
}
#endif

TRACED long work(long n)
{
	sink += n;
	return RELEASE;
}

static void *serve(void *unused)
{
	say("ready");
	while (await_line()) {
		for (long n = 0; n < 3; n++)
			work(n);
		if (child_path && !fork())
			_exit(execl(child_path, child_path, "once", NULL));
		wait(NULL);
		say("done");
	}
	exit(0);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(mode, "once"))
		return work(9) != RELEASE;
	if (!strcmp(mode, "respawn"))
		child_path = argv[2];
	if (!strcmp(mode, "orphan") && !pthread_create(&thread, NULL, serve, NULL))
		pthread_exit(NULL);
	serve(NULL);
}
