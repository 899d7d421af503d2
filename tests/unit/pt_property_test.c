// SPDX-License-Identifier: GPL-2.0-only
/* Random programs and traces: the decoder and the cutter against what ran, and against libipt. */
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "pt/cut.h"
#include "pt_machine.h"

#define SEEDS 256
#define MTC_NS 80

static struct rig rig;
static struct machine_run run;
static struct machine_options options;

#define check(holds)                                                            \
	do {                                                                    \
		if (!(holds))                                                   \
			fail_msg("seed %" PRIu64 ": %s", options.seed, #holds); \
	} while (0)

/* The low bits of a seed choose what the CPU does. */
static void for_each_seed(void (*test)(void), bool for_cutting)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		options = (struct machine_options){
			.seed = seed,
			.insns = 5000,
			.cycles = seed & 1,
			.long_tnts = seed & 2,
			.compress_returns = seed & 4 && !for_cutting,
			.defer_tips = seed & 8 && !for_cutting,
			.overflows = seed & 16,
		};
		rig_init(&rig);
		machine_run(&rig, &options, &run);
		test();
		machine_run_fini(&run);
		rig_fini(&rig);
	}
}

static void check_ips(const ip_vec *got, const u64 *wanted, size_t len, const char *who)
{
	for (size_t i = 0; i < MIN(got->len, len); i++)
		if (got->at[i] != wanted[i])
			fail_msg("seed %" PRIu64 ": %s has %" PRIx64 " for %" PRIx64 " at %zu",
				 options.seed, who, got->at[i], wanted[i], i);
	if (got->len != len)
		fail_msg("seed %" PRIu64 ": %s has %zu of %zu", options.seed, who, got->len, len);
}

static void check_libipt(const byte_vec *trace, const ip_vec *ours)
{
	ip_vec theirs = { 0 };
	const char *error = libipt_ips(rig.code, sizeof(rig.code), trace, &theirs);

	if (error)
		fail_msg("seed %" PRIu64 ": libipt: %s after %zu", options.seed, error, theirs.len);
	check_ips(&theirs, ours->at, ours->len, "libipt");
	vec_fini(&theirs);
}

static void compare_instructions(void)
{
	step_vec steps = rig_decode(&rig, true, &run.trace, -40);
	ip_vec ips = rig_ips(&steps);
	size_t gaps = 0, ptwrites = 0;

	check_ips(&ips, run.ips.at, run.ips.len, "ptsnap");
	check_libipt(&run.trace, &ips);
	vec_for_each(step, &steps) {
		gaps += step->kind == STEP_GAP;
		if (step->kind == STEP_EVENT && step->detail == EVENT_PTWRITE)
			ptwrites += step->value == step->next;
	}
	check(gaps == run.overflows && ptwrites == run.ptwrites);
	vec_fini(&steps);
	vec_fini(&ips);
}

static void instructions_equal_libipts_in_random_buffers(void **state)
{
	for_each_seed(compare_instructions, false);
}

static void compare_transfers(void)
{
	step_vec steps = rig_decode(&rig, false, &run.trace, -300);
	const struct transfer *wanted = run.transfers.at;
	size_t insns = 0;
	u64 last_ns = 0;

	vec_for_each(step, &steps) {
		insns += step->insns;
		check(step->time_ns >= last_ns);
		last_ns = step->time_ns;
		if (step->kind != STEP_CALL && step->kind != STEP_RETURN)
			continue;
		check(wanted < run.transfers.at + run.transfers.len);
		check(step->kind == wanted->kind && insns == wanted->insns);
		check(step->next == wanted->next && step->to->vaddr == wanted->target);

		/* A branch with a TIP to itself has the time of that packet. */
		u64 true_ns = run.times_ns.at[insns - 1];

		if (step->kind == STEP_RETURN && !options.compress_returns && !options.defer_tips)
			check(true_ns - step->time_ns < (options.cycles ? 1 : MTC_NS));
		wanted++;
	}
	check(wanted == run.transfers.at + run.transfers.len && insns == run.ips.len);
	vec_fini(&steps);
}

static void calls_returns_counts_and_times_are_true(void **state)
{
	for_each_seed(compare_transfers, false);
}

static void check_same_steps(step_vec *got, step_vec *wanted)
{
	check(got->len == wanted->len);
	check(got->at && wanted->at && !memcmp(got->at, wanted->at, got->len * sizeof(*got->at)));
	vec_fini(got);
	vec_fini(wanted);
}

/* Single bytes keep all but a few packets from the inner loop. */
static void compare_paths(void)
{
	for (int detailed = 0; detailed < 2; detailed++) {
		step_vec general = rig_decode(&rig, detailed, &run.trace, 1);
		step_vec fast = rig_decode(&rig, detailed, &run.trace, INT_MAX);

		check_same_steps(&fast, &general);
	}
}

static void inner_loop_equals_general_path(void **state)
{
	for_each_seed(compare_paths, false);
}

/* Drops what every decoder says at its start. */
static void drop_openings(step_vec *steps)
{
	size_t len = 0;

	vec_for_each(step, steps)
		if (step->kind != STEP_SYNC &&
		    (step->kind != STEP_EVENT || step->detail != EVENT_FREQUENCY))
			steps->at[len++] = *step;
	steps->len = len;
}

static void compare_segments(void)
{
	AUTO(pt_decoder_free) struct pt_decoder *decoder = NULL;
	step_vec whole = rig_decode(&rig, false, &run.trace, INT_MAX), joined = { 0 };
	const u8 *at = run.trace.at, *end = at + run.trace.len;

	check(!pt_decoder_new(&rig.config, false, &decoder));
	while (at < end) {
		const u8 *next = at + 1 + pt_find_split(at + 1, end - at - 1, options.seed & 32);

		pt_decoder_reset(decoder, &rig.source);
		check(!pt_decoder_feed(decoder, at, next - at, &joined));
		check(next < end ? !pt_decoder_join(decoder, next, end - next, &joined) :
				   !pt_decoder_break(decoder, false, &joined));
		at = next;
	}
	drop_openings(&whole);
	drop_openings(&joined);
	check_same_steps(&joined, &whole);
}

static void segments_join_into_the_whole(void **state)
{
	for_each_seed(compare_segments, false);
}

/* The stretch must hold instructions @first to @last, and not much more. */
static void check_stretch(const byte_vec *stretch, size_t first, size_t last)
{
	step_vec steps = rig_decode(&rig, true, stretch, INT_MAX);
	ip_vec ips = rig_ips(&steps);
	bool found = false;

	for (size_t i = 0; i <= first && i + ips.len <= run.ips.len; i++)
		found |= i + ips.len > last &&
			 !memcmp(run.ips.at + i, ips.at, ips.len * sizeof(u64));
	check(found && ips.len < last - first + 700);
	vec_for_each(step, &steps)
		check(step->kind != STEP_GAP || step->detail == GAP_OVERFLOW);
	check(steps.at[0].time_ns > run.times_ns.at[first] - 3000);
	check(steps.at[steps.len - 1].time_ns + MTC_NS > run.times_ns.at[last]);
	check_libipt(stretch, &ips);
	vec_fini(&steps);
	vec_fini(&ips);
}

static void compare_stretches(void)
{
	AUTO(pt_cutter_free) struct pt_cutter *cutter = NULL;
	u64 seed = options.seed;

	check(!pt_cutter_new(&rig.config, &cutter));
	check(!pt_cutter_feed(cutter, run.trace.at, run.trace.len));
	for (size_t first = 0; (first += rig_random(&seed, 1000)) < run.ips.len - 300;) {
		SCOPED(byte_vec_fini) byte_vec stretch = { 0 };
		size_t last = first + rig_random(&seed, 300);

		check(!pt_cutter_cut(cutter, run.times_ns.at[first], run.times_ns.at[last],
				     &stretch));
		check_stretch(&stretch, first, last);
	}
	pt_cutter_forget(cutter, UINT64_MAX);
	check(pt_cutter_size(cutter) < 1000);
}

static void cut_stretches_hold_their_time(void **state)
{
	for_each_seed(compare_stretches, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_equal_libipts_in_random_buffers),
		cmocka_unit_test(calls_returns_counts_and_times_are_true),
		cmocka_unit_test(inner_loop_equals_general_path),
		cmocka_unit_test(segments_join_into_the_whole),
		cmocka_unit_test(cut_stretches_hold_their_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
