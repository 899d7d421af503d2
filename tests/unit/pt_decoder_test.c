// SPDX-License-Identifier: GPL-2.0-only
/* The decoder, case by case: code and packets in, steps out. Code not given is nops. */
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "pt_rig.h"

#define AT_100 "PSB MODE.Exec:1 FUP:100 PSBEND "
#define OFF "PSB MODE.Exec:1 PSBEND "
#define SKYLAKE .cpu_family = 6, .cpu_model = 0x5e
/* An MTC every 8 crystal ticks of 10 ns, and 2 ns a cycle at a bus ratio of 10. */
#define TIMED .mtc_period = 3, .tsc_ctc_n = 10, .tsc_ctc_d = 1, .max_nonturbo_ratio = 20

/* clang-format off */
static const struct decoder_case {
	const char *name, *code, *packets, *steps;
	struct pt_config config;
	u64 probe; /* a uprobe's address */
} cases[] = {
	{ "compressed_return", "100: e8fb000000 200: c3", AT_100 "TNT:T FUP:106 TIP.PGD",
	  "sync:100 call:200+1 return:105+1 end(async):106+1" },
	{ "call_of_next_instruction_is_not_pushed", "100: e8fb000000 200: e800000000 58 c3",
	  AT_100 "TNT:T", "sync:100 call:200+1 jump:205+1 return:105+2" },
	{ "retpoline_pops_its_own_call", "100: e8fb000000 200: e801000000 cc c3 300: c3",
	  AT_100 "TIP:300 TNT:T", "sync:100 call:200+1 call:206+1 return:300+1 return:105+1" },
	{ "deferred_tip", "100: 7400 ffd0 200: 7400 c3", AT_100 "TNT:NTT TIP:200",
	  "sync:100 call:200+2 return:104+2" },
	{ "only_jumps_between_functions_are_steps", "100: eb10 112: e9e9000000 2fe: 7400 ffe0",
	  AT_100 "TNT:N TIP:100", "sync:100 jump:200+2 jump:300+255 jump:100+1" },
	{ "instruction_across_two_places", "1fe: b801000000 c3", "PSB FUP:1fe PSBEND TIP:100",
	  "sync:1fe jump:203+1 return:100+1" },
	{ "untraced_syscall", "100: 0f05", AT_100 "TIP.PGD TIP.PGE:102",
	  "sync:100 end(syscall):102+1 begin:102" },
	{ "mode_changes_at_the_target", "100: ff28 200: 40 40 c3",
	  AT_100 "MODE.Exec:2 TIP:200 TIP:300",
	  "sync:100 far-return:200+1 mode(20):100 return:300+3" },
	{ "call_out_of_a_filter", "100: 90 e8fa000000", AT_100 "TIP.PGD:200",
	  "sync:100 end(call):106+2" },
	{ "jump_out_of_a_filter_within_a_function", "100: eb10", AT_100 "TIP.PGD:112",
	  "sync:100 end(jmp):102+1" },
	{ "cr3_filter", "100: 7400 0f22d8 0f22d8 c3", AT_100 "TNT:N PIP:a000 TIP.PGD",
	  "sync:100 paging(a000):102+2 end:108+1" },
	{ "move_to_cr3_before_a_sysret", "100: 0f22d8 480f07", AT_100 "TIP.PGD",
	  "sync:100 end(sysret):106+2" },
	{ "vm_exit", "", "PSB PIP:a000* FUP:100 PSBEND FUP:101 PIP:b000 TIP.PGD",
	  "sync:100 paging(b000)+1 end(vmexit):101" },

	{ "bytes_before_a_psb_are_skipped", "", "=ff =02 =82 " AT_100 "FUP:101 TIP.PGD",
	  "sync:100 end(async):101+1" },
	{ "bad_packet_waits_for_a_psb", "", AT_100 "=02 =ff TIP:300 PSB FUP:200 PSBEND",
	  "sync:100 gap(bad packet):100 sync:200" },
	{ "unknown_code_is_one_gap", "100: ffd0", AT_100 "TIP:5000 TNT:TN TIP:6000 TIP:102",
	  "sync:100 call:5000+1 gap(no code):5000 sync:102" },
	{ "fault_before_unknown_code_is_no_gap", "100: ffd0", AT_100 "TIP:5000 FUP:5000 TIP.PGD",
	  "sync:100 call:5000+1 end(async):5000" },
	{ "zeros_are_not_code", "101: 00000000000000000000000000000000", AT_100 "TNT:T",
	  "sync:100 gap(no code):101+1" },
	{ "bad_instruction", "101: 06", AT_100 "TNT:T", "sync:100 gap(bad instruction):101+1" },
	{ "tip_at_a_conditional_branch", "100: 7400", AT_100 "TIP:200",
	  "sync:100 gap(trace does not match code):100 sync:200" },
	{ "jump_to_itself", "100: ebfe", AT_100 "TNT:T", "sync:100 gap(endless loop):100" },
	{ "endless_recursion", "100: e8fb000000 200: e8fbfeffff", AT_100 "TIP:300",
	  "sync:100 gap(endless loop):100 sync:300" },
	{ "interrupt_leaves_an_endless_loop", "100: 90 90 ebfd", AT_100 "FUP:102 TIP:200",
	  "sync:100 async:200+2" },
	{ "overflow_empties_the_return_stack", "100: e8fb000000 200: 7400 300: c3",
	  AT_100 "TNT:N OVF MODE.Exec:1 FUP:300 TNT:T",
	  "sync:100 call:200+1 gap(overflow):202+1 sync:300 gap(overflow):300" },

	/* Intel's errata, which docs/decoder.md describes. */
	{ "bdm64", "100: 7400 7400", AT_100 "TNT:N MODE.TSX:2 FUP:150 TIP:200",
	  "sync:100 tx-abort(0):150+1 async:200", { .cpu_family = 6, .cpu_model = 0x3d } },
	{ "bdm70", "", AT_100 "TIP.PGE:100", "begin:100" },
	{ "skd007", "", AT_100 "=f7 OVF FUP:200 FUP:201 TIP.PGD",
	  "sync:100 gap(overflow):100 sync:200 end(async):201+1", { SKYLAKE } },
	{ "skd010", "", OFF "OVF TIP:200", "gap(overflow) sync:200" },
	{ "skd022", "100: 0f01c2", AT_100 "FUP:100 TIP.PGD", "sync:100 end(vmentry):103+1",
	  { SKYLAKE } },
	{ "skl014", "100: e8fb000000", AT_100 "TIP.PGD", "sync:100 end(call):105+1",
	  { SKYLAKE, .filters_len = 1, .filters = { { 0x100, 0x1ff } } } },
	{ "skz84", "", AT_100 "=02 =73 =1 =1 =1 =1 =0 =ff FUP:101 TIP.PGD",
	  "sync:100 end(async):101+1", { .cpu_family = 6, .cpu_model = 0x55 } },
	{ "apl11", "", AT_100 "OVF TIP.PGD TIP.PGE:200", "sync:100 gap(overflow):100 begin:200" },
	{ "apl12", "", AT_100 "OVF FUP:150 " OFF "TIP.PGE:200",
	  "sync:100 gap(overflow):100 begin:200" },

	{ "transaction", "", AT_100 "MODE.TSX:1 FUP:101 MODE.TSX:0 FUP:103",
	  "sync:100 tx-tx-begin(0):101+1 tx-commit(0):103+2" },
	{ "ptwrite_binds_to_its_instruction", "101: f30faee0 f30faee0",
	  AT_100 "PTWRITE:ab/4 PTWRITE:cd/8* FUP:105",
	  "sync:100 ptwrite(ab):101+2 ptwrite(cd):105+1" },
	{ "power_events_share_a_fup", "", AT_100 "MWAIT:20 PWRE:1000 EXSTOP* FUP:101 PWRX:111",
	  "sync:100 mwait(20):101+1 pwre(1000):101 exstop(0):101 pwrx(111)" },
	{ "cfe_shares_the_fup_of_an_interrupt", "", AT_100 "EVD:f00/0 CFE:e/1 FUP:101 TIP:200",
	  "sync:100 evd(f00):101+1 evt(e01):101 async:200" },
	{ "cfe_with_a_fup_of_its_own", "100: 48cf", AT_100 "CFE:0/2* FUP:100 TIP.PGD",
	  "sync:100 evt(10002):100 end(iret):102+1" },
	{ "interrupt_flag", "100: fb c3", AT_100 "MODE.Exec:5 FUP:101 TIP:200",
	  "sync:100 iflag(1):101+1 return:200+1" },
	{ "pebs_items_are_not_tnts", "100: c3", AT_100 "BBP:4/8 BIP:77/1 BEP* FUP:100 TIP:200",
	  "pebs-begin(4) pebs-item(77) sync:100 pebs-end(0):100 return:200+1" },
	{ "only_a_new_frequency_is_an_event", "", OFF "CBR:10 CBR:10 CBR:20 MNT:5 TraceSTOP",
	  "cbr(10) cbr(20) mnt(5) trace-stop(0)" },

	{ "mtc_counts_from_the_tma_and_wraps", "100: ffe0",
	  "PSB TSC:3eb TMA:7f6/3 FUP:100 PSBEND MTC:ff TIP:100 MTC:1 TIP:100",
	  "sync:100@1003 jump:100+1@1020 jump:100+1@1180", { TIMED } },
	{ "call_before_a_tip_has_the_earlier_time", "100: 7400 e8f9000000 200: ffe0",
	  "PSB TSC:a FUP:100 PSBEND TSC:14 TNT:N TSC:1e TIP:100",
	  "sync:100@10 call:200+2@20 jump:100+1@30" },
	{ "call_before_a_tnt_has_the_earlier_time", "100: e8fb000000 200: c3",
	  "PSB TSC:a FUP:100 PSBEND TSC:14 TNT:T", "sync:100@10 call:200+1@10 return:105+1@20" },
	{ "cycles_follow_the_frequency", "100: ffe0",
	  "PSB TSC:3e8 CBR:a FUP:100 PSBEND CYC:64 TIP:100 CBR:28 CYC:64 TIP:100",
	  "cbr(a)@1000 sync:100@1000 jump:100+1@1200 cbr(28)@1200 jump:100+1@1250", { TIMED } },
	{ "time_never_falls", "100: ffe0",
	  "PSB TSC:3e8 TMA:0/0 CBR:a FUP:100 PSBEND CYC:32 TIP:100 MTC:1 TIP:100 CYC:14 TIP:100",
	  "cbr(a)@1000 sync:100@1000 jump:100+1@1100 jump:100+1@1100 jump:100+1@1120", { TIMED } },
	{ "cycles_are_calibrated_without_a_ratio", "100: ffe0",
	  "PSB TSC:3e8 TMA:0/0 FUP:100 PSBEND MTC:1 CYC:14 MTC:2 CYC:5 TIP:100",
	  "sync:100@1000 jump:100+1@1180", { .mtc_period = 3, .tsc_ctc_n = 10, .tsc_ctc_d = 1 } },
	{ "tsc_gets_its_top_bits_from_the_reference", "", "PSB TSC:5 FUP:100 PSBEND",
	  "sync:100@72057594037927941", { .reference_tsc = (1ull << 56) - 9 } },

	{ "emulated_push", "100: 55 c3", AT_100 "FUP:100 TIP.PGD TIP.PGE:101 TIP:200",
	  "sync:100 probe-end(async):100 probe-begin:100 return:200+2", .probe = 0x100 },
	{ "emulated_call", "100: e8fb000000 200: c3", AT_100 "FUP:100 TIP.PGD TIP.PGE:200 TIP:105",
	  "sync:100 probe-end(async):100 probe-begin:100 call:200+1 return:105+1", .probe = 0x100 },
	{ "stepped_instruction", "100: 31c0 c3",
	  AT_100 "FUP:100 TIP.PGD TIP.PGE:e080 FUP:e082 TIP.PGD TIP.PGE:102 TIP:200",
	  "sync:100 probe-end(async):100 probe-begin:100 probe-end(async):102+1 probe-begin:102 return:200+1",
	  .probe = 0x100 },
	{ "stepped_return", "100: e8fb000000 200: c3",
	  AT_100 "FUP:200 TIP.PGD TIP.PGE:e080 TNT:T FUP:105 TIP.PGD TIP.PGE:105",
	  "sync:100 call:200+1 probe-end(async):200 probe-begin:200 return:105+1 probe-end(async):105 probe-begin:105",
	  .probe = 0x200 },
	{ "fault_before_a_stepped_instruction", "100: 31c0",
	  AT_100 "FUP:100 TIP.PGD TIP.PGE:e080 FUP:e080 TIP.PGD TIP.PGE:e080 FUP:e082 TIP.PGD",
	  "sync:100 probe-end(async):100 probe-begin:100 probe-end(async):100 probe-begin:100 probe-end(async):102+1",
	  .probe = 0x100 },
	{ "probe_with_the_kernel_traced", "100: 55 c3 300: 48cf",
	  AT_100 "FUP:100 TIP:ffff800000000300 TIP:101 TIP:200",
	  "sync:100 probe-async:ffff800000000300 probe-far-return:100+1 return:200+2",
	  .probe = 0x100 },
	{ "signal_after_an_emulated_instruction", "100: 55 c3 300: 0f05",
	  AT_100 "FUP:100 TIP.PGD TIP.PGE:300 TIP.PGD TIP.PGE:101 TIP:200",
	  "sync:100 probe-end(async):100 probe-begin:300 end(syscall):302+1 begin:100 return:200+2",
	  .probe = 0x100 },
};
/* clang-format on */

static struct rig rig;

static void expect_steps(step_vec *steps, const char *wanted)
{
	AUTO(free) char *text = rig_describe(steps);

	vec_fini(steps);
	assert_string_equal(text, wanted);
}

static void run_case(void **state)
{
	const struct decoder_case *test = *state;
	SCOPED(byte_vec_fini) byte_vec trace = rig_assemble(test->packets);

	rig_init(&rig);
	rig_write_code(&rig, test->code);
	rig.config = test->config;
	rig.probe_sites[0] = test->probe;

	step_vec steps = rig_decode(&rig, false, &trace, 1);

	expect_steps(&steps, test->steps);
	/* Again, with the blocks built and enough bytes after the packets for the inner loop. */
	for (int i = 0; i < 2 * PT_PACKET_MAX; i++)
		rig_put(&trace, (struct packet){ PT_PAD });
	steps = rig_decode(&rig, false, &trace, INT_MAX);
	expect_steps(&steps, test->steps);
	rig_fini(&rig);
}

static void feed(struct pt_decoder *decoder, const char *packets, step_vec *steps)
{
	SCOPED(byte_vec_fini) byte_vec trace = rig_assemble(packets);

	assert_int_equal(pt_decoder_feed(decoder, trace.at, trace.len, steps), 0);
}

static void trap_carries_over_a_break_but_not_a_loss(void **state)
{
	AUTO(pt_decoder_free) struct pt_decoder *decoder = NULL;
	step_vec steps = { 0 };

	rig_init(&rig);
	assert_int_equal(pt_decoder_new(&rig.config, false, &decoder), 0);
	for (int lost = 0; lost < 2; lost++) {
		pt_decoder_reset(decoder, &rig.source);
		pt_decoder_expect_probe(decoder, 0x100);
		feed(decoder, OFF "=19", &steps);
		assert_int_equal(pt_decoder_break(decoder, lost, &steps), 0);
		feed(decoder, OFF "TIP.PGE:101", &steps);
		expect_steps(&steps, lost ? "gap(trace lost) begin:101" : "probe-begin:100");
	}
	rig_fini(&rig);
}

static struct block_graph *graph_by_time(void *context, bool kernel, u64 time_ns, u64 *until_ns)
{
	if (time_ns >= 100)
		return ((struct rig *)context)->graph;
	*until_ns = 100;
	return rig.graph;
}

static void compressed_return_lands_in_the_new_code(void **state)
{
	AUTO(pt_decoder_free) struct pt_decoder *decoder = NULL;
	static struct rig later;
	step_vec steps = { 0 };

	rig_init(&rig);
	rig_init(&later);
	rig_write_code(&rig, "100: e8fb000000 c3 200: 0f05");
	rig_write_code(&later, "105: 90 90 c3 202: c3");
	assert_int_equal(pt_decoder_new(&rig.config, false, &decoder), 0);
	pt_decoder_reset(decoder, &(struct code_source){ graph_by_time, &later });
	feed(decoder, AT_100 "TIP.PGD TSC:64 TIP.PGE:202 TNT:T TIP:300", &steps);
	expect_steps(&steps, "sync:100 call:200+1 end(syscall):202+1 begin:202@100 "
			     "return:105+1@100 return:300+3@100");
	rig_fini(&rig);
	rig_fini(&later);
}

int main(void)
{
	struct CMUnitTest tests[ARRAY_SIZE(cases) + 2] = {
		cmocka_unit_test(trap_carries_over_a_break_but_not_a_loss),
		cmocka_unit_test(compressed_return_lands_in_the_new_code),
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		tests[i + 2] = (struct CMUnitTest){ cases[i].name, run_case,
						    .initial_state = (void *)&cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
