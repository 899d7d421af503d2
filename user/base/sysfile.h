/* SPDX-License-Identifier: GPL-2.0-only */
/* The small text files of sysfs, procfs and tracefs. Nothing is reported. */
#pragma once

#include <fcntl.h>
#include <stdio.h>

#include "base/vec.h"

DEFINE_AUTO(fclose)

/* Reads the start of the file into @text, without its last newline. */
int sysfile_read(int dir_fd, const char *path, char *text, size_t size);
/* Appends the whole file to @text, and a NUL. */
int sysfile_read_all(int dir_fd, const char *path, byte_vec *text);
/* The number in the file, or @fallback. */
s64 sysfile_number(int dir_fd, const char *path, int base, s64 fallback);
/* Appends one command, with a single write. */
PRINTF(3, 4) int sysfile_write(int dir_fd, const char *path, const char *format, ...);
/* Opens a file to read its lines, or returns NULL. */
PRINTF(2, 3) FILE *sysfile_open(int dir_fd, const char *format, ...);
/* Opens a file of /proc/PID, or returns -1. */
int process_file_open(u32 pid, const char *name);

#define FD_PATH_SIZE 32

/* A path that leads to the very file that @fd has open. */
static inline const char *fd_path(char path[FD_PATH_SIZE], int fd)
{
	snprintf(path, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
	return path;
}

/* Whether both paths exist, and lead to one file. */
bool same_file(const char *one, const char *other);
