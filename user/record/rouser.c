// SPDX-License-Identifier: GPL-2.0-only
/* Sleeps on the ring of rousings, and interrupts each CPU that is running the target. */
#include "record/rouser.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/diag.h"

struct rouser {
	struct programs *programs;
	int stop_fd;
	struct ring_buffer *ring;
	pthread_t thread;
	bool is_running;
};

static int pass_over(void *context, void *data, size_t size)
{
	return 0;
}

static void *run(void *context)
{
	struct rouser *rouser = context;
	struct programs *programs = rouser->programs;
	struct pollfd fds[] = { { rouser->stop_fd, POLLIN },
				{ programs_rousings_fd(programs), POLLIN } };

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !fds[0].revents) {
		ring_buffer__consume(rouser->ring);
		for (u32 cpu = 0; cpu < programs->cpus_len && programs->shared->waiters; cpu++)
			if (programs_run_target(programs, cpu))
				programs_rouse(programs, cpu);
	}
	return NULL;
}

int rouser_new(struct programs *programs, struct rouser **out)
{
	AUTO(rouser_free) struct rouser *rouser = malloc(sizeof(*rouser));

	if (!rouser)
		return -ENOMEM;
	*rouser = (struct rouser){ programs, eventfd(0, EFD_CLOEXEC) };
	if (rouser->stop_fd >= 0)
		rouser->ring =
			ring_buffer__new(programs_rousings_fd(programs), pass_over, NULL, NULL);

	int err = rouser->ring ? -pthread_create(&rouser->thread, NULL, run, rouser) : -errno;

	if (err)
		return fail_errno(err, "cannot start a thread");
	rouser->is_running = true;
	*out = TAKE(rouser);
	return 0;
}

void rouser_free(struct rouser *rouser)
{
	if (!rouser)
		return;
	if (rouser->is_running && !eventfd_write(rouser->stop_fd, 1))
		pthread_join(rouser->thread, NULL);
	ring_buffer__free(rouser->ring);
	close_auto(&rouser->stop_fd);
	free(rouser);
}
