// SPDX-License-Identifier: GPL-2.0-only
/* Whole files, and sparse buffers, in memory. */
#include "base/mapped.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

static int map(size_t size, int flags, int fd, struct mapped *out)
{
	void *bytes = NULL;

	if (size) {
		bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_NORESERVE | flags, fd, 0);
		if (bytes == MAP_FAILED)
			return errno == EACCES ? -EACCES : -ENOMEM;
	}
	*out = (struct mapped){ bytes, size };
	return 0;
}

int mapped_from_fd(int fd, struct mapped *out)
{
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return -ENODEV;
	return map(status.st_size, 0, fd, out);
}

int mapped_open(const char *path, struct mapped *out)
{
	struct stat status;

	/* Merely opening some devices has effects. The flags cover a swap after this check. */
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return -ENODEV;

	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0) {
		int err = -errno;

		return err < 0 ? err : -EIO;
	}
	return mapped_from_fd(fd, out);
}

int mapped_zeros(size_t size, struct mapped *out)
{
	return map(size, MAP_ANONYMOUS, -1, out);
}

void mapped_fini(struct mapped *mapped)
{
	if (mapped->bytes)
		munmap(mapped->bytes, mapped->size);
	*mapped = (struct mapped){ 0 };
}
