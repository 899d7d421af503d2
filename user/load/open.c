// SPDX-License-Identifier: GPL-2.0-only
/* Gets a regular file for whatever the user names as a trace. */
#include "load/open.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/diag.h"
#include "base/temporary.h"

#define COPY_SIZE (1 << 16)

static int write_all(int fd, const u8 *bytes, size_t size)
{
	while (size) {
		ssize_t done = write(fd, bytes, size);

		if (done < 0 && errno != EINTR)
			return -errno;
		bytes += MAX(done, 0);
		size -= MAX(done, 0);
	}
	return 0;
}

static int fail_spool(int err, const char *name)
{
	err = fail_errno(err, "cannot copy %s to a temporary file in %s", name, temporary_folder());
	diag_hint("set TMPDIR to a folder with room, or save the trace to a file first");
	return err;
}

/*
 * The sideband that a buffer needs may come long after it, and seeking needs the whole trace, so a
 * pipe goes to disk.
 */
static int spool(int from, const char *name)
{
	u8 buffer[COPY_SIZE];
	AUTO(close) int fd = temporary_open();

	if (fd < 0)
		return fail_spool(fd, name);
	for (ssize_t size; (size = read(from, buffer, sizeof(buffer)));) {
		if (size < 0 && errno != EINTR)
			return fail_errno(-errno, "cannot read %s", name);

		int err = size < 0 ? 0 : write_all(fd, buffer, size);
		if (err)
			return fail_spool(err, name);
	}
	return TAKE_FD(fd);
}

static int open_named(const char *path, bool in_folder)
{
	/* Only a pipe that the user names is worth waiting for. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (in_folder ? O_NONBLOCK : 0));
	if (fd >= 0)
		return fd;

	int err = fail_errno(-errno, "cannot open %s", path);
	if (err == -ENOENT && in_folder)
		diag_hint("name a trace file, or a folder from `perf record --kcore`");
	else if (err == -ENOENT)
		diag_hint("name a trace, or record one: ptsnap --trigger=FUNCTION -- COMMAND");
	else if (err == -EACCES)
		diag_hint("a trace holds code and addresses, so only its owner may read it");
	return err;
}

int input_open(const char *name, char **out)
{
	bool is_stdin = !strcmp(name, "-");
	struct stat status;
	bool in_folder = !is_stdin && !stat(name, &status) && S_ISDIR(status.st_mode);
	char *made;

	if (asprintf(&made, "%s%s", is_stdin ? "standard input" : name, in_folder ? "/data" : "") <
	    0)
		return fail_errno(-ENOMEM, "cannot open %s", name);

	AUTO(free) char *path = made;
	AUTO(close)
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open_named(path, in_folder);
	if (fd < 0 && !is_stdin)
		return fd;
	if (fd < 0 || fstat(fd, &status))
		return fail_errno(-errno, "cannot read %s", path);

	bool is_pipe = !in_folder && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
	if (!is_pipe && !S_ISREG(status.st_mode)) {
		diag("%s is not a file or a pipe", path);
		diag_hint(
			"name a trace file, or pipe one in: perf record -o - ... | ptsnap show -");
		return -ENODEV;
	}

	int file = is_pipe ? spool(fd, path) : TAKE_FD(fd);
	if (file >= 0)
		*out = TAKE(path);
	return file;
}
