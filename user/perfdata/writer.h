/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes a perf.data file. The first error sticks, and perf_writer_flush() returns it. Until the
 * file is finished its header gives a data size of 0, which tells a reader that it was cut.
 */
#pragma once

#include <sys/uio.h>

#include "perfdata/records.h"

struct perf_writer;

/* Takes over @fd. Event N gets the id N + 1. With @piped, @fd is never sought. */
int perf_writer_new(int fd, bool piped, const struct perf_event_attr *attrs, size_t attrs_len,
		    struct perf_writer **out);
void perf_writer_free(struct perf_writer *writer);

/* Writes a record of under 64 KiB made of @parts, padded with zeros to a multiple of 8 bytes. */
void perf_writer_record(struct perf_writer *writer, u32 type, u16 misc, const struct iovec *parts,
			size_t parts_len);
/* Writes @record, with its header and size filled in, then the trace. Returns the padded size. */
u64 perf_writer_trace(struct perf_writer *writer, struct record_auxtrace record, const void *bytes,
		      size_t size);

u64 perf_writer_size(const struct perf_writer *writer);
int perf_writer_flush(struct perf_writer *writer);
/* Adds the features, with @cpuid in perf's form, and completes the header. */
int perf_writer_finish(struct perf_writer *writer, const char *arch, const char *cpuid);
