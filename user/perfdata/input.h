/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a perf.data file, in the seekable or the piped form, record by record. */
#pragma once

#include "base/reader.h"
#include "base/table.h"
#include "base/vec.h"
#include "perfdata/records.h"

struct perf_inflater;

/* One of the events that were recorded. */
struct perf_event {
	struct perf_event_attr attr; /* zeros where the file's is shorter */
};

struct perf_input {
	const char *name; /* for messages */
	const u8 *bytes; /* the whole file, read-only */
	size_t size;
	bool piped;
	bool cut; /* it ends early, or at a damaged record; final once the records are read */
	u64 damaged_at; /* the offset of that record, or 0 */
	VEC(struct perf_event *) events; /* a piped file's come with its records */
	struct reader features[FEATURE_LIMIT]; /* likewise; empty where absent */
	u64 data_end, next; /* offsets: past the last record, and of the next one */

	/* Private. */
	int fd;
	bool growing;
	size_t map_size;
	u64 data_start;
	u64 initial_read; /* bytes of FEATURE_SIMPLEPERF_INIT_MAP */
	u64 bytes_read; /* atomic */
	struct table events_by_id;
	struct perf_inflater *inflater;
};

/* The fields of a sample, or those that trail another record. Absent ones are -1, 0 or empty. */
struct perf_sample {
	const struct perf_event *event; /* NULL if the file has none */
	s32 pid, tid, cpu;
	u64 time_ns;
	struct reader chain; /* its call chain, a u64 for each entry */
	struct reader raw, aux;
};

/*
 * Maps all of the regular file @fd, which it takes over, without reading it as perf.data. With
 * @growing, the mapping has room for bytes that are appended later. @name must outlive the reader.
 */
int perf_input_new(int fd, const char *name, bool growing, struct perf_input **out);
void perf_input_free(struct perf_input *input);
DEFINE_AUTO(perf_input_free)

/* Reads the header, and a seekable file's events and features. Reports all errors but -ENOMEM. */
int perf_input_start(struct perf_input *input);
/* Returns 1 with the next record, 0 after the last whole one, or -ENOMEM. */
int perf_input_next(struct perf_input *input, struct perf_record *out);
/* The same for a record of the file itself: it is neither unpacked nor taken for a header. */
int perf_input_next_stored(struct perf_input *input, struct perf_record *out);
/* A reader of the stored records from @offset, for any thread. It owns nothing. */
struct perf_input perf_input_part(const struct perf_input *input, u64 offset);
/* Starts again at the first record. */
void perf_input_rewind(struct perf_input *input);
/* Takes in what has been written to a growing file since. */
void perf_input_grow(struct perf_input *input);
/* Counts @size more bytes as read, and now and then drops the file's pages. For any thread. */
void perf_input_release(struct perf_input *input, u64 size);

/* The text of a feature that is one string, or "". */
const char *perf_feature_string(const struct perf_input *input, enum perf_feature feature);
/* Returns false if @record is too short for the fields that its event promises. */
bool perf_sample_read(const struct perf_input *input, const struct perf_record *record,
		      struct perf_sample *out);

/* Copies the first @size bytes of @record, and returns a reader of the rest; failed if short. */
static inline struct reader perf_record_read(const struct perf_record *record, void *out,
					     size_t size)
{
	struct reader rest = reader_of(record->bytes, record->header.size);

	reader_copy(&rest, out, size);
	return rest;
}

/* header.c: takes in @record if it is part of a piped file's header. Returns 0 or -ENOMEM. */
int perf_header_add(struct perf_input *input, const struct perf_record *record);
