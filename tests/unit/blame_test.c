// SPDX-License-Identifier: GPL-2.0-only
/* Who is named for a call that was off its CPU several times. */
#include <setjmp.h>
#include <stdarg.h>

#include "analysis/blame.h"

#include <cmocka.h>

#define ABSENCES_MAX 4

/* A list of these ends with one that takes no time. */
struct absence {
	enum waker_kind kind;
	u32 tid;
	u64 ns;
};

/* @expected has the time of all the waits that are blamed, on it or on the @others. */
static void expect_blame(const struct absence absences[ABSENCES_MAX], struct absence expected,
			 size_t others)
{
	static const struct function function = { .id = 1, .name = "read" };
	static const struct shape shape;
	SCOPED(labels_fini) struct labels labels = { .escaping = ESCAPE_TEXT };
	SCOPED(outline_fini) struct outline outline = { .mode = OUTLINE_PATHS, .labels = &labels };
	SCOPED(blame_fini) struct blame blame = { &shape, .work.labels = &labels };
	struct trace_waker wakers[ABSENCES_MAX] = { 0 };
	struct node nodes[1 + ABSENCES_MAX] = { { .function = &function, .kind = NODE_CALL } };
	struct tree tree = { .nodes = nodes, .nodes_len = 1 };

	for (size_t i = 0; i < ABSENCES_MAX && absences[i].ns; i++) {
		u64 start_ns = tree.end_ns;

		tree.end_ns += absences[i].ns;
		wakers[i].note = (struct note_waker){ start_ns, tree.end_ns, .tid = absences[i].tid,
						      .kind = absences[i].kind };
		nodes[tree.nodes_len++] = (struct node){
			.start_ns = start_ns,
			.end_ns = tree.end_ns,
			.waker = &wakers[i],
			.size = 1,
			.depth = 1,
			.detail = -1,
			.kind = NODE_OFF_CPU,
			.flags = absences[i].kind == WAKER_PREEMPTOR ? NODE_PREEMPTED : 0,
		};
	}
	nodes[0].end_ns = tree.end_ns;
	nodes[0].size = tree.nodes_len;
	assert_int_equal(outline_add(&outline, &tree), 0);
	assert_int_equal(blame_find(&blame, &outline, outline_next(&outline, 0, true), true), 0);
	assert_int_equal(blame.waker->note.kind, expected.kind);
	assert_int_equal(blame.waker->note.tid, expected.tid);
	assert_int_equal(blame.total_ns, expected.ns);
	assert_int_equal(blame.others, others);
	assert_int_equal(blame.off_cpu_ns, tree.end_ns);
}

static void waker_that_also_preempts_was_waited_for(void **state)
{
	expect_blame((struct absence[ABSENCES_MAX]){ { WAKER_THREAD, 7, 1500 },
						     { WAKER_PREEMPTOR, 7, 3 },
						     { WAKER_PREEMPTOR, 8, 6 } },
		     (struct absence){ WAKER_THREAD, 7, 1500 }, 0);
}

static void preemptor_that_also_wakes_was_not_waited_for(void **state)
{
	expect_blame((struct absence[ABSENCES_MAX]){ { WAKER_PREEMPTOR, 7, 1500 },
						     { WAKER_THREAD, 7, 3 } },
		     (struct absence){ WAKER_PREEMPTOR, 7, 1500 }, 0);
}

static void wakers_together_outweigh_a_longer_preemption(void **state)
{
	expect_blame((struct absence[ABSENCES_MAX]){ { WAKER_THREAD, 7, 10 },
						     { WAKER_THREAD, 8, 11 },
						     { WAKER_PREEMPTOR, 9, 15 } },
		     (struct absence){ WAKER_THREAD, 8, 21 }, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(waker_that_also_preempts_was_waited_for),
		cmocka_unit_test(preemptor_that_also_wakes_was_not_waited_for),
		cmocka_unit_test(wakers_together_outweigh_a_longer_preemption),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
