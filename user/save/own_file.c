// SPDX-License-Identifier: GPL-2.0-only
/* Looks into a file that is in a recording's way. */
#include "save/own_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include "perfdata/note.h"

static struct perf_input *open_idle(const char *path, int flags)
{
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
	struct perf_input *input = NULL;

	if (fd >= 0 && (!flock(fd, LOCK_SH | LOCK_NB) || errno != EWOULDBLOCK))
		perf_input_new(TAKE_FD(fd), path, false, &input);
	return input;
}

/* Reads up to the first sample, which in a capture is its NOTE_START. */
static bool read_start(struct perf_input *input, struct note_start *start)
{
	const u64 magic = PERF_FILE_MAGIC;
	struct perf_record record = { 0 };
	struct perf_sample sample;
	struct note note;

	if (input->size < sizeof(struct perf_file_header) ||
	    memcmp(input->bytes, &magic, sizeof(magic)) != 0 || perf_input_start(input))
		return false;
	while (record.header.type != PERF_RECORD_SAMPLE)
		if (perf_input_next(input, &record) <= 0)
			return false;
	if (!note_of_record(input, &record, &sample, &note) || note.type != NOTE_START)
		return false;
	*start = (struct note_start){ 0 };
	return reader_copy(&note.body, start, MIN(reader_left(&note.body), sizeof(*start)));
}

bool own_file_is_worthless(const char *path)
{
	AUTO(perf_input_free) struct perf_input *input = open_idle(path, 0);
	struct perf_record record;
	struct perf_sample sample;
	struct note_start start;
	struct note note;
	int status;

	if (!input || !read_start(input, &start))
		return input && !input->size;
	while ((status = perf_input_next(input, &record)) > 0)
		if (record.header.type == PERF_RECORD_SAMPLE &&
		    (!note_of_record(input, &record, &sample, &note) || note.type == NOTE_WINDOW))
			return false;
	return !status && !input->damaged_at;
}

bool own_file_is_of_series(const char *path, u64 id)
{
	AUTO(perf_input_free) struct perf_input *input = open_idle(path, O_NOFOLLOW);
	struct note_start start;

	return input && read_start(input, &start) && start.series == id;
}
