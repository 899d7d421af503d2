// SPDX-License-Identifier: GPL-2.0-only
/* Looks at the probed files again and again. */
#include "record/deploys.h"

#include <fcntl.h>
#include <signal.h>

#include "base/clock.h"

/* A file has settled once unchanged for so long, or longer while it is open for writing. */
#define SETTLING_NS 50000000
#define WRITER_SETTLING_NS 5000000000

struct watched_file {
	char *path;
	int fd; /* of the file that has the probes, or -1 */
	bool has_lease;
	struct stat known, seen;
	u64 seen_ns; /* since when the path has led to that */
};

static bool is_same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static int open_file(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* A broken lease sends SIGURG, which is ignored: deploys_review() polls instead. */
static bool take_lease(int fd)
{
	return !fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETLEASE, F_RDLCK);
}

static bool has_writer(const char *path)
{
	AUTO(close) int fd = open_file(path);

	return fd >= 0 && !take_lease(fd) && errno == EAGAIN;
}

static bool was_rewritten(const struct watched_file *file)
{
	struct stat status;

	return !fstat(file->fd, &status) && !is_same_version(&status, &file->known);
}

int deploys_watch(struct deploys *deploys, const struct plan *plan)
{
	int err = 0;

	deploys_fini(deploys);
	if (vec_reserve(&deploys->files, plan->files.len))
		return -ENOMEM;
	vec_for_each(planned, &plan->files) {
		struct watched_file *file = &deploys->files.at[deploys->files.len++];

		*file = (struct watched_file){ strdup(planned->path), open_file(planned->path),
					       .known = planned->status, .seen = planned->status };
		file->has_lease = take_lease(file->fd);
		if (!file->path)
			return -ENOMEM;
		if (was_rewritten(file)) {
			deploys->changed = file->path;
			err = -ESTALE;
		}
	}
	return err;
}

/* A file that is missing may be on its way. */
static bool has_settled(struct watched_file *file)
{
	u64 now_ns = clock_ns(CLOCK_MONOTONIC);
	struct stat status;

	if (stat(file->path, &status))
		status = file->known;
	if (!is_same_version(&status, &file->seen))
		file->seen_ns = now_ns;
	file->seen = status;
	if (file->fd >= 0 && is_same_version(&status, &file->known))
		return true;
	return now_ns - file->seen_ns >=
	       (has_writer(file->path) ? WRITER_SETTLING_NS : SETTLING_NS);
}

bool deploys_review(struct deploys *deploys)
{
	vec_for_each(file, &deploys->files) {
		if ((file->has_lease ? fcntl(file->fd, F_GETLEASE) != F_RDLCK :
				       was_rewritten(file)) ||
		    ((deploys->follows_paths || file->fd < 0) && has_settled(file) &&
		     !is_same_version(&file->seen, &file->known))) {
			deploys->changed = file->path;
			return true;
		}
	}
	return false;
}

void deploys_release(struct deploys *deploys)
{
	vec_for_each(file, &deploys->files) {
		close_auto(&file->fd);
		file->fd = -1;
		file->has_lease = false;
		file->seen_ns = clock_ns(CLOCK_MONOTONIC);
	}
}

bool deploys_settle(struct deploys *deploys)
{
	bool have_settled = true;

	vec_for_each(file, &deploys->files)
		have_settled &= has_settled(file);
	vec_for_each(file, &deploys->files)
		if (have_settled)
			file->known = file->seen;
	return have_settled;
}

void deploys_fini(struct deploys *deploys)
{
	deploys_release(deploys);
	vec_for_each(file, &deploys->files)
		free(file->path);
	vec_fini(&deploys->files);
	deploys->changed = NULL;
}
