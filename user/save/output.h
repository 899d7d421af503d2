/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a capture goes. An existing file stays in place until recording has started. */
#pragma once

#include "base/base.h"

struct output {
	const char *path;
	char *temporary; /* the file's name until it is published */
	bool piped; /* standard output, a FIFO or a device */
};

/* Returns a descriptor for @path, where "-" is standard output. Reports its errors. */
int output_open(struct output *output, const char *path);
/* Gives the file its name. One that had that name becomes PATH.old. */
int output_publish(struct output *output);
/* Removes a file that was never published. */
void output_fini(struct output *output);
