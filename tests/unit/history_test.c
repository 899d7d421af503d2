// SPDX-License-Identifier: GPL-2.0-only
/* What is held of the witnesses: in order, bounded, and never taken for whole when it is not. */
#include <setjmp.h>
#include <stdarg.h>

#include "waits/history.h"

/* It needs the headers above. */
#include <cmocka.h>

static void add(struct history *history, u64 actor, u64 time_ns)
{
	assert_int_equal(history_add(history, actor, (struct moment){ time_ns }), 0);
}

static void late_moments_take_their_place(void **state)
{
	SCOPED(history_fini) struct history history = { 0 };

	add(&history, 1, 10);
	add(&history, 1, 30);
	add(&history, 1, 20);

	struct moments moments = history_of(&history, 1, 11, 30);

	assert_int_equal(moments.end - moments.at, 2);
	assert_int_equal(moments.at[0].time_ns, 20);
	history_forget(&history, 31);
	assert_int_equal(history.size, 0);
}

static void a_busy_thread_loses_its_past_and_a_quiet_one_does_not(void **state)
{
	SCOPED(history_fini) struct history history = { 0 };
	const u64 len = 2 * HISTORY_SIZE_MAX / sizeof(struct moment);

	add(&history, 1, 0);
	for (u64 time_ns = 0; time_ns < len; time_ns++)
		add(&history, 2, time_ns);
	assert_true(history.size <= HISTORY_SIZE_MAX);
	assert_true(history_is_whole(&history, 1, 0, len));
	assert_non_null(history_of(&history, 1, 0, 0).at);
	assert_false(history_is_whole(&history, 2, 0, len));
	assert_true(history_is_whole(&history, 2, len - 1000, len));
}

static void countless_brief_threads_are_bounded_too(void **state)
{
	SCOPED(history_fini) struct history history = { 0 };
	const u64 len = HISTORY_SIZE_MAX / sizeof(struct actor);

	for (u64 actor = 1; actor < len; actor++)
		add(&history, actor, actor);
	assert_true(history.size <= HISTORY_SIZE_MAX);
	assert_false(history_is_whole(&history, 1, 0, len));
}

static void a_loss_spoils_only_the_times_around_it(void **state)
{
	SCOPED(history_fini) struct history history = { 0 };

	assert_int_equal(history_add_loss(&history, 100, 200), 0);
	assert_true(history_is_whole(&history, 1, 0, 99));
	assert_false(history_is_whole(&history, 1, 150, 160));
	assert_true(history_is_whole(&history, 1, 201, 300));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(late_moments_take_their_place),
		cmocka_unit_test(a_busy_thread_loses_its_past_and_a_quiet_one_does_not),
		cmocka_unit_test(countless_brief_threads_are_bounded_too),
		cmocka_unit_test(a_loss_spoils_only_the_times_around_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
