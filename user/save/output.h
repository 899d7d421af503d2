/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a capture goes. A file that is there stays until the new one holds a window. */
#pragma once

#include "base/base.h"

enum output_state {
	OUTPUT_UNNAMED,
	OUTPUT_NAMED, /* also a stream */
	OUTPUT_NAMED_OVER_OLD, /* the file that had its name is now PATH.old */
};

struct output {
	char *path;
	int fd; /* our own, while `path` is set */
	char *temporary; /* its name meanwhile, on a file system that has no unnamed files */
	bool piped; /* standard output, a FIFO or a device */
	enum output_state state;
	u64 reserve; /* the bytes to leave free on its file system */
};

/* Returns a descriptor for @path, where "-" is standard output. Reports its errors. */
int output_open(struct output *output, const char *path);
/*
 * Gives the file its name, if that is free or belongs to a capture without windows. With
 * @has_windows, any other file makes way and becomes PATH.old. Reports its errors.
 */
int output_publish(struct output *output, bool has_windows);
/* Like output_open(), for a file that is to take the place of @old. */
int output_open_successor(struct output *output, const struct output *old);
/* Gives @successor the name that @output has now, in one step, and makes it the @output. */
int output_replace(struct output *output, struct output *successor);
/* How many more bytes may be written before the disk gets too full, or UINT64_MAX. */
u64 output_room(const struct output *output);
/* Removes a file that was never published. */
void output_fini(struct output *output);
