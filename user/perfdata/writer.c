// SPDX-License-Identifier: GPL-2.0-only
/* Writes a perf.data file, in its plain or its piped form. */
#include "perfdata/writer.h"

#include <assert.h>
#include <stdio.h>

#define FEATURE_STRING_SIZE 64

struct perf_writer {
	FILE *file;
	bool piped;
	int err;
	u64 size;
	struct perf_file_header header;
	char buffer[256 << 10];
};

static const u8 zeros[8];

static void put(struct perf_writer *writer, const void *bytes, size_t size)
{
	if (!writer->err && size && fwrite_unlocked(bytes, size, 1, writer->file) != 1)
		writer->err = -errno;
	writer->size += size;
}

static void put_piped_header(struct perf_writer *writer, const struct perf_event_attr *attrs,
			     size_t len)
{
	writer->header.size = PERF_PIPE_HEADER_SIZE;
	put(writer, &writer->header, PERF_PIPE_HEADER_SIZE);
	for (u64 id = 1; id <= len; id++) {
		struct iovec parts[] = { { (void *)&attrs[id - 1], sizeof(*attrs) },
					 { &id, sizeof(id) } };

		perf_writer_record(writer, RECORD_ATTR, 0, parts, ARRAY_SIZE(parts));
	}
}

static void put_header(struct perf_writer *writer, const struct perf_event_attr *attrs, size_t len)
{
	struct perf_file_header *header = &writer->header;

	header->size = sizeof(*header);
	header->attr_size = sizeof(*attrs) + sizeof(struct perf_section);
	header->attrs.offset = sizeof(*header) + len * sizeof(u64);
	header->attrs.size = len * header->attr_size;
	header->data.offset = header->attrs.offset + header->attrs.size;
	put(writer, header, sizeof(*header));
	for (u64 id = 1; id <= len; id++)
		put(writer, &id, sizeof(id));
	for (size_t i = 0; i < len; i++) {
		struct perf_section ids = { sizeof(*header) + i * sizeof(u64), sizeof(u64) };

		put(writer, &attrs[i], sizeof(*attrs));
		put(writer, &ids, sizeof(ids));
	}
}

int perf_writer_new(int fd, bool piped, const struct perf_event_attr *attrs, size_t attrs_len,
		    struct perf_writer **out)
{
	struct perf_writer *writer = calloc(1, sizeof(*writer));
	FILE *file = writer ? fdopen(fd, "w") : NULL;

	if (!file) {
		free(writer);
		close(fd);
		return -ENOMEM;
	}
	setvbuf(file, writer->buffer, _IOFBF, sizeof(writer->buffer));
	writer->file = file;
	writer->piped = piped;
	writer->header.magic = PERF_FILE_MAGIC;
	if (piped)
		put_piped_header(writer, attrs, attrs_len);
	else
		put_header(writer, attrs, attrs_len);
	*out = writer;
	return 0;
}

void perf_writer_free(struct perf_writer *writer)
{
	if (writer)
		fclose(writer->file);
	free(writer);
}

void perf_writer_record(struct perf_writer *writer, u32 type, u16 misc, const struct iovec *parts,
			size_t parts_len)
{
	size_t size = sizeof(struct perf_event_header);

	for (size_t i = 0; i < parts_len; i++)
		size += parts[i].iov_len;
	assert(roundup(size, 8) <= UINT16_MAX);

	struct perf_event_header header = { type, misc, roundup(size, 8) };

	put(writer, &header, sizeof(header));
	for (size_t i = 0; i < parts_len; i++)
		put(writer, parts[i].iov_base, parts[i].iov_len);
	put(writer, zeros, header.size - size);
}

u64 perf_writer_trace(struct perf_writer *writer, struct record_auxtrace record, const void *bytes,
		      size_t size)
{
	record.header = (struct perf_event_header){ RECORD_AUXTRACE, 0, sizeof(record) };
	record.size = roundup(size, 8);
	put(writer, &record, sizeof(record));
	put(writer, bytes, size);
	put(writer, zeros, record.size - size);
	return record.size;
}

u64 perf_writer_size(const struct perf_writer *writer)
{
	return writer->size;
}

int perf_writer_flush(struct perf_writer *writer)
{
	if (!writer->err && fflush(writer->file))
		writer->err = -errno;
	return writer->err;
}

int perf_writer_finish(struct perf_writer *writer, const char *arch, const char *cpuid)
{
	struct feature_string {
		u32 size;
		char text[FEATURE_STRING_SIZE];
	} arch_string = { FEATURE_STRING_SIZE }, cpuid_string = arch_string;
	const u32 cpus[] = { sysconf(_SC_NPROCESSORS_CONF), sysconf(_SC_NPROCESSORS_ONLN) };
	/* `perf script -F` accepts a branch's fields only with an index, even an empty one. */
	const u64 index_len = 0;
	const struct {
		enum perf_feature bit;
		const void *bytes;
		size_t size;
	} features[] = {
		{ FEATURE_ARCH, &arch_string, sizeof(arch_string) },
		{ FEATURE_NRCPUS, cpus, sizeof(cpus) },
		{ FEATURE_CPUID, &cpuid_string, sizeof(cpuid_string) },
		{ FEATURE_AUXTRACE, &index_len, sizeof(index_len) },
	};
	struct perf_file_header *header = &writer->header;
	u64 offset = writer->size + ARRAY_SIZE(features) * sizeof(struct perf_section);

	if (writer->piped)
		return perf_writer_flush(writer);

	snprintf(arch_string.text, FEATURE_STRING_SIZE, "%s", arch);
	snprintf(cpuid_string.text, FEATURE_STRING_SIZE, "%s", cpuid);
	header->data.size = writer->size - header->data.offset;
	for (size_t i = 0; i < ARRAY_SIZE(features); offset += features[i++].size) {
		struct perf_section section = { offset, features[i].size };

		header->features[0] |= 1ULL << features[i].bit;
		put(writer, &section, sizeof(section));
	}
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		put(writer, features[i].bytes, features[i].size);
	if (!perf_writer_flush(writer) &&
	    pwrite(fileno(writer->file), header, sizeof(*header), 0) != sizeof(*header))
		writer->err = errno ? -errno : -EIO;
	return writer->err;
}
