/* SPDX-License-Identifier: GPL-2.0-only */
/* Whole files, and sparse buffers, in memory. Nothing here reports an error. */
#pragma once

#include "base/base.h"

/* A zeroed one is empty. The bytes may be written, which changes no file. */
struct mapped {
	u8 *bytes;
	size_t size;
};

/* Maps a regular file. Anything else gives -ENODEV and is not opened, so this never blocks. */
int mapped_open(const char *path, struct mapped *out);
/* The same for an open file. */
int mapped_from_fd(int fd, struct mapped *out);
/* Zeros that take memory only where they are written. */
int mapped_zeros(size_t size, struct mapped *out);
void mapped_fini(struct mapped *mapped);
