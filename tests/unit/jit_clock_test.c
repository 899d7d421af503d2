// SPDX-License-Identifier: GPL-2.0-only
/* The clock of a jitdump file, on made-up runs at the pace of real hardware. */
#include "load/jit_clock.h"

#include "perf_file.h"
#include "symbols/jitdump.h"

#define RECORDS 3000
#define US 1000ULL
#define SECOND 1000000000ULL
#define DAY (86400 * SECOND)

struct run {
	time_vec times, truth, calls;
	size_t first, end; /* the records that were written while the trace ran */
	u64 random;
};

static void run_fini(struct run *run)
{
	vec_fini(&run->times);
	vec_fini(&run->truth);
	vec_fini(&run->calls);
}

static u64 random_below(struct run *run, u64 limit)
{
	run->random = run->random * 6364136223846793005 + 1442695040888963407;
	return (run->random >> 33) % limit;
}

/* Bursts of ten functions 20 to 40 µs apart. The clock is also read for other reasons. */
static void make_run(struct run *run, s64 offset_ns, s64 drift_ppm)
{
	u64 now_ns = 10 * DAY;

	for (size_t i = 0; i < RECORDS; i++) {
		bool traced = i >= run->first && i < run->end;

		for (int call = i % 10 ? 2 : 30; call--;) {
			now_ns += 10 * US + random_below(run, i % 10 ? 10 * US : 400 * US);
			if (traced) /* A packet has the time of the MTC before it. */
				assert_int_equal(vec_push(&run->calls, now_ns / 300 * 300), 0);
		}

		s64 drift_ns = (s64)(now_ns - 10 * DAY) * drift_ppm / 1000000;
		assert_int_equal(vec_push(&run->truth, now_ns), 0);
		assert_int_equal(vec_push(&run->times, now_ns + offset_ns + drift_ns), 0);
	}
}

static void expect_aligned(size_t first, size_t end, s64 offset_ns, s64 drift_ppm)
{
	SCOPED(run_fini) struct run run = { .first = first, .end = end };

	make_run(&run, offset_ns, drift_ppm);
	assert_true(jit_clock_align(&run.times, &run.calls, jit_clock_slack_ns(10 * DAY)));
	for (size_t i = first; i < end; i++)
		assert_in_range(run.times.at[i], run.truth.at[i] - 2 * US,
				run.truth.at[i] + 2 * US);
}

static void times_follow_a_clock_that_is_off_and_drifts(void **state)
{
	expect_aligned(0, RECORDS, 37000 * US, 0);
	expect_aligned(0, RECORDS, -40 * (s64)SECOND, 100);
	expect_aligned(0, RECORDS, 3 * SECOND, -100);
}

static void a_short_trace_finds_its_place_in_a_long_file(void **state)
{
	expect_aligned(1700, 1740, 12 * SECOND, 20);
}

static void the_calls_of_another_run_fit_nowhere(void **state)
{
	SCOPED(run_fini) struct run run = { .random = 1 };
	SCOPED(run_fini) struct run other = { .end = RECORDS, .random = 2 };

	make_run(&run, 0, 0);
	make_run(&other, 0, 0);
	assert_false(jit_clock_align(&run.times, &other.calls, jit_clock_slack_ns(10 * DAY)));
	assert_memory_equal(run.times.at, run.truth.at, RECORDS * sizeof(u64));
}

/* A header with microseconds since 1970, as V8 has it; "a" and then "b" at one address. */
static const u64 dump[] = {
	0x14a695444, 40,	  0,	       1798597170573986,
	0,	     72ULL << 32, 5 * SECOND,  0,
	0x10000,     0x10000,	  8,	       1,
	'a',	     0xaa,	  72ULL << 32, 6 * SECOND,
	0,	     0x10000,	  0x10000,     8,
	2,	     'b',	  0xbb,
};

static void without_calls_the_mapping_gives_the_times_with_a_warning(void **state)
{
	struct perf_file *file = *state;

	perf_file_start(file);
	file->pid = file->tid = 7;
	file->time_ns = 7 * SECOND;
	perf_file_trace(file, 0, "\0", 1);
	perf_file_mmap(file, 0x1000, 4096, 0,
		       perf_file_beside(file, "jit-7.dump", dump, sizeof(dump)), NULL);
	perf_file_open(file);
	assert_non_null(strstr(file->messages, "may have the wrong name"));
	assert_int_equal(perf_file_code_at(file, 7, 8 * SECOND - 1, 0x10000), 0xaa);
	assert_int_equal(perf_file_code_at(file, 7, 8 * SECOND, 0x10000), 0xbb);
}

static void a_record_that_is_being_written_is_left_unread(void **state)
{
	struct jit_record record;
	struct jitdump file;

	assert_true(jitdump_start(dump, sizeof(dump) - 1, &file));
	assert_true(jitdump_next(&file, &record));
	assert_string_equal(record.name, "a");
	assert_false(jitdump_next(&file, &record));
	assert_ptr_equal(file.rest.at, &dump[14]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_follow_a_clock_that_is_off_and_drifts),
		cmocka_unit_test(a_short_trace_finds_its_place_in_a_long_file),
		cmocka_unit_test(the_calls_of_another_run_fit_nowhere),
		perf_file_test(without_calls_the_mapping_gives_the_times_with_a_warning),
		cmocka_unit_test(a_record_that_is_being_written_is_left_unread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
