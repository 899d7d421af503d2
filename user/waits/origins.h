/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells from the kernel's frames at a wake whether a thread, a timer or a device caused it. */
#pragma once

#include "attach/programs.h"
#include "base/table.h"
#include "perfdata/capture_format.h"
#include "sighting.h"

/* Set `programs`, and zero the rest. */
struct origins {
	struct programs *programs;
	struct table clues; /* by address */
};

enum waker_kind origin_of(struct origins *origins, const struct sighting *wake);
void origins_fini(struct origins *origins);
