// SPDX-License-Identifier: GPL-2.0-only
/* Maps a perf.data file and walks its records. */
#include "perfdata/reader.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/diag.h"
#include "perfdata/header.h"
#include "perfdata/inflate.h"

/* Addresses set aside for a growing file, so that it never moves. */
#define GROWTH_MAX (1ULL << 40)
#define RELEASE_EVERY (8 << 20)
#define PREFETCH_BYTES 2048

static int map_file(struct perf_reader *reader)
{
	struct stat status;

	if (fstat(reader->fd, &status))
		return -errno;
	reader->size = status.st_size;
	for (u64 spare = reader->growing ? GROWTH_MAX : 0; reader->size + spare; spare /= 4) {
		void *bytes =
			mmap(NULL, reader->size + spare, PROT_READ, MAP_PRIVATE, reader->fd, 0);

		if (bytes != MAP_FAILED) {
			reader->bytes = bytes;
			reader->map_size = reader->size + spare;
			break;
		}
		if (!spare)
			return -errno;
	}
	return 0;
}

int perf_reader_new(int fd, const char *name, bool growing, struct perf_reader **out)
{
	AUTO(perf_reader_free) struct perf_reader *reader = calloc(1, sizeof(*reader));
	if (!reader) {
		close(fd);
		return fail_errno(-ENOMEM, "cannot read %s", name);
	}

	reader->fd = fd;
	reader->name = name;
	reader->growing = growing;
	int err = map_file(reader);
	if (err)
		return fail_errno(err, "cannot map %s into memory", name);

	*out = TAKE(reader);
	return 0;
}

void perf_reader_free(struct perf_reader *reader)
{
	if (!reader)
		return;
	perf_inflater_free(reader->inflater);
	table_fini(&reader->events_by_id);
	vec_for_each(event, &reader->events)
		free(*event);
	vec_fini(&reader->events);
	if (reader->bytes)
		munmap((void *)reader->bytes, reader->map_size);
	close(reader->fd);
	free(reader);
}

void perf_reader_grow(struct perf_reader *reader)
{
	struct perf_file_header header;
	struct stat status;

	if (!fstat(reader->fd, &status) && (size_t)status.st_size > reader->size)
		reader->size = MIN((size_t)status.st_size, reader->map_size);
	if (reader->piped)
		return;
	memcpy(&header, reader->bytes, sizeof(header));
	if (header.data.size && range_fits(reader->data_start, header.data.size, INT64_MAX))
		reader->data_end = reader->data_start + header.data.size;
}

void perf_reader_rewind(struct perf_reader *reader)
{
	perf_inflater_free(TAKE(reader->inflater));
	reader->next = reader->data_start;
	reader->initial_read = reader->damaged_at = 0;
}

/*
 * Rings are interleaved in the file and read at their own pace, so no range is known to be done
 * with. Dropping all of it is cheap, and the few pages still in use come back from the page cache.
 */
void perf_reader_release(struct perf_reader *reader, u64 size)
{
	u64 before = __atomic_fetch_add(&reader->bytes_read, size, __ATOMIC_RELAXED);

	if (before / RELEASE_EVERY != (before + size) / RELEASE_EVERY)
		madvise((void *)reader->bytes, reader->size, MADV_DONTNEED);
}

static int stop_at_damage(struct perf_reader *reader)
{
	reader->cut = true;
	reader->damaged_at = reader->next;
	return 0;
}

/* The size of what follows the record without being counted in its header. */
static u64 payload_size(const struct perf_record *record)
{
	struct perf_event_header header;
	struct reader body = perf_record_read(record, &header, sizeof(header));

	if (header.type == RECORD_AUXTRACE)
		return reader_u64(&body);
	return header.type == RECORD_TRACING_DATA ? reader_u32(&body) : 0;
}

/* Each record says where the next one is, so without this every small one would wait for memory. */
static void advance(struct perf_reader *reader, u64 size)
{
	u64 end = MIN(reader->next + size + PREFETCH_BYTES, reader->size);

	for (u64 at = reader->next + MAX(size, PREFETCH_BYTES); at < end; at += CACHE_LINE)
		__builtin_prefetch(reader->bytes + at);
	reader->next += size;
	perf_reader_release(reader, size);
}

/* Returns 1 with the next record of the file itself, or 0. */
static int next_stored(struct perf_reader *reader, struct perf_record *out)
{
	u64 end = MIN(reader->data_end, reader->size);

	if (reader->next >= end || reader->damaged_at)
		return 0;

	struct reader rest = reader_of(reader->bytes + reader->next, end - reader->next);
	*out = (struct perf_record){ .bytes = rest.at };
	if (reader_copy(&rest, &out->header, sizeof(out->header))) {
		if (out->header.size < sizeof(out->header))
			return stop_at_damage(reader);
		reader_take(&rest, out->header.size - sizeof(out->header));
	}

	u64 size = rest.failed ? 0 : payload_size(out);
	if (rest.failed || size > reader_left(&rest)) {
		if (end == reader->data_end)
			return stop_at_damage(reader);
		reader->cut = true;
		if (rest.failed || reader->growing)
			return 0;
		size = reader_left(&rest);
	}
	out->payload = reader_split(&rest, size);
	advance(reader, out->header.size + size);
	return 1;
}

/* simpleperf stores these after the data, but they tell of the time before it. */
static bool next_initial(struct perf_reader *reader, struct perf_record *out)
{
	struct reader rest =
		reader_from(reader->features[FEATURE_SIMPLEPERF_INIT_MAP], reader->initial_read);
	struct perf_record record = { .bytes = rest.at };

	if (!reader_left(&rest))
		return false;
	reader_copy(&rest, &record.header, sizeof(record.header));
	if (!reader_take(&rest, record.header.size - sizeof(record.header))) {
		reader->cut = true;
		return false;
	}
	reader->initial_read += record.header.size;
	*out = record;
	return true;
}

static int start_inflating(struct perf_reader *reader, const struct perf_record *record)
{
	struct perf_event_header header;
	struct reader body = perf_record_read(record, &header, sizeof(header));

	if (!reader->inflater && perf_inflater_new(&reader->inflater))
		return -ENOMEM;
	if (header.type == RECORD_COMPRESSED2)
		body = reader_split(&body, reader_u64(&body));
	perf_inflater_feed(reader->inflater, body);
	return 0;
}

int perf_reader_next(struct perf_reader *reader, struct perf_record *out)
{
	while (!reader->damaged_at) {
		int status = reader->inflater ? perf_inflater_next(reader->inflater, out) : 0;
		if (status)
			return status < 0 ? stop_at_damage(reader) : 1;
		if (!next_initial(reader, out) && !next_stored(reader, out))
			break;
		if (out->header.type != RECORD_COMPRESSED && out->header.type != RECORD_COMPRESSED2)
			return reader->piped && perf_header_add(reader, out) ? -ENOMEM : 1;
		if (start_inflating(reader, out))
			return -ENOMEM;
	}
	return 0;
}
