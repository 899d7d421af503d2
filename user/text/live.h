/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows windows while they are being recorded. */
#pragma once

#include "text/text.h"

struct live_options {
	bool json, whole_names;
	struct show_options show;
	struct selection selection; /* only its query and its shape */
};

/* Set `options`, and zero the rest. One thread at a time may use it. */
struct live {
	const struct live_options *options;
	struct trace *trace;
	u64 printed; /* the number of the last window printed */
	bool has_printed; /* from any file */
};

/* Prints the new windows of the growing capture @path, as `show` does. Returns 0 or -errno. */
int live_print(struct live *live, const char *path);
/* Lets go of that capture. Another may follow. */
void live_fini(struct live *live);
