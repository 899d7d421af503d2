/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows windows while they are being recorded. */
#pragma once

#include "base/base.h"

/* Set `path` and `json`, and zero the rest. One thread at a time may use it. */
struct live {
	const char *path; /* of the capture, which may still be growing */
	bool json;
	struct trace *trace;
	u64 printed; /* the number of the last window printed */
};

/* Prints the new windows to standard output, as `show` does. Returns 0 or -errno. */
int live_print(struct live *live);
void live_fini(struct live *live);
