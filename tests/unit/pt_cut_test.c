// SPDX-License-Identifier: GPL-2.0-only
/* The cutter, case by case: losses, a guest's clock, and when code last ran. */
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "pt/cut.h"
#include "pt_rig.h"

/* Trace is lost between the times 20 and 50, and after 60. */
static void expect_cut(u64 start_ns, u64 end_ns, int flags, const char *wanted)
{
	TRACE(first, "=ff PSB TSC:a PSBEND TIP.PGE:100 TSC:14 TIP:100/1 =2d");
	TRACE(second, "TNT:T PSB TSC:32 FUP:100 PSBEND TIP:100/1 TSC:3c TIP:100/1");
	AUTO(pt_cutter_free) struct pt_cutter *cutter = NULL;
	SCOPED(byte_vec_fini) byte_vec stretch = { 0 };
	static struct rig rig;

	rig_init(&rig);
	rig_write_code(&rig, "100: ffe0");
	assert_int_equal(pt_cutter_new(&rig.config, &cutter), 0);
	assert_false(pt_cutter_feed(cutter, first.at, first.len) || pt_cutter_lose(cutter) ||
		     pt_cutter_feed(cutter, second.at, second.len) || pt_cutter_lose(cutter));
	assert_int_equal(pt_cutter_cut(cutter, start_ns, end_ns, &stretch), flags);

	step_vec steps = rig_decode(&rig, false, &stretch, INT_MAX);
	AUTO(free) char *text = rig_describe(&steps);

	assert_string_equal(text, wanted);
	vec_fini(&steps);
	rig_fini(&rig);
}

static void cutter_tells_of_each_loss_in_a_stretch(void **state)
{
	expect_cut(1, 5, CUT_SILENT, "");
	expect_cut(5, 15, 0, "begin:100@10 jump:100+1@20 end(async):100@20");
	expect_cut(5, 30, CUT_LOST_END, "begin:100@10 jump:100+1@20");
	expect_cut(5, 55, 0,
		   "begin:100@10 jump:100+1@20 gap(overflow):100@20 sync:100@50 jump:100+1@50 "
		   "jump:100+1@60 end(async):100@60");
	expect_cut(30, 55, CUT_LOST_START,
		   "sync:100@50 jump:100+1@50 jump:100+1@60 end(async):100@60");
	expect_cut(52, 70, CUT_LOST_END, "sync:100@50 jump:100+1@50 jump:100+1@60");
}

/* A guest runs from time 20 to 50, with a clock that is far ahead of the host's, or behind it. */
static void cutter_ignores_the_clock_of_a_guest(void **state)
{
	static const char *const traces[] = {
		"PSB TSC:1000a PSBEND TIP.PGE:100 TIP:100/1 PSB TSC:9000000 FUP:100 PSBEND TIP:100/1 "
		"PSB TSC:10032 FUP:100 PSBEND TIP:100/1 TSC:1003c TIP:100/1 TSC:10046 TIP:100/1",
		"PSB TSC:1000a PSBEND TIP.PGE:100 TIP:100/1 PSB TSC:5 FUP:100 PSBEND TIP:100/1 "
		"PSB TSC:10032 FUP:100 PSBEND TIP:100/1 TSC:1003c TIP:100/1 TSC:10046 TIP:100/1",
	};
	static struct rig rig;

	for (size_t i = 0; i < ARRAY_SIZE(traces); i++) {
		TRACE(trace, traces[i]);
		AUTO(pt_cutter_free) struct pt_cutter *cutter = NULL;
		SCOPED(byte_vec_fini) byte_vec stretch = { 0 };

		rig_init(&rig);
		rig_write_code(&rig, "100: ffe0");
		assert_int_equal(pt_cutter_new(&rig.config, &cutter), 0);
		pt_cutter_bound_times(cutter, 0x10000, 0x20000);
		assert_int_equal(pt_cutter_feed(cutter, trace.at, trace.len), 0);
		assert_int_equal(pt_cutter_cut(cutter, 0x10001, 0x10037, &stretch), 0);

		step_vec steps = rig_decode(&rig, false, &stretch, INT_MAX);
		size_t jumps = 0;

		vec_for_each(step, &steps) {
			jumps += step->kind == STEP_JUMP;
			assert_in_range(step->time_ns, 0x1000a, 0x1003c);
		}
		assert_int_equal(jumps, 4);
		pt_cutter_forget(cutter, 0x10040);
		assert_true(pt_cutter_size(cutter) < trace.len / 4);
		vec_fini(&steps);
		rig_fini(&rig);
	}
}

static u64 last_ran(const char *packets, u64 start_ns, u64 end_ns, bool user_only)
{
	TRACE(trace, packets);
	AUTO(pt_cutter_free) struct pt_cutter *cutter = NULL;

	assert_int_equal(pt_cutter_new(&(struct pt_config){ 0 }, &cutter), 0);
	assert_int_equal(pt_cutter_feed(cutter, trace.at, trace.len), 0);
	return pt_cutter_last_flow_ns(cutter, start_ns, end_ns, user_only);
}

#define ENTER "PSB TSC:1000 PSBEND TIP.PGE:100 TSC:2000 "

static void the_cutter_tells_when_code_last_ran(void **state)
{
	const char *twice = ENTER "TIP.PGD TSC:3000 TSC:4000 TIP.PGE:100 TSC:5000 TIP:200";
	const char *system_call = ENTER "TIP:ffffffff81000000 TSC:3000 TNT:T";

	assert_int_equal(last_ran(twice, 0, 0x3fff, false), 0x2000);
	assert_int_equal(last_ran(twice, 0x2001, 0x3fff, false), 0);
	assert_int_equal(last_ran(twice, 0, 0x6000, false), 0x5000);
	assert_int_equal(last_ran(system_call, 0, 0x6000, false), 0x3000);
	assert_int_equal(last_ran(system_call, 0, 0x6000, true), 0x2000);
}

static void time_without_an_instruction_is_not_running(void **state)
{
	const char *const traces[] = {
		/* The CPU stalls, after a branch or with none. */
		ENTER "TNT:T TSC:3000 FUP:120 TIP.PGD",
		ENTER "TIP.PGD TIP.PGE:100 TSC:3000 FUP:120 TIP.PGD",
		ENTER "TNT:T PSB TSC:3000 FUP:120 PSBEND TSC:4000 FUP:120 TIP.PGD",
		/* The thread is preempted just before its probe, with or without kernel trace. */
		ENTER "TNT:T FUP:120 TIP.PGD TSC:3000 TIP.PGE:120 TSC:4000 FUP:120 TIP.PGD",
		ENTER "TNT:T FUP:120 TIP:ffffffff81000000 TSC:3000 TNT:T TIP:120 TSC:4000 FUP:120 "
		      "TIP:ffffffff81000000",
	};

	for (size_t i = 0; i < ARRAY_SIZE(traces); i++)
		assert_int_equal(last_ran(traces[i], 0, 0x6000, true), 0x2000);
	assert_int_equal(last_ran(ENTER "FUP:120 TIP.PGD TSC:3000 TIP.PGE:120 TSC:4000 FUP:121", 0,
				  0x6000, true),
			 0x3000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cutter_tells_of_each_loss_in_a_stretch),
		cmocka_unit_test(cutter_ignores_the_clock_of_a_guest),
		cmocka_unit_test(the_cutter_tells_when_code_last_ran),
		cmocka_unit_test(time_without_an_instruction_is_not_running),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
