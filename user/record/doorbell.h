/* SPDX-License-Identifier: GPL-2.0-only */
/* How the BPF programs wake the recorder at once, when the target is waiting for it. */
#pragma once

#include "attach/programs.h"

struct doorbell {
	struct ring_buffer *ring;
	VEC(struct bell) stopped; /* the processes that wait for copies_mend() */
};

/* Both return 0 or -errno, and report nothing. */
int doorbell_init(struct doorbell *doorbell, const struct programs *programs);
/* Adds to `stopped`. The descriptor is then quiet until the next ring. */
int doorbell_answer(struct doorbell *doorbell);
void doorbell_fini(struct doorbell *doorbell);
