// SPDX-License-Identifier: GPL-2.0-only
/* Draining: the order of records from several CPUs, and the stretches of a lane. */
#include <stdio.h>

#include "drain_rig.h"
#include "intel_pt/collect.h"

struct fixture {
	struct drain_rig rig;
	struct drain_sink sink;
	char log[1024];
};

PRINTF(2, 3) static int note(struct fixture *fixture, const char *format, ...)
{
	size_t len = strlen(fixture->log);
	va_list args;

	va_start(args, format);
	vsnprintf(fixture->log + len, sizeof(fixture->log) - len, format, args);
	va_end(args);
	return 0;
}

static int take_stretch(void *context, const struct stretch *stretch)
{
	u16 flags = stretch->note.flags;

	assert_int_equal(stretch->note.size, stretch->bytes.len);
	note(context, "[%u %.*s", stretch->tid, (int)stretch->bytes.len,
	     stretch->bytes.len ? (const char *)stretch->bytes.at : "");
	if (flags & STRETCH_LEFT_CPU)
		note(context, " left in %d", stretch->note.syscall);
	return note(context, "%s%s] ", flags & STRETCH_PREEMPTED ? " preempted" : "",
		    flags & STRETCH_LOST_AFTER ? " lost" : "");
}

static int take_mark(void *context, const struct long_mark *mark, u64 time_ns)
{
	return note(context, "%s@%" PRIu64 " ", mark->head.type == MARK_OPEN ? "open" : "close",
		    time_ns);
}

static int take_record(void *context, const struct perf_event_header *record, u64 time_ns)
{
	return note(context, "record%u@%" PRIu64 " ", record->type, time_ns);
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof(*fixture));

	fixture->sink =
		(struct drain_sink){ take_stretch, take_mark, take_record, .context = fixture };
	drain_rig_init(&fixture->rig, &fixture->sink);
	return 0;
}

static int tear_down(void **state)
{
	drain_rig_fini(&((struct fixture *)*state)->rig);
	free(*state);
	return 0;
}

static void expect_round(struct fixture *fixture, u64 now_ns, const char *log)
{
	*fixture->log = '\0';
	drain_rig_round(&fixture->rig, now_ns);
	assert_string_equal(fixture->log, log);
}

static void open_at(struct fixture *fixture, int cpu, u64 time_ns, u32 tid)
{
	drain_rig_mark(&fixture->rig, cpu, time_ns,
		       (struct mark){ MARK_OPEN, .tid = tid, .traced_tid = tid });
}

static void close_at(struct fixture *fixture, int cpu, u64 time_ns, u32 tid)
{
	drain_rig_mark(&fixture->rig, cpu, time_ns, (struct mark){ MARK_CLOSE, .tid = tid });
}

static void a_thread_that_moves_is_followed_in_order_of_time(void **state)
{
	struct fixture *fixture = *state;
	struct drain_rig *rig = &fixture->rig;

	open_at(fixture, 1, 10, 7);
	drain_rig_mark(rig, 1, 20, (struct mark){ MARK_SWITCH, .tid = 7, .syscall = 202 });
	drain_rig_mark(rig, 0, 30, (struct mark){ MARK_SWITCH, .tid = 3, .traced_tid = 7 });
	drain_rig_mark(
		rig, 0, 40,
		(struct mark){ MARK_SWITCH, .flags = MARK_PREEMPTED, .tid = 7, .syscall = -1 });
	drain_rig_mark(rig, 1, 50, (struct mark){ MARK_SWITCH, .traced_tid = 7 });
	close_at(fixture, 1, 60, 7);
	expect_round(fixture, 100,
		     "open@10 [7 1:10-20; left in 202] [7 0:30-40; left in -1 preempted] "
		     "[7 1:50-60;] close@60 ");
}

static void records_from_after_the_round_began_wait_for_the_next(void **state)
{
	struct fixture *fixture = *state;

	open_at(fixture, 0, 10, 7);
	close_at(fixture, 0, 100, 7);
	expect_round(fixture, 100, "open@10 ");
	assert_true(fixture->rig.memory[0].page.data_tail < fixture->rig.memory[0].page.data_head);
	expect_round(fixture, 101, "[7 0:10-100;] close@100 ");
	assert_true(fixture->rig.memory[0].page.data_tail == fixture->rig.memory[0].page.data_head);
}

static void marks_that_wrap_around_the_ring_are_whole(void **state)
{
	struct fixture *fixture = *state;
	char log[64];

	for (u64 now = 10; now < 3000; now += 10) {
		open_at(fixture, 0, now, now);
		close_at(fixture, 0, now + 1, now);
		snprintf(log, sizeof(log), "open@%1$lu [%1$lu 0:%1$lu-%2$lu;] close@%2$lu ", now,
			 now + 1);
		expect_round(fixture, now + 2, log);
	}
}

static void a_mark_that_interrupted_another_does_not_turn_time_back(void **state)
{
	struct fixture *fixture = *state;

	drain_rig_mark(&fixture->rig, 0, 12, (struct mark){ MARK_SYNC, .traced_tid = 7 });
	open_at(fixture, 0, 10, 7);
	close_at(fixture, 0, 20, 7);
	expect_round(fixture, 100, "[7 0:12-12;] open@10 [7 0:12-20;] close@20 ");
}

static void lost_marks_empty_the_stretch_and_the_tracer_is_told(void **state)
{
	struct fixture *fixture = *state;

	open_at(fixture, 0, 10, 7);
	drain_rig_lose(&fixture->rig, 0, 50, 3);
	close_at(fixture, 0, 60, 8);
	expect_round(fixture, 100, "open@10 record2@50 [7  lost] close@60 ");
	expect_round(fixture, 200, "");
	assert_int_equal(fixture->rig.revivals, 1);
}

static void a_gate_that_would_not_open_or_close_damages_its_stretches(void **state)
{
	struct fixture *fixture = *state;
	struct drain_rig *rig = &fixture->rig;

	open_at(fixture, 0, 10, 7);
	drain_rig_mark(rig, 0, 11, (struct mark){ MARK_STALL });
	close_at(fixture, 0, 20, 7);
	expect_round(fixture, 25, "open@10 [7 0:10-20; lost] close@20 ");
	assert_int_equal(rig->revivals, 1);

	open_at(fixture, 0, 30, 7);
	drain_rig_mark(rig, 0, 40,
		       (struct mark){ MARK_SYNC, .flags = MARK_UNPAUSED, .traced_tid = 8 });
	close_at(fixture, 0, 50, 8);
	expect_round(fixture, 100, "open@30 [7 0:30-40; lost] [8 0:40-50; lost] close@50 ");
}

static void pt_bytes_go_to_the_stretch_whose_marks_surround_their_record(void **state)
{
	static const struct tracer_ops ops = { .before_round = collect_before_round,
					       .begin_round = collect_begin_round,
					       .end_stretch = collect_end_stretch,
					       .end_round = collect_end_round };
	static const u64 offsets_and_sizes[][3] = { { 12, 3 }, { 15, 2 }, { 17, 4 } };
	static const u64 times_ns[] = { 15, 30, 50 };
	static struct rig_ring records;
	struct fixture *fixture = *state;
	struct tracer_ops mixed = ops;
	struct pt_cpu cpu = { { &fixture->rig.tracer },
			      { .aux = (const u8 *)"eFGHI.......abcd", .aux_size = 16 },
			      .aux_tail = 12 };

	mixed.now_ns = fixture->rig.tracer.ops->now_ns;
	fixture->rig.tracer.ops = &mixed;
	fixture->rig.lanes[0].trace = &cpu.trace;
	fixture->rig.drain.lanes.len = 1;
	rig_ring_init(&records, &cpu.events.records);
	for (size_t i = 0; i < ARRAY_SIZE(times_ns); i++)
		rig_put_record(&records, PERF_RECORD_AUX, offsets_and_sizes[i],
			       sizeof(*offsets_and_sizes), times_ns[i]);
	open_at(fixture, 0, 10, 7);
	drain_rig_mark(&fixture->rig, 0, 31, (struct mark){ MARK_SYNC, .traced_tid = 8 });
	close_at(fixture, 0, 51, 8);
	expect_round(fixture, 20, "open@10 ");
	expect_round(fixture, 100, "[7 abcde] [8 FGHI] close@51 ");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_thread_that_moves_is_followed_in_order_of_time),
		TEST(records_from_after_the_round_began_wait_for_the_next),
		TEST(marks_that_wrap_around_the_ring_are_whole),
		TEST(a_mark_that_interrupted_another_does_not_turn_time_back),
		TEST(lost_marks_empty_the_stretch_and_the_tracer_is_told),
		TEST(a_gate_that_would_not_open_or_close_damages_its_stretches),
		TEST(pt_bytes_go_to_the_stretch_whose_marks_surround_their_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
