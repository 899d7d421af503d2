/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The thread behind --live. It prints at its own pace, so a slow terminal never stalls the rings.
 */
#pragma once

#include <pthread.h>

#include "base/base.h"

struct live_printer {
	const char *path;
	bool json, running;
	int wake_fd; /* an eventfd */
	int err;
	pthread_t thread;
};

/* If printing fails, the thread raises SIGTERM to stop the recording. */
int live_printer_start(struct live_printer *printer, const char *path, bool json);
/* Says that there are new windows in the file. */
void live_printer_wake(struct live_printer *printer);
/* Waits until all are printed. A printer that was never started gives 0. */
int live_printer_finish(struct live_printer *printer);
