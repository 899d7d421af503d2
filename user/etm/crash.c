// SPDX-License-Identifier: GPL-2.0-only
/* The handler of the signals that a crash raises. */
#include "etm/crash.h"

#include <pthread.h>
#include <signal.h>

__thread volatile bool etm_in_library;

/* An exception that OpenCSD does not catch ends in abort(). */
static const int signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
static struct sigaction earlier[NSIG];

static void on_crash(int number)
{
	static const char message[] =
		"ptsnap: the CoreSight trace is damaged in a way that crashes OpenCSD, so the output "
		"is incomplete\n"
		"hint: pass over the damage with --tid or --time, try a newer OpenCSD, or record again\n";

	if (etm_in_library) {
		(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
		_exit(EXIT_FAILURE);
	}
	sigaction(number, &earlier[number], NULL);
	raise(number);
}

static void install(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &(struct sigaction){ .sa_handler = on_crash },
			  &earlier[signals[i]]);
}

void etm_catch_crashes(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install);
}
