// SPDX-License-Identifier: GPL-2.0-only
/* Prints the windows of a growing capture from a thread of its own. */
#include "cli/record_live.h"

#include <signal.h>
#include <sys/eventfd.h>

#include "base/diag.h"
#include "text/live.h"

/* Added to the eventfd's count, above any number of wakes. */
#define FINISHED (1ULL << 48)

static void *print_windows(void *context)
{
	struct live_printer *printer = context;
	eventfd_t wakes = 0;
	struct live live = { .path = printer->path, .json = printer->json };
	int err = 0;

	while (!err && wakes < FINISHED && !eventfd_read(printer->wake_fd, &wakes))
		if (wakes % FINISHED)
			err = live_print(&live);
	live_fini(&live);
	if (err) {
		printer->err = err == -EPIPE ? 0 : err;
		kill(getpid(), SIGTERM);
	}
	return NULL;
}

int live_printer_start(struct live_printer *printer, const char *path, bool json)
{
	*printer = (struct live_printer){ path, json, .wake_fd = eventfd(0, EFD_CLOEXEC) };

	int err = printer->wake_fd < 0 ?
			  errno :
			  pthread_create(&printer->thread, NULL, print_windows, printer);

	printer->running = !err;
	return err ? fail_errno(-err, "cannot start printing for --live") : 0;
}

void live_printer_wake(struct live_printer *printer)
{
	if (printer->running)
		eventfd_write(printer->wake_fd, 1);
}

int live_printer_finish(struct live_printer *printer)
{
	if (!printer->running)
		return 0;
	eventfd_write(printer->wake_fd, FINISHED);
	pthread_join(printer->thread, NULL);
	close(printer->wake_fd);
	printer->running = false;
	return printer->err;
}
