/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the note in a record of a capture. */
#pragma once

#include "perfdata/capture_format.h"
#include "perfdata/input.h"

struct note {
	enum note_type type;
	struct reader body;
};

/* Returns false unless @sample, which is that of a PERF_RECORD_SAMPLE, holds a note. */
static inline bool note_of_sample(const struct perf_sample *sample, struct note *note)
{
	struct reader raw = sample->raw;
	struct note_header header;

	if (!reader_copy(&raw, &header, sizeof(header)) || header.magic != CAPTURE_MAGIC ||
	    sample->event->attr.type == PERF_TYPE_TRACEPOINT)
		return false;
	*note = (struct note){ header.type, reader_split(&raw, header.size) };
	return true;
}

/* The same for any @record. Fills @sample if that is a sample. */
static inline bool note_of_record(const struct perf_input *input, const struct perf_record *record,
				  struct perf_sample *sample, struct note *note)
{
	return record->header.type == PERF_RECORD_SAMPLE &&
	       perf_sample_read(input, record, sample) && note_of_sample(sample, note);
}
