/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows windows while they are being recorded. */
#pragma once

#include "base/base.h"

/* Set `json`, and zero the rest. One thread at a time may use it. */
struct live {
	bool json;
	struct trace *trace;
	u64 printed; /* the number of the last window printed */
	bool has_printed; /* from any file */
};

/* Prints the new windows of the growing capture @path, as `show` does. Returns 0 or -errno. */
int live_print(struct live *live, const char *path);
/* Lets go of that capture. Another may follow. */
void live_fini(struct live *live);
