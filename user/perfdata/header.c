// SPDX-License-Identifier: GPL-2.0-only
/* What a perf.data file says before its records: where they are, its events and its features. */
#include "perfdata/header.h"

#include "base/diag.h"

#define OLD_MAGIC 0x454c494646524550ULL /* "PERFFILE" */

static struct reader read_section(const struct perf_reader *reader, struct perf_section section)
{
	struct reader file = reader_of(reader->bytes, reader->size);

	reader_take(&file, section.offset);
	return file.failed ? file : reader_split(&file, section.size);
}

static int add_event(struct perf_reader *reader, struct reader attr, struct reader ids)
{
	struct perf_event *event = calloc(1, sizeof(*event));

	if (!event || vec_push(&reader->events, event)) {
		free(event);
		return -ENOMEM;
	}
	reader_copy(&attr, &event->attr, MIN(reader_left(&attr), sizeof(event->attr)));
	while (reader_left(&ids) >= sizeof(u64))
		if (table_put(&reader->events_by_id, reader_u64(&ids), event))
			return -ENOMEM;
	return 0;
}

static int fail_cut(const struct perf_reader *reader)
{
	diag("%s was cut within its header, so it holds no trace", reader->name);
	diag_hint("copy it again, or record it again");
	return -EBADMSG;
}

static int fail_damaged(const struct perf_reader *reader)
{
	diag("%s has a damaged header", reader->name);
	diag_hint("copy it again, or record it again");
	return -EBADMSG;
}

static int read_events(struct perf_reader *reader, const struct perf_file_header *header)
{
	struct reader entries = read_section(reader, header->attrs);
	u64 ids_size = 0;

	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_section))
		return fail_damaged(reader);
	if (entries.failed)
		return fail_cut(reader);

	while (reader_left(&entries) >= header->attr_size) {
		struct perf_section section;
		struct reader attr = reader_split(&entries, header->attr_size - sizeof(section));

		reader_copy(&entries, &section, sizeof(section));
		struct reader ids = read_section(reader, section);
		if (ids.failed)
			return fail_cut(reader);
		/* Lists that overlap could make a small file take very long. */
		ids_size += section.size;
		if (ids_size > reader->size)
			return fail_damaged(reader);
		if (add_event(reader, attr, ids))
			return -ENOMEM;
	}
	return 0;
}

static void read_features(struct perf_reader *reader, const struct perf_file_header *header)
{
	struct reader sections = reader_of(reader->bytes, reader->size);

	reader_take(&sections, reader->data_end);
	for (unsigned int bit = 0; bit < FEATURE_LIMIT; bit++) {
		struct perf_section section;

		if (!(header->features[bit / 64] >> bit % 64 & 1))
			continue;
		reader_copy(&sections, &section, sizeof(section));
		reader->features[bit] = read_section(reader, section);
		if (sections.failed || reader->features[bit].failed)
			reader->cut = true;
	}
}

static int check_magic(const struct perf_reader *reader, u64 magic)
{
	const u64 expected = PERF_FILE_MAGIC;

	if (!reader->size) {
		diag("%s is empty: it was cut before anything was written", reader->name);
		diag_hint("record it again");
		return -EBADMSG;
	}
	if (!memcmp(reader->bytes, &expected, MIN(reader->size, sizeof(expected))))
		return 0;
	if (magic == __builtin_bswap64(expected) || magic == OLD_MAGIC)
		return fail(-ENOTSUP, "%s is from a big-endian machine or a perf older than 3.4",
			    reader->name);
	diag("%s is not a perf.data file", reader->name);
	diag_hint("read bare Intel PT packets with --raw --image=FILE:OFFSET:VADDR");
	return -EBADMSG;
}

int perf_reader_start(struct perf_reader *reader)
{
	struct perf_file_header header = { 0 };

	if (reader->size)
		memcpy(&header, reader->bytes, MIN(reader->size, sizeof(header)));
	int err = check_magic(reader, header.magic);
	if (err)
		return err;

	reader->piped = header.size == PERF_PIPE_HEADER_SIZE;
	if (reader->size < (reader->piped ? PERF_PIPE_HEADER_SIZE : sizeof(header)))
		return fail_cut(reader);
	reader->data_end = UINT64_MAX;
	reader->next = reader->data_start = PERF_PIPE_HEADER_SIZE;
	if (reader->piped)
		return 0;

	if (header.size < sizeof(header) || header.data.offset < sizeof(header) ||
	    !range_fits(header.data.offset, header.data.size, INT64_MAX))
		return fail_damaged(reader);
	reader->next = reader->data_start = header.data.offset;
	/* The size is filled in last: without it, the writer did not finish. */
	if (header.data.size) {
		reader->data_end = header.data.offset + header.data.size;
		read_features(reader, &header);
	}
	reader->cut |= reader->data_end > reader->size;
	return read_events(reader, &header);
}

int perf_header_add(struct perf_reader *reader, const struct perf_record *record)
{
	struct perf_event_header header;
	struct reader body = perf_record_read(record, &header, sizeof(header));

	if (header.type == RECORD_FEATURE) {
		u64 feature = reader_u64(&body);

		if (feature < FEATURE_LIMIT && !body.failed)
			reader->features[feature] = body;
	} else if (header.type == RECORD_ATTR) {
		struct reader start = body;

		reader_u32(&start); /* the type, before the size */
		struct reader attr = reader_split(&body, reader_u32(&start) ?: PERF_ATTR_SIZE_VER0);
		if (!attr.failed)
			return add_event(reader, attr, body);
	}
	return 0;
}

const char *perf_feature_string(const struct perf_reader *reader, enum perf_feature feature)
{
	struct reader section = reader->features[feature];

	reader_u32(&section); /* the padded length */
	return reader_string(&section);
}
