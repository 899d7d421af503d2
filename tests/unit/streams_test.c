// SPDX-License-Identifier: GPL-2.0-only
/* perf's files: rings become streams, switches give them threads, and a time gives a place. */
#include <zstd.h>

#include "perf_file.h"

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define SEGMENT 64

/* Fills @bytes with segments of a PSB+ and taken branches. Segment N has the time N * 100. */
static void make_segments(u8 *bytes, size_t count)
{
	static const u8 psbend[] = { 0x02, 0x23 };

	memset(bytes, 0x06, count * SEGMENT);
	for (size_t i = 0; i < count; i++) {
		u64 tsc = 0x19 | (i + 1) * 100 << 8;

		memcpy(mempcpy(mempcpy(bytes + i * SEGMENT, PSB, 16), &tsc, 8), psbend, 2);
	}
}

/* Asserts the stream's bytes, with a `|` for each loss. */
static void assert_stream(const struct trace_stream *stream, const char *expected)
{
	char text[256] = "", *at = text;
	u64 offset = 0;

	vec_for_each(span, &stream->spans) {
		assert_int_equal(span->offset, offset);
		offset += span->size;
		at = mempcpy(at, "|", span->lost_before);
		for (size_t i = 0; i < span->size; i++)
			*at++ = span->bytes[i] ?: '0';
	}
	memcpy(at, "|", stream->lost_at_end);
	assert_string_equal(text, expected);
	assert_int_equal(stream->size, offset);
}

static void add_full_ring(struct perf_file *file, u64 offset, u64 size)
{
	perf_file_record(file, PERF_RECORD_AUX, 0, (u64[]){ offset, size, PERF_AUX_FLAG_TRUNCATED },
			 24, "", 0);
}

static void padding_between_buffers_is_dropped(void **state)
{
	struct perf_file *file = *state;

	perf_file_start(file);
	file->cpu = 1;
	perf_file_trace(file, 0, "abc", 3);
	file->cpu = 0;
	perf_file_trace(file, 0, "other0\0\0", 8);
	file->cpu = 1;
	perf_file_trace(file, 3, "de\0", 3);
	perf_file_trace(file, 6, "fghijklm", 8);

	const struct trace *trace = perf_file_open(file);
	assert_int_equal(trace->streams.len, 2);
	assert_stream(&trace->streams.at[0], "other000");
	assert_stream(&trace->streams.at[1], "abcde0fghijklm");
	assert_string_equal(file->messages, "");
}

static void full_rings_and_skipped_bytes_are_losses(void **state)
{
	struct perf_file *file = *state;

	perf_file_start(file);
	add_full_ring(file, 0, 3);
	perf_file_trace(file, 0, "abcdefgh", 8);
	perf_file_trace(file, 8, "ijkl", 4);
	add_full_ring(file, 3, 9);
	perf_file_trace(file, 12, "mnopqrst", 8);
	perf_file_trace(file, 4096, "uvw", 3);
	add_full_ring(file, 4096, 3);
	assert_stream(perf_file_open(file)->streams.at, "abc|defghijkl|mnopqrst|uvw|");
}

static void assert_overlaps_are_removed(struct perf_file *file, const u8 *ring)
{
	const struct trace_stream *stream = perf_file_open(file)->streams.at;

	assert_int_equal(stream->spans.len, 3);
	assert_int_equal(stream->spans.at[1].size, 2 * SEGMENT);
	assert_memory_equal(stream->spans.at[1].bytes, ring + 4 * SEGMENT, 2 * SEGMENT);
	assert_false(stream->spans.at[1].lost_before);
	assert_true(stream->spans.at[2].lost_before);
	assert_int_equal(stream->size, 10 * SEGMENT);
}

static void snapshots_that_overlap_give_each_byte_once(void **state)
{
	struct perf_file *file = *state;
	u8 ring[16 * SEGMENT];

	make_segments(ring, 16);
	file->snapshots = true;
	perf_file_start(file);
	perf_file_trace(file, 0, ring, 4 * SEGMENT);
	perf_file_trace(file, 0, ring + 2 * SEGMENT, 4 * SEGMENT);
	perf_file_trace(file, 0, ring + 2 * SEGMENT, 4 * SEGMENT);
	perf_file_trace(file, 0, ring + 10 * SEGMENT, 4 * SEGMENT);
	assert_overlaps_are_removed(file, ring);
}

static void aux_samples_are_snapshots(void **state)
{
	struct perf_file *file = *state;
	u8 ring[16 * SEGMENT];

	make_segments(ring, 16);
	file->aux_samples = true;
	perf_file_start(file);
	perf_file_aux_sample(file, ring, 4 * SEGMENT);
	perf_file_aux_sample(file, ring + 2 * SEGMENT, 4 * SEGMENT);
	perf_file_aux_sample(file, ring + 10 * SEGMENT, 4 * SEGMENT);
	assert_overlaps_are_removed(file, ring);
}

static void seek_finds_the_last_psb_before_a_time(void **state)
{
	struct perf_file *file = *state;
	u8 ring[100 * SEGMENT];

	make_segments(ring, 100);
	perf_file_start(file);
	for (size_t at = 0; at < sizeof(ring); at += 10 * SEGMENT)
		perf_file_trace(file, at, ring + at, 10 * SEGMENT);

	const struct trace_stream *stream = perf_file_open(file)->streams.at;
	for (u64 time_ns = 0; time_ns < 11000; time_ns += 50) {
		u64 segment = time_ns <= 100 ? 0 : MIN((time_ns - 1) / 100 - 1, 99);

		assert_int_equal(
			file->trace->decoder->seek(&file->trace->pt, &stream->spans, time_ns),
			segment * SEGMENT);
	}
}

static void as_thread(struct perf_file *file, u64 time_ns, s32 pid, s32 tid)
{
	file->time_ns = time_ns;
	file->pid = pid;
	file->tid = tid;
}

static const struct trace_thread *assert_runs(struct perf_file *file, u64 time_ns, s32 tid,
					      u64 until_ns)
{
	const struct trace_stream *stream = file->trace->streams.at;
	u64 found_ns = UINT64_MAX;
	const struct trace_thread *thread = stream_thread_at(stream, time_ns, &found_ns);

	assert_int_equal(thread->tid, tid);
	assert_int_equal(found_ns, until_ns);
	return thread;
}

static void switches_count_in_the_order_of_time(void **state)
{
	struct perf_file *file = *state;

	perf_file_start(file);
	as_thread(file, 300, 7, 8);
	perf_file_switch(file, 0);
	as_thread(file, 200, 7, 7);
	perf_file_switch(file, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	as_thread(file, 100, 7, 7);
	perf_file_record(file, PERF_RECORD_ITRACE_START, 0, (u32[]){ 7, 7 }, 8, "", 0);
	as_thread(file, 400, -1, -1);
	perf_file_switch(file, PERF_RECORD_MISC_SWITCH_OUT);
	perf_file_trace(file, 0, "trace", 5);
	perf_file_open(file);

	assert_runs(file, 50, 7, 100);
	assert_true(assert_runs(file, 100, 7, 200)->events.at[0].preempted);
	assert_runs(file, 200, 8, 300);
	assert_int_equal(assert_runs(file, 399, 8, 400)->events.len, 2);
	assert_int_equal(assert_runs(file, 400, 8, UINT64_MAX)->pid, 7);
}

static void a_reused_id_is_a_new_thread(void **state)
{
	struct perf_file *file = *state;

	perf_file_start(file);
	as_thread(file, 10, 7, 7);
	perf_file_comm(file, "shell", 0);
	for (u64 time_ns = 100; time_ns <= 200; time_ns += 100) {
		as_thread(file, time_ns, 9, 9);
		perf_file_fork(file, 7, 7);
		perf_file_switch(file, 0);
		file->time_ns += 10;
		perf_file_comm(file, time_ns == 100 ? "first" : "second",
			       PERF_RECORD_MISC_COMM_EXEC);
		perf_file_exit(file);
	}
	perf_file_trace(file, 0, "trace", 5);
	perf_file_open(file);

	const struct trace_thread *first = assert_runs(file, 150, 9, 200);
	const struct trace_thread *second = assert_runs(file, 250, 9, UINT64_MAX);
	assert_string_equal(thread_comm(first, 105), "shell");
	assert_string_equal(thread_comm(first, 300), "first");
	assert_string_equal(thread_comm(second, 300), "second");
	assert_ptr_equal(second->parent, perf_file_thread(file, 7));
}

static void a_thread_first_seen_in_itrace_start_owns_its_ring(void **state)
{
	struct perf_file *file = *state;

	file->per_thread = file->timeless = true;
	perf_file_start(file);
	as_thread(file, 0, 7, 8);
	perf_file_trace(file, 0, "trace", 5);
	perf_file_record(file, PERF_RECORD_ITRACE_START, 0, (u32[]){ 7, 8 }, 8, "", 0);
	assert_true(perf_file_open(file)->timeless);
	assert_int_equal(assert_runs(file, 0, 8, UINT64_MAX)->pid, 7);
}

/* Replaces the records from @start on with compressed ones of 16 bytes each. */
static void compress_from(struct perf_file *file, size_t start)
{
	u8 packed[4096];
	size_t size = ZSTD_compress(packed, sizeof(packed), file->bytes.at + start,
				    file->bytes.len - start, 1);

	assert_false(ZSTD_isError(size));
	file->bytes.len = start;
	for (size_t at = 0; at < size; at += 16)
		perf_file_record(file, RECORD_COMPRESSED2, 0, &(u64){ MIN(size - at, 16) }, 8,
				 packed + at, MIN(size - at, 16));
}

static void compressed_records_may_straddle(void **state)
{
	struct perf_file *file = *state;

	perf_file_start(file);
	size_t start = file->bytes.len;
	for (s32 tid = 1; tid <= 100; tid++) {
		as_thread(file, tid * 10, tid, tid);
		perf_file_switch(file, 0);
	}
	compress_from(file, start);
	perf_file_trace(file, 0, "trace", 5);
	assert_int_equal(perf_file_open(file)->streams.at->events->len, 100);
	assert_runs(file, 995, 99, 1000);
}

static void a_cut_file_keeps_the_trace_before_the_cut(void **state)
{
	struct perf_file *file = *state;

	perf_file_start(file);
	perf_file_trace(file, 0, "abcdefghijklmnop", 16);
	perf_file_finish(file);
	assert_int_equal(
		perf_file_open_part(file, file->bytes.len - 5, (struct trace_options){ 0 }), 0);
	assert_stream(file->trace->streams.at, "abcdefghijk");
	assert_non_null(strstr(file->messages, "was cut"));
}

static void lost_sideband_is_reported(void **state)
{
	struct perf_file *file = *state;

	perf_file_start(file);
	perf_file_record(file, PERF_RECORD_LOST, 0, (u64[]){ 1, 42 }, 16, "", 0);
	perf_file_trace(file, 0, "trace", 5);
	assert_int_equal(perf_file_open(file)->lost_records, 42);
	assert_non_null(strstr(file->messages, "lost 42 records"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		perf_file_test(padding_between_buffers_is_dropped),
		perf_file_test(full_rings_and_skipped_bytes_are_losses),
		perf_file_test(snapshots_that_overlap_give_each_byte_once),
		perf_file_test(aux_samples_are_snapshots),
		perf_file_test(seek_finds_the_last_psb_before_a_time),
		perf_file_test(switches_count_in_the_order_of_time),
		perf_file_test(a_reused_id_is_a_new_thread),
		perf_file_test(a_thread_first_seen_in_itrace_start_owns_its_ring),
		perf_file_test(compressed_records_may_straddle),
		perf_file_test(a_cut_file_keeps_the_trace_before_the_cut),
		perf_file_test(lost_sideband_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
