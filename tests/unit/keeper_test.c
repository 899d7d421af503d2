// SPDX-License-Identifier: GPL-2.0-only
/* Verdicts: which windows reach the capture, with what, and how the others are counted. */
#include <stdio.h>
#include <sys/mman.h>

#include "drain_rig.h"
#include "load/load.h"
#include "record/keeper.h"

/* Above any that the kernel gives out. */
#define PID 0x7000000

struct fixture {
	struct drain_rig rig;
	struct plan plan;
	struct shared shared;
	struct traced_code code;
	struct look_back look_back;
	struct record_options options;
	struct journal journal;
	struct keeper keeper;
	int fd;
	struct trace *trace;
};

static int set_up(void **state)
{
	struct fixture *fixture = *state =
		memset(aligned_alloc(CACHE_LINE, sizeof(*fixture)), 0, sizeof(*fixture));
	struct capture_origin origin = { .auxtrace_type = AUXTRACE_INTEL_PT };

	fixture->fd = memfd_create("capture", 0);
	fixture->plan.rules.windows_len = 2;
	for (int i = 0; i < 2; i++)
		fixture->plan.rules.windows[i].timeout_ns = 1000;
	fixture->plan.windows[0].name = "outer";
	fixture->plan.windows[1].name = "inner";
	fixture->look_back.lanes = &fixture->rig.drain.lanes;
	fixture->keeper =
		(struct keeper){ &fixture->plan, &fixture->rig.tracer, &fixture->code,
				 .shared = &fixture->shared, .journal = &fixture->journal };
	fixture->journal.options = &fixture->options;
	keeper_init(&fixture->keeper);
	drain_rig_init(&fixture->rig, &fixture->keeper.sink);
	return notes_new(dup(fixture->fd), false, &origin, 1, &fixture->journal.notes);
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	trace_free(fixture->trace);
	notes_free(fixture->journal.notes);
	keeper_fini(&fixture->keeper);
	look_back_fini(&fixture->look_back);
	traced_code_fini(&fixture->code);
	drain_rig_fini(&fixture->rig);
	close(fixture->fd);
	free(fixture);
	return 0;
}

static void open_at(struct fixture *fixture, u64 time_ns, u8 window, u32 serial)
{
	struct long_mark mark = { { MARK_OPEN, window, .pid = PID, .tid = 7, .traced_tid = 7,
				    .serial = serial, .hook = NO_HOOK } };

	fixture->shared.cpus[0].opened++;
	drain_rig_long_mark(&fixture->rig, 0, time_ns, &mark);
}

static void close_at(struct fixture *fixture, u64 time_ns, struct long_mark mark)
{
	mark.head.type = MARK_CLOSE;
	mark.head.pid = PID;
	mark.head.tid = 7;
	fixture->shared.cpus[0].discarded += !(mark.head.flags & MARK_KEEP);
	drain_rig_long_mark(&fixture->rig, 0, time_ns, &mark);
}

#define KEPT(...) ((struct long_mark){ { .flags = MARK_KEEP, __VA_ARGS__ } })

/* Drains, reads the capture back, and compares it with @windows and "KEPT DISCARDED LOST". */
static void expect_capture(struct fixture *fixture, const char *windows, const char *counts)
{
	char path[32], text[512] = "", *at = text;

	drain_rig_round(&fixture->rig, 1000);

	struct note_counts final =
		journal_counts(&fixture->journal, keeper_counts(&fixture->keeper));

	final.final = true;
	assert_int_equal(notes_flush(fixture->journal.notes, final), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fixture->fd);
	assert_int_equal(trace_open(&(struct trace_options){ path }, &fixture->trace), 0);

	const struct trace *trace = fixture->trace;

	vec_for_each(window, &trace->windows) {
		at += sprintf(at, "%s %lu-%lu%s: ", window->name, window->note.start_ns,
			      window->note.end_ns,
			      window->note.flags & WINDOW_DAMAGED ? " damaged" : "");
		for (size_t i = 0; i < window->stretches_len; i++)
			if (window->stretches[i].span.size)
				at = mempcpy(at, window->stretches[i].span.bytes,
					     window->stretches[i].span.size);
		at = stpcpy(at, "\n");
	}
	assert_string_equal(text, windows);
	sprintf(text, "%lu %lu %lu", trace->counts.kept, trace->counts.discarded,
		trace->counts.lost);
	assert_string_equal(text, counts);
	assert_int_equal(fixture->keeper.windows.size, 0);
}

static void a_discarded_window_leaves_no_trace(void **state)
{
	open_at(*state, 10, 0, 1);
	close_at(*state, 20, (struct long_mark){ { .serial = 1 } });
	open_at(*state, 30, 0, 2);
	close_at(*state, 40, KEPT(.serial = 2));
	expect_capture(*state, "outer 30-40: 0:30-40;\n", "1 1 0");
}

static void windows_that_overlap_each_get_the_stretches_that_they_share(void **state)
{
	open_at(*state, 10, 0, 1);
	open_at(*state, 20, 1, 1);
	close_at(*state, 30, KEPT(.window = 1, .serial = 1, .traced_tid = 7));
	close_at(*state, 40, KEPT(.serial = 1));
	expect_capture(*state, "inner 20-30: 0:20-30;\nouter 10-40: 0:10-20;0:20-30;0:30-40;\n",
		       "2 0 0");
}

static void a_close_is_never_joined_to_an_earlier_calls_opening(void **state)
{
	struct fixture *fixture = *state;

	/* The first call's close and the second's opening are lost. */
	fixture->plan.rules.windows[0].count = fixture->shared.kept[0] = 1;
	open_at(fixture, 10, 0, 1);
	fixture->shared.cpus[0].opened++;
	fixture->shared.lost++; /* by BPF, which could not write the first closing mark */
	close_at(fixture, 40, KEPT(.serial = 2));
	open_at(fixture, 50, 0, 3);
	close_at(fixture, 60, KEPT(.serial = 3));
	expect_capture(fixture, "outer 50-60: 0:50-60;\n", "1 0 2");
	/* Its place under `count` was given back. */
	assert_int_equal(fixture->shared.kept[0], 0);
}

static void a_loss_on_any_cpu_damages_the_windows_that_are_open(void **state)
{
	struct fixture *fixture = *state;

	open_at(fixture, 10, 0, 1);
	drain_rig_lose(&fixture->rig, 1, 15, 4);
	close_at(fixture, 20, KEPT(.serial = 1));
	open_at(fixture, 30, 0, 2);
	close_at(fixture, 40, KEPT(.serial = 2));
	expect_capture(fixture, "outer 10-20 damaged: 0:10-20;\nouter 30-40: 0:30-40;\n", "2 0 0");
	assert_int_equal(fixture->journal.kept.damaged, 1);
	assert_int_equal(fixture->keeper.lost_records, 4);
}

static void a_deadline_that_is_noticed_late_ends_the_window_on_time(void **state)
{
	struct fixture *fixture = *state;
	struct long_mark closing = KEPT(.serial = 1, .end = BY_TIMEOUT);

	closing.head.flags |= MARK_LATE;
	closing.duration_ns = 15;
	open_at(fixture, 10, 0, 1);
	drain_rig_mark(&fixture->rig, 0, 30, (struct mark){ MARK_SWITCH, .tid = 7 });
	drain_rig_mark(&fixture->rig, 0, 40, (struct mark){ MARK_SWITCH, .traced_tid = 7 });
	close_at(fixture, 50, closing);
	expect_capture(fixture, "outer 10-25: 0:10-30;\n", "1 0 0");

	const struct note_stretch *last = &fixture->trace->windows.at->stretches->note;

	assert_int_equal(last->end_ns, 25);
	assert_int_equal(last->flags, 0);
}

static void windows_after_the_size_limit_count_as_discarded(void **state)
{
	struct fixture *fixture = *state;

	fixture->keeper.max_file_size = notes_file_size(fixture->journal.notes) + 1;
	for (u32 call = 1; call <= 3; call++) {
		open_at(fixture, call * 10, 0, call);
		close_at(fixture, call * 10 + 5, KEPT(.serial = call));
	}
	expect_capture(fixture, "outer 10-15: 0:10-15;\n", "1 2 0");
}

static void a_look_back_takes_its_own_threads_past_from_every_cpu(void **state)
{
	struct fixture *fixture = *state;
	struct drain_rig *rig = &fixture->rig;

	fixture->keeper.look_back = &fixture->look_back;
	fixture->plan.rules.windows[0].before_ns = 50;
	drain_rig_mark(rig, 0, 10, (struct mark){ MARK_SYNC, .traced_tid = 7 });
	drain_rig_mark(rig, 0, 20, (struct mark){ MARK_SWITCH, .tid = 7, .traced_tid = 8 });
	drain_rig_mark(rig, 1, 30, (struct mark){ MARK_SWITCH, .traced_tid = 7 });
	drain_rig_mark(rig, 1, 70, (struct mark){ MARK_SWITCH, .tid = 7 });
	drain_rig_mark(rig, 0, 80, (struct mark){ MARK_SWITCH, .tid = 8, .traced_tid = 7 });
	open_at(fixture, 100, 0, 1);
	close_at(fixture, 100, KEPT(.serial = 1));
	expect_capture(fixture, "outer 50-100: 1:50-70;0:80-100;\n", "1 0 0");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_discarded_window_leaves_no_trace),
		TEST(windows_that_overlap_each_get_the_stretches_that_they_share),
		TEST(a_close_is_never_joined_to_an_earlier_calls_opening),
		TEST(a_loss_on_any_cpu_damages_the_windows_that_are_open),
		TEST(a_deadline_that_is_noticed_late_ends_the_window_on_time),
		TEST(windows_after_the_size_limit_count_as_discarded),
		TEST(a_look_back_takes_its_own_threads_past_from_every_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
