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
#include "perfdata/capture_format.h"
#include "perfdata/input.h"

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
	char *temporary = NULL;
	int fd = piped ? open_stream(path) : open_file(path, &temporary);

	if (fd < 0)
		return fd;
	*output = (struct output){
		.path = path,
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

static bool is_capture_without_windows(struct perf_input *reader)
{
	struct perf_record record;
	bool is_capture = false;
	u64 magic = PERF_FILE_MAGIC;
	int status;

	if (reader->size < sizeof(struct perf_file_header) ||
	    memcmp(reader->bytes, &magic, sizeof(magic)) != 0 || perf_input_start(reader))
		return false;
	while ((status = perf_input_next(reader, &record)) > 0) {
		struct perf_sample sample;
		struct note_header note;

		if (record.header.type != PERF_RECORD_SAMPLE)
			continue;
		if (!perf_sample_read(reader, &record, &sample) ||
		    !reader_copy(&sample.raw, &note, sizeof(note)) || note.magic != CAPTURE_MAGIC ||
		    note.type == NOTE_WINDOW)
			return false;
		is_capture = true;
	}
	return is_capture && !status && !reader->damaged_at;
}

/* Whether nothing is lost by replacing the file @path. */
static bool is_worthless(const char *path)
{
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	AUTO(perf_input_free) struct perf_input *reader = NULL;

	if (fd < 0 || (flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK) ||
	    perf_input_new(TAKE_FD(fd), path, false, &reader))
		return false;
	return !reader->size || is_capture_without_windows(reader);
}

static int take_name(struct output *output)
{
	char self[32];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", output->fd);
	if (output->temporary ? rename(output->temporary, output->path) :
				linkat(AT_FDCWD, self, AT_FDCWD, output->path, AT_SYMLINK_FOLLOW))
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
	if (is_worthless(path))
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

void output_fini(struct output *output)
{
	if (output->temporary)
		unlink(output->temporary);
	if (TAKE(output->path))
		close(output->fd);
	free(TAKE(output->temporary));
}
