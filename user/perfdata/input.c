// SPDX-License-Identifier: GPL-2.0-only
/* Maps a perf.data file and walks its records. */
#include "perfdata/input.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/diag.h"
#include "perfdata/inflate.h"

/* Addresses set aside for a growing file, so that it never moves. */
#define GROWTH_MAX (1ULL << 40)
#define RELEASE_EVERY (8 << 20)
#define PREFETCH_BYTES 2048

static int map_file(struct perf_input *input)
{
	struct stat status;

	if (fstat(input->fd, &status))
		return -errno;
	input->size = status.st_size;
	for (u64 spare = input->growing ? GROWTH_MAX : 0; input->size + spare; spare /= 4) {
		void *bytes = mmap(NULL, input->size + spare, PROT_READ, MAP_PRIVATE, input->fd, 0);

		if (bytes != MAP_FAILED) {
			input->bytes = bytes;
			input->map_size = input->size + spare;
			break;
		}
		if (!spare)
			return -errno;
	}
	return 0;
}

int perf_input_new(int fd, const char *name, bool growing, struct perf_input **out)
{
	AUTO(perf_input_free) struct perf_input *input = calloc(1, sizeof(*input));
	if (!input) {
		close(fd);
		return fail_errno(-ENOMEM, "cannot read %s", name);
	}

	input->fd = fd;
	input->name = name;
	input->growing = growing;
	int err = map_file(input);
	if (err)
		return fail_errno(err, "cannot map %s into memory", name);

	*out = TAKE(input);
	return 0;
}

void perf_input_free(struct perf_input *input)
{
	if (!input)
		return;
	perf_inflater_free(input->inflater);
	table_fini(&input->events_by_id);
	vec_for_each(event, &input->events)
		free(*event);
	vec_fini(&input->events);
	if (input->bytes)
		munmap((void *)input->bytes, input->map_size);
	close(input->fd);
	free(input);
}

void perf_input_grow(struct perf_input *input)
{
	struct perf_file_header header;
	struct stat status;

	if (!fstat(input->fd, &status) && (size_t)status.st_size > input->size)
		input->size = MIN((size_t)status.st_size, input->map_size);
	if (input->piped)
		return;
	memcpy(&header, input->bytes, sizeof(header));
	if (header.data.size && range_fits(input->data_start, header.data.size, INT64_MAX))
		input->data_end = input->data_start + header.data.size;
}

void perf_input_rewind(struct perf_input *input)
{
	perf_inflater_free(TAKE(input->inflater));
	input->next = input->data_start;
	input->initial_read = input->damaged_at = 0;
}

/*
 * Rings are interleaved in the file and read at their own pace, so no range is known to be done
 * with. Dropping all of it is cheap, and the few pages still in use come back from the page cache.
 */
void perf_input_release(struct perf_input *input, u64 size)
{
	u64 before = __atomic_fetch_add(&input->bytes_read, size, __ATOMIC_RELAXED);

	if (before / RELEASE_EVERY != (before + size) / RELEASE_EVERY)
		madvise((void *)input->bytes, input->size, MADV_DONTNEED);
}

static int stop_at_damage(struct perf_input *input)
{
	input->cut = true;
	input->damaged_at = input->next;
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

/* Prefetches: each record says where the next one is, so each would be a cache miss. */
static void advance(struct perf_input *input, u64 size)
{
	u64 end = MIN(input->next + size + PREFETCH_BYTES, input->size);

	for (u64 at = input->next + MAX(size, PREFETCH_BYTES); at < end; at += CACHE_LINE)
		__builtin_prefetch(input->bytes + at);
	input->next += size;
	perf_input_release(input, size);
}

struct perf_input perf_input_part(const struct perf_input *input, u64 offset)
{
	return (struct perf_input){ .bytes = input->bytes,
				    .size = input->size,
				    .events = input->events,
				    .events_by_id = input->events_by_id,
				    .data_end = input->data_end,
				    .next = offset };
}

int perf_input_next_stored(struct perf_input *input, struct perf_record *out)
{
	u64 end = MIN(input->data_end, input->size);

	if (input->next >= end || input->damaged_at)
		return 0;

	struct reader rest = reader_of(input->bytes + input->next, end - input->next);
	*out = (struct perf_record){ .bytes = rest.at };
	if (reader_copy(&rest, &out->header, sizeof(out->header))) {
		if (out->header.size < sizeof(out->header))
			return stop_at_damage(input);
		reader_take(&rest, out->header.size - sizeof(out->header));
	}

	u64 size = rest.failed ? 0 : payload_size(out);
	if (rest.failed || size > reader_left(&rest)) {
		if (end == input->data_end)
			return stop_at_damage(input);
		input->cut = true;
		if (rest.failed || input->growing)
			return 0;
		size = reader_left(&rest);
	}
	out->payload = reader_split(&rest, size);
	advance(input, out->header.size + size);
	return 1;
}

/* simpleperf stores these after the data, but they tell of the time before it. */
static bool next_initial(struct perf_input *input, struct perf_record *out)
{
	struct reader rest =
		reader_from(input->features[FEATURE_SIMPLEPERF_INIT_MAP], input->initial_read);
	struct perf_record record = { .bytes = rest.at };

	if (!reader_left(&rest))
		return false;
	reader_copy(&rest, &record.header, sizeof(record.header));
	if (!reader_take(&rest, record.header.size - sizeof(record.header))) {
		input->cut = true;
		return false;
	}
	input->initial_read += record.header.size;
	*out = record;
	return true;
}

static int start_inflating(struct perf_input *input, const struct perf_record *record)
{
	struct perf_event_header header;
	struct reader body = perf_record_read(record, &header, sizeof(header));

	if (!input->inflater && perf_inflater_new(&input->inflater))
		return -ENOMEM;
	if (header.type == RECORD_COMPRESSED2)
		body = reader_split(&body, reader_u64(&body));
	perf_inflater_feed(input->inflater, body);
	return 0;
}

int perf_input_next(struct perf_input *input, struct perf_record *out)
{
	while (!input->damaged_at) {
		int status = input->inflater ? perf_inflater_next(input->inflater, out) : 0;
		if (status)
			return status < 0 ? stop_at_damage(input) : 1;
		if (!next_initial(input, out) && !perf_input_next_stored(input, out))
			break;
		if (out->header.type != RECORD_COMPRESSED && out->header.type != RECORD_COMPRESSED2)
			return input->piped && perf_header_add(input, out) ? -ENOMEM : 1;
		if (start_inflating(input, out))
			return -ENOMEM;
	}
	return 0;
}
