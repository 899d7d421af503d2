// SPDX-License-Identifier: GPL-2.0-only
/* Names a series' files, and deletes the oldest. */
#include "save/series.h"

#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/diag.h"
#include "save/own_file.h"

#define STAMP_PATTERN \
	".[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9].[0-9][0-9][0-9]Z"

static int remember(struct series *series, const char *path)
{
	char *copy = strdup(path);

	if (copy && !vec_push(&series->finished, copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

int series_adopt(struct series *series)
{
	AUTO(free) char *pattern = malloc(2 * strlen(series->prefix) + sizeof(STAMP_PATTERN));
	char *to = pattern;
	glob_t found;
	int err = 0;

	if (!pattern)
		return -ENOMEM;
	for (const char *from = series->prefix; *from; *to++ = *from++)
		if (strchr("*?[\\", *from))
			*to++ = '\\';
	memcpy(to, STAMP_PATTERN, sizeof(STAMP_PATTERN));
	if (!series->retain || glob(pattern, 0, NULL, &found))
		return 0;
	for (size_t i = 0; !err && i < found.gl_pathc; i++)
		if (own_file_is_of_series(found.gl_pathv[i], series->id))
			err = remember(series, found.gl_pathv[i]);
	globfree(&found);
	return err;
}

const char *series_next_name(struct series *series)
{
	/* The names stay in order even if the clock is set back. */
	series->last_ms = MAX(clock_ns(CLOCK_REALTIME) / 1000000, series->last_ms + 1);

	time_t seconds = series->last_ms / 1000;
	char stamp[32], *name;
	struct stat status;
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
	if (asprintf(&name, "%s.%s.%03dZ", series->prefix, stamp, (int)(series->last_ms % 1000)) <
	    0)
		return NULL;
	free(series->current);
	series->current = name;
	return lstat(name, &status) ? name : series_next_name(series);
}

static void *close_file(void *fd)
{
	close((intptr_t)fd);
	return NULL;
}

/* The blocks of a large file take long to free, at its last close, and the rings cannot wait. */
static void delete_file(struct series *series, const char *path)
{
	AUTO(close) int fd = open(path, O_PATH | O_CLOEXEC);
	pthread_t closer;

	if (!own_file_is_of_series(path, series->id))
		return;
	if (unlink(path))
		return diag_errno(-errno, "cannot delete %s", path);
	series->deleted++;
	if (pthread_create(&closer, NULL, close_file, (void *)(intptr_t)fd))
		return;
	fd = -1;
	pthread_detach(closer);
}

int series_finish_file(struct series *series)
{
	int err = series->retain ? remember(series, series->current) : 0;
	char **paths = series->finished.at;
	size_t excess = series->finished.len - MIN(series->retain, series->finished.len);

	if (!excess)
		return err;
	for (size_t i = 0; i < excess; i++) {
		delete_file(series, paths[i]);
		free(paths[i]);
	}
	series->finished.len -= excess;
	memmove(paths, paths + excess, series->finished.len * sizeof(*paths));
	return err;
}

void series_fini(struct series *series)
{
	vec_for_each(path, &series->finished)
		free(*path);
	vec_fini(&series->finished);
	free(series->current);
}
