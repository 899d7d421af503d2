// SPDX-License-Identifier: GPL-2.0-only
/* Creates the capture's file, private to the invoking user, without risk to an older one. */
#include "save/output.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "attach/target.h"
#include "base/diag.h"
#include "base/sysfile.h"
#include "save/own_file.h"

/* A recording leaves half of the disk's free space to others, or this much if that is less. */
#define RESERVE_MAX (1ULL << 30)

static int open_stream(const char *path)
{
	int fd = strcmp(path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
					  open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail_errno(-errno, "cannot write to %s", path);
	if (!isatty(fd))
		return fd;
	close(fd);
	diag("a capture is binary, and would garble the terminal");
	diag_hint("give -o a file, or use --live to print windows as they close");
	return -EINVAL;
}

/* An unnamed file leaves nothing behind if we are killed. */
static int open_unnamed(const char *path, char **temporary)
{
	AUTO(free) char *folder = strdup(path);
	AUTO(free) char *name = NULL;

	if (!folder || asprintf(&name, "%s.XXXXXX", path) < 0)
		return -ENOMEM;

	/* This also shows early whether the name can be used. */
	AUTO(close) int named = mkostemp(name, O_CLOEXEC);

	if (named < 0) {
		int err = fail_errno(-errno, "cannot create %s", path);

		diag_hint("-o chooses another place");
		return err;
	}

	int unnamed = open(dirname(folder), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (unnamed >= 0) {
		unlink(name);
		return unnamed;
	}
	*temporary = TAKE(name);
	return TAKE_FD(named);
}

static int open_file(const char *path, char **temporary)
{
	int fd = open_unnamed(path, temporary);
	uid_t uid;
	gid_t gid;

	if (fd < 0)
		return fd;
	/* Tells another ptsnap that windows may yet come. */
	flock(fd, LOCK_EX | LOCK_NB);
	invoking_user(&uid, &gid);
	if (uid != getuid() && fchown(fd, uid, gid))
		diag_errno(-errno, "%s will belong to root", path);
	return fd;
}

static u64 free_space(int fd)
{
	struct statvfs disk;
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || fstatvfs(fd, &disk) || !disk.f_blocks)
		return UINT64_MAX;
	return disk.f_bavail * disk.f_frsize;
}

int output_open(struct output *output, const char *path)
{
	struct stat status;
	bool piped = strcmp(path, "-") == 0 || (!stat(path, &status) && !S_ISREG(status.st_mode));
	AUTO(free) char *copy = strdup(path);
	char *temporary = NULL;
	int fd = !copy ? -ENOMEM : piped ? open_stream(path) : open_file(path, &temporary);

	if (fd < 0)
		return fd;
	*output = (struct output){
		.path = TAKE(copy),
		.fd = fd,
		.temporary = temporary,
		.piped = piped,
		.state = piped ? OUTPUT_NAMED : OUTPUT_UNNAMED,
		.reserve = MIN(free_space(fd) / 2, RESERVE_MAX),
	};
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? fail_errno(-errno, "cannot write to %s", path) : fd;
}

u64 output_room(const struct output *output)
{
	u64 space = free_space(output->fd);

	return space == UINT64_MAX ? space : space - MIN(output->reserve, space);
}

static int link_as(const struct output *output, const char *path)
{
	char self[FD_PATH_SIZE];

	return linkat(AT_FDCWD, fd_path(self, output->fd), AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static int take_name(struct output *output)
{
	if (output->temporary ? rename(output->temporary, output->path) :
				link_as(output, output->path))
		return -errno;
	free(TAKE(output->temporary));
	return 0;
}

int output_publish(struct output *output, bool has_windows)
{
	const char *path = output->path;
	AUTO(free) char *old = NULL;
	struct stat status;

	if (output->state != OUTPUT_UNNAMED)
		return 0;
	if (own_file_is_worthless(path))
		unlink(path);

	bool is_taken = !lstat(path, &status);

	if (is_taken && !has_windows)
		return 0;
	if (asprintf(&old, "%s.old", path) < 0)
		return -ENOMEM;
	if (is_taken && rename(path, old))
		return fail_errno(-errno, "cannot keep the existing %s as %s", path, old);

	int err = take_name(output);

	if (err)
		return fail_errno(err, "cannot create %s", path);
	output->state = is_taken ? OUTPUT_NAMED_OVER_OLD : OUTPUT_NAMED;
	return 0;
}

/* The user may have moved or deleted the file, and another recording may have its first name. */
static char *present_name(const struct output *output)
{
	char self[FD_PATH_SIZE];
	AUTO(free) char *name = realpath(fd_path(self, output->fd), NULL);

	if (same_file(self, output->path))
		return strdup(output->path);
	return name && same_file(self, name) && !output->temporary ? TAKE(name) : NULL;
}

int output_open_successor(struct output *output, const struct output *old)
{
	AUTO(free) char *name = present_name(old);
	int fd = output_open(output, name ?: old->path);
	struct stat status;

	output->reserve = old->reserve;
	if (fd >= 0 && !fstat(old->fd, &status))
		fchmod(fd, status.st_mode & ACCESSPERMS);
	return fd;
}

/* A link cannot take a name that is in use, so it goes by way of another. */
static int name_temporarily(struct output *output)
{
	AUTO(free) char *name = NULL;

	if (output->temporary)
		return 0;
	if (asprintf(&name, "%s.%d.new", output->path, getpid()) < 0)
		return -ENOMEM;
	if (link_as(output, name))
		return -errno;
	output->temporary = TAKE(name);
	return 0;
}

int output_replace(struct output *output, struct output *successor)
{
	char self[FD_PATH_SIZE];

	if (same_file(fd_path(self, output->fd), successor->path)) {
		int err = name_temporarily(successor) ?: take_name(successor);

		if (err)
			return fail_errno(err, "cannot replace %s", successor->path);
		successor->state = output->state;
	}
	output_fini(output);
	*output = *successor;
	*successor = (struct output){ 0 };
	return 0;
}

void output_fini(struct output *output)
{
	if (output->temporary)
		unlink(output->temporary);
	if (output->path)
		close(output->fd);
	free(TAKE(output->path));
	free(TAKE(output->temporary));
}
