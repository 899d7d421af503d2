// SPDX-License-Identifier: GPL-2.0-only
/* Prints the windows of a growing capture from a thread of its own. */
#include "cli/record_live.h"

#include <signal.h>
#include <sys/eventfd.h>

#include "base/diag.h"
#include "base/sysfile.h"

/* Added to the eventfd's count, above any number of wakes. */
#define FINISHED (1ULL << 48)

static int print_files(struct live_printer *printer, struct live *live)
{
	char path[FD_PATH_SIZE];

	for (;;) {
		pthread_mutex_lock(&printer->lock);

		int fd = *printer->fds.at;
		bool is_complete = printer->fds.len > 1;

		if (is_complete)
			memmove(printer->fds.at, printer->fds.at + 1,
				--printer->fds.len * sizeof(fd));
		pthread_mutex_unlock(&printer->lock);

		int err = live_print(live, fd_path(path, fd));

		if (!is_complete)
			return err;
		live_fini(live);
		close(fd);
		if (err)
			return err;
	}
}

static void *print_windows(void *context)
{
	struct live_printer *printer = context;
	eventfd_t wakes = 0;
	struct live live = { printer->options };
	int err = 0;

	while (!err && wakes < FINISHED && !eventfd_read(printer->wake_fd, &wakes))
		if (wakes % FINISHED)
			err = print_files(printer, &live);
	live_fini(&live);
	if (err) {
		printer->err = err == -EPIPE ? 0 : err;
		kill(getpid(), SIGTERM);
	}
	return NULL;
}

/* It is opened anew, so that the recorder's lock on it ends when the recorder is done with it. */
int live_printer_add_file(struct live_printer *printer, int fd)
{
	char path[FD_PATH_SIZE];
	AUTO(close) int own = open(fd_path(path, fd), O_PATH | O_CLOEXEC);

	pthread_mutex_lock(&printer->lock);

	int err = own < 0 ? -errno : vec_push(&printer->fds, own);

	pthread_mutex_unlock(&printer->lock);
	if (err)
		return fail_errno(err, "cannot follow the capture for --live");
	own = -1;
	live_printer_wake(printer);
	return 0;
}

int live_printer_start(struct live_printer *printer, const struct live_options *options)
{
	printer->options = options;
	printer->wake_fd = eventfd(0, EFD_CLOEXEC);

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
	if (printer->running) {
		eventfd_write(printer->wake_fd, FINISHED);
		pthread_join(printer->thread, NULL);
		close(printer->wake_fd);
	}
	vec_for_each(fd, &printer->fds)
		close(*fd);
	vec_fini(&printer->fds);
	printer->running = false;
	return printer->err;
}
