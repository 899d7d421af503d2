// SPDX-License-Identifier: GPL-2.0-only
/* What a perf.data file says before its records: where they are, its events and its features. */
#include "perfdata/input.h"

#include "base/diag.h"

#define OLD_MAGIC 0x454c494646524550ULL /* "PERFFILE" */

static struct reader read_section(const struct perf_input *input, struct perf_section section)
{
	struct reader file = reader_of(input->bytes, input->size);

	reader_take(&file, section.offset);
	return file.failed ? file : reader_split(&file, section.size);
}

static int add_event(struct perf_input *input, struct reader attr, struct reader ids)
{
	struct perf_event *event = calloc(1, sizeof(*event));

	if (!event || vec_push(&input->events, event)) {
		free(event);
		return -ENOMEM;
	}
	reader_copy(&attr, &event->attr, MIN(reader_left(&attr), sizeof(event->attr)));
	while (reader_left(&ids) >= sizeof(u64))
		if (table_put(&input->events_by_id, reader_u64(&ids), event))
			return -ENOMEM;
	return 0;
}

static int fail_cut(const struct perf_input *input)
{
	diag("%s was cut within its header, so it holds no trace", input->name);
	diag_hint("copy it again, or record it again");
	return -EBADMSG;
}

static int fail_damaged(const struct perf_input *input)
{
	diag("%s has a damaged header", input->name);
	diag_hint("copy it again, or record it again");
	return -EBADMSG;
}

static int read_events(struct perf_input *input, const struct perf_file_header *header)
{
	struct reader entries = read_section(input, header->attrs);
	u64 ids_size = 0;

	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_section))
		return fail_damaged(input);
	if (entries.failed)
		return fail_cut(input);

	while (reader_left(&entries) >= header->attr_size) {
		struct perf_section section;
		struct reader attr = reader_split(&entries, header->attr_size - sizeof(section));

		reader_copy(&entries, &section, sizeof(section));
		struct reader ids = read_section(input, section);
		if (ids.failed)
			return fail_cut(input);
		/* Lists that overlap could make a small file take very long. */
		ids_size += section.size;
		if (ids_size > input->size)
			return fail_damaged(input);
		if (add_event(input, attr, ids))
			return -ENOMEM;
	}
	return 0;
}

static void read_features(struct perf_input *input, const struct perf_file_header *header)
{
	struct reader sections = reader_of(input->bytes, input->size);

	reader_take(&sections, input->data_end);
	for (unsigned int bit = 0; bit < FEATURE_LIMIT; bit++) {
		struct perf_section section;

		if (!(header->features[bit / 64] >> bit % 64 & 1))
			continue;
		reader_copy(&sections, &section, sizeof(section));
		input->features[bit] = read_section(input, section);
		if (sections.failed || input->features[bit].failed)
			input->cut = true;
	}
}

static int check_magic(const struct perf_input *input, u64 magic)
{
	const u64 expected = PERF_FILE_MAGIC;

	if (!input->size) {
		diag("%s is empty: it was cut before anything was written", input->name);
		diag_hint("record it again");
		return -EBADMSG;
	}
	if (!memcmp(input->bytes, &expected, MIN(input->size, sizeof(expected))))
		return 0;
	if (magic == __builtin_bswap64(expected) || magic == OLD_MAGIC)
		return fail(-ENOTSUP, "%s is from a big-endian machine or a perf older than 3.4",
			    input->name);
	diag("%s is not a perf.data file", input->name);
	diag_hint("read bare Intel PT packets with --raw --image=FILE:OFFSET:VADDR");
	return -EBADMSG;
}

int perf_input_start(struct perf_input *input)
{
	struct perf_file_header header = { 0 };

	if (input->size)
		memcpy(&header, input->bytes, MIN(input->size, sizeof(header)));
	int err = check_magic(input, header.magic);
	if (err)
		return err;

	input->piped = header.size == PERF_PIPE_HEADER_SIZE;
	if (input->size < (input->piped ? PERF_PIPE_HEADER_SIZE : sizeof(header)))
		return fail_cut(input);
	input->data_end = UINT64_MAX;
	input->next = input->data_start = PERF_PIPE_HEADER_SIZE;
	if (input->piped)
		return 0;

	if (header.size < sizeof(header) || header.data.offset < sizeof(header) ||
	    !range_fits(header.data.offset, header.data.size, INT64_MAX))
		return fail_damaged(input);
	input->next = input->data_start = header.data.offset;
	/* The size is filled in last: without it, the writer did not finish. */
	if (header.data.size) {
		input->data_end = header.data.offset + header.data.size;
		read_features(input, &header);
	}
	input->cut |= input->data_end > input->size;
	return read_events(input, &header);
}

int perf_header_add(struct perf_input *input, const struct perf_record *record)
{
	struct perf_event_header header;
	struct reader body = perf_record_read(record, &header, sizeof(header));

	if (header.type == RECORD_FEATURE) {
		u64 feature = reader_u64(&body);

		if (feature < FEATURE_LIMIT && !body.failed)
			input->features[feature] = body;
	} else if (header.type == RECORD_ATTR) {
		struct reader start = body;

		reader_u32(&start); /* the type, before the size */
		struct reader attr = reader_split(&body, reader_u32(&start) ?: PERF_ATTR_SIZE_VER0);
		if (!attr.failed)
			return add_event(input, attr, body);
	}
	return 0;
}

const char *perf_feature_string(const struct perf_input *input, enum perf_feature feature)
{
	struct reader section = input->features[feature];

	reader_u32(&section); /* the padded length */
	return reader_string(&section);
}
