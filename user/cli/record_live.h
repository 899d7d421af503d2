/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The thread behind --live. It prints at its own pace, so a slow terminal never stalls the rings.
 */
#pragma once

#include <pthread.h>

#include "text/live.h"

/* Starts zeroed. */
struct live_printer {
	const struct live_options *options;
	bool running;
	int wake_fd; /* an eventfd */
	int err;
	pthread_t thread;
	pthread_mutex_t lock;
	VEC(int) fds; /* of the files that are still to be printed; all but the last are complete */
};

/* Says that the windows go to the file @fd from now on. Reports its errors. */
int live_printer_add_file(struct live_printer *printer, int fd);
/* If printing fails, the thread raises SIGTERM to stop the recording. */
int live_printer_start(struct live_printer *printer, const struct live_options *options);
/* Says that there are new windows in the file. */
void live_printer_wake(struct live_printer *printer);
/* Waits until all are printed. A printer that was never started gives 0. */
int live_printer_finish(struct live_printer *printer);
