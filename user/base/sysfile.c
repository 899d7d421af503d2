// SPDX-License-Identifier: GPL-2.0-only
/* Reads and writes the kernel's small text files. */
#include "base/sysfile.h"

#include <stdarg.h>
#include <sys/stat.h>

#define READ_SIZE 65536

int sysfile_read(int dir_fd, const char *path, char *text, size_t size)
{
	AUTO(close) int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : read(fd, text, size - 1);

	if (len > 0 && text[len - 1] == '\n')
		len--;
	text[MAX(len, 0)] = '\0';
	return len < 0 ? -errno : 0;
}

int sysfile_read_all(int dir_fd, const char *path, byte_vec *text)
{
	AUTO(close) int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;

	for (;;) {
		if (vec_reserve(text, READ_SIZE))
			return -ENOMEM;

		ssize_t len = read(fd, text->at + text->len, READ_SIZE);

		if (len < 0 && errno != EINTR)
			return -errno;
		if (!len)
			return vec_push(text, '\0');
		text->len += MAX(len, 0);
	}
}

s64 sysfile_number(int dir_fd, const char *path, int base, s64 fallback)
{
	char text[32], *end;

	sysfile_read(dir_fd, path, text, sizeof(text));

	s64 number = strtoll(text, &end, base);

	return end == text ? fallback : number;
}

int sysfile_write(int dir_fd, const char *path, const char *format, ...)
{
	AUTO(close) int fd = openat(dir_fd, path, O_WRONLY | O_APPEND | O_CLOEXEC);
	char text[512];
	va_list args;

	if (fd < 0)
		return -errno;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

FILE *sysfile_open(int dir_fd, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (!file && fd >= 0)
		close(fd);
	return file;
}

int process_file_open(u32 pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, name);
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
}

bool same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
