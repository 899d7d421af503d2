// SPDX-License-Identifier: GPL-2.0-only
/* The CoreSight decoder on made-up packets: what a user-only trace of AArch64 never shows. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "code/graph.h"
#include "etm/decoder.h"

static void destroy(void *decoder)
{
	etm_decoder_ops.destroy(decoder);
}
DEFINE_AUTO(destroy)

#define USER 0x1000ULL
#define KERNEL 0xffff000000002000ULL

#define SYNC 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x00
#define TRACE_ON 0x04
#define TAKEN 0xf7
#define SYSCALL 0x06, 0x05
#define INTERRUPT 0x06, 0x1d
#define VADDR(at) ((at) >> 2) & 0x7f, ((at) >> 9) & 0x7f, 0, 0, 0, 0, (at) >> 56, (at) >> 56
#define ADDRESS(at) 0x9d, VADDR(at)
#define CONTEXT(at, tid) 0x85, VADDR(at), 0xb0 | (at) >> 63, tid, 0, 0, 0
#define THUMB_CONTEXT(at) 0x83, ((at) >> 1) & 0x7f, (at) >> 8, 0, 0, 0xa0, 7, 0, 0, 0

static const u32 user_code[] = {
	0xd503201f, /* 1000: nop */
	0xd4000001, /* 1004: svc */
	0xd63f0120, /* 1008: blr x9 */
	0xd65f03c0, /* 100c: ret */
	0xf3afbf00, /* 1010: Thumb: nop; 1012: nop.w */
	0x47708000, /* 1016: bx lr */
	0, /* OpenCSD reads four bytes at a time */
};
static const u32 kernel_code[] = {
	0xd503201f, /* 2000: nop */
	0xd5033fdf, /* 2004: isb */
	0xd69f03e0, /* 2008: eret */
};
static const struct etm_unit unit = {
	.configr = ETM_CONFIG_CONTEXT_ID, .idr0 = 0x28000ea1, .idr1 = 0x4100f422, .idr2 = 0x20001088
};

static int locate(void *context, u64 vaddr, struct code_place *place)
{
	static const struct function functions[3];
	bool kernel = vaddr >> 63;
	u64 start = kernel ? KERNEL : USER, size = kernel ? sizeof(kernel_code) : sizeof(user_code);
	const u8 *code = (const u8 *)(kernel ? kernel_code : user_code);

	if (vaddr - start >= size)
		*place = (struct code_place){ NULL, 0, &functions[2], vaddr, vaddr + 1 };
	else
		*place = (struct code_place){ code + (vaddr - start), size - (vaddr - start),
					      &functions[kernel], start, start + size };
	return 0;
}

static struct block_graph *graph_at(void *graph, bool kernel, u64 time_ns, u64 *until_ns)
{
	return graph;
}

static void describe(FILE *out, const struct step *step)
{
	static const char *const names[] = { "call",	 "return",     "jump",	"run",
					     "far-call", "far-return", "async", "begin",
					     "end",	 "sync",       "gap" };

	if (step->kind == STEP_RUN) {
		fprintf(out, "%ux%x ", step->insns, (u16)step->to->vaddr);
		return;
	}
	fprintf(out, "%s:", names[step->kind]);
	if (step->kind == STEP_GAP)
		fprintf(out, "%s ", gap_cause_name(step->detail));
	else
		fprintf(out, "%x ", (u16)(step->kind == STEP_END ? step->next : step->to->vaddr));
}

/* Decodes the turns of thread 7, a byte at a time. */
static void check(const u8 *bytes, size_t size, const char *expected)
{
	AUTO(block_graph_free) struct block_graph *graph = NULL;
	AUTO(destroy) void *decoder = NULL;
	etm_turn_vec turns = { 0 };
	step_vec steps = { 0 };
	char text[512] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	if (!etm_available()) {
		print_message("ptsnap was built without OpenCSD\n");
		skip();
	}
	assert_int_equal(block_graph_new(&(struct code_space){ locate }, &graph), 0);
	assert_int_equal(etm_decoder_ops.create(NULL, true, &decoder), 0);
	assert_int_equal(etm_turns_find(&unit, bytes, size, &turns), 0);

	struct code_source source = { graph_at, graph };

	vec_for_each(turn, &turns) {
		if (turn->tid != 7)
			continue;
		assert_int_equal(etm_decoder_ops.begin(decoder,
						       &(struct trace_span){ .turn = turn },
						       &source, true),
				 0);
		for (size_t at = turn->offset; at < turn->offset + turn->size; at++)
			assert_int_equal(etm_decoder_ops.feed(decoder, bytes + at, 1, &steps), 0);
		assert_int_equal(etm_decoder_ops.end(decoder, &steps), 0);
	}
	vec_for_each(step, &steps)
		describe(out, step);
	fclose(out);
	vec_fini(&steps);
	vec_fini(&turns);
	assert_string_equal(text, expected);
}

#define CHECK(expected, ...) \
	check((u8[]){ SYNC, __VA_ARGS__ }, sizeof((u8[]){ SYNC, __VA_ARGS__ }), expected)

static void system_call_enters_and_leaves_the_kernel(void **state)
{
	CHECK("begin:1000 2x1000 far-call:2000 2x2000 1x2008 far-return:1008 1x1008 end:100c ",
	      TRACE_ON, CONTEXT(USER, 7), SYSCALL, ADDRESS(USER + 8), CONTEXT(KERNEL, 7), TAKEN,
	      TAKEN, CONTEXT(USER + 8, 7), TAKEN);
}

static void interrupt_at_a_branch_target_keeps_the_branch(void **state)
{
	CHECK("sync:1008 1x1008 call:1000 async:2000 2x2000 end:2008 ", CONTEXT(USER + 8, 7), TAKEN,
	      ADDRESS(USER), INTERRUPT, ADDRESS(USER), CONTEXT(KERNEL, 7), TAKEN);
}

static void switch_in_the_kernel_hides_the_other_thread(void **state)
{
	CHECK("sync:2000 2x2000 end:2008 begin:2008 1x2008 far-return:100c 1x100c end:1010 ",
	      CONTEXT(KERNEL, 7), TAKEN, CONTEXT(KERNEL + 8, 8), TAKEN, CONTEXT(USER + 12, 8),
	      TAKEN, CONTEXT(KERNEL, 8), TAKEN, CONTEXT(KERNEL + 8, 7), TAKEN,
	      CONTEXT(USER + 12, 7), TAKEN);
}

static void missing_code_is_one_gap(void **state)
{
	CHECK("sync:1008 1x1008 call:4000 gap:no code sync:100c 1x100c end:1010 ",
	      CONTEXT(USER + 8, 7), TAKEN, ADDRESS(0x4000ULL), TAKEN, ADDRESS(0x4100ULL), TAKEN,
	      ADDRESS(USER + 12), TAKEN);
}

static void bad_packet_is_a_gap_up_to_the_next_sync(void **state)
{
	CHECK("sync:1008 1x1008 gap:bad packet sync:100c 1x100c end:1010 ", CONTEXT(USER + 8, 7),
	      TAKEN, 0x84, TAKEN, TAKEN, SYNC, CONTEXT(USER + 12, 7), TAKEN);
}

static void stray_mispredict_never_reaches_opencsd(void **state)
{
	CHECK("sync:1008 1x1008 end:100c sync:100c 1x100c end:1010 ", CONTEXT(USER + 8, 7), TAKEN,
	      ADDRESS(USER), 0x30, TAKEN, SYNC, CONTEXT(USER + 12, 7), TAKEN);
}

static void thumb_instructions_have_their_own_sizes(void **state)
{
	CHECK("sync:1010 1x1010 1x1012 1x1016 end:1018 ", THUMB_CONTEXT(USER + 16), TAKEN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(system_call_enters_and_leaves_the_kernel),
		cmocka_unit_test(interrupt_at_a_branch_target_keeps_the_branch),
		cmocka_unit_test(switch_in_the_kernel_hides_the_other_thread),
		cmocka_unit_test(missing_code_is_one_gap),
		cmocka_unit_test(bad_packet_is_a_gap_up_to_the_next_sync),
		cmocka_unit_test(stray_mispredict_never_reaches_opencsd),
		cmocka_unit_test(thumb_instructions_have_their_own_sizes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
