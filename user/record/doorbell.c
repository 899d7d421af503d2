// SPDX-License-Identifier: GPL-2.0-only
/* Reads the ring of bells. */
#include "record/doorbell.h"

#include <signal.h>

static int take_bell(void *context, void *data, size_t size)
{
	struct doorbell *doorbell = context;
	const struct bell *bell = data;

	return bell->pid ? vec_push(&doorbell->stopped, *bell) : 0;
}

int doorbell_init(struct doorbell *doorbell, const struct programs *programs)
{
	doorbell->ring =
		ring_buffer__new(programs_doorbell_fd(programs), take_bell, doorbell, NULL);
	return doorbell->ring ? 0 : -errno;
}

int doorbell_answer(struct doorbell *doorbell)
{
	int taken = ring_buffer__consume(doorbell->ring);

	return MIN(taken, 0);
}

/* After an error, no process is left stopped. */
void doorbell_fini(struct doorbell *doorbell)
{
	if (doorbell->ring)
		doorbell_answer(doorbell);
	vec_for_each(bell, &doorbell->stopped)
		kill(bell->pid, SIGCONT);
	ring_buffer__free(doorbell->ring);
	vec_fini(&doorbell->stopped);
}
