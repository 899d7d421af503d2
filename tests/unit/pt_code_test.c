// SPDX-License-Identifier: GPL-2.0-only
/* Instructions and blocks: the table against Zydis, Arm's branches, and a graph among threads. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "code/common.h"
#include "pt_machine.h"

#define VADDR 0x7f0000001000

/* Returns whether the table knows the instruction. */
static bool agrees_with_zydis(const u8 *bytes)
{
	struct insn quick, full = { 0 };

	if (!common_insn_decode(bytes, VADDR, &quick))
		return false;
	/* With fewer bytes than the longest instruction has, insn_decode() asks Zydis. */
	if (!insn_decode(CODE_X86_64, bytes, INSN_MAX_SIZE - 1, VADDR, &full) ||
	    quick.size != full.size || quick.kind != full.kind || quick.branch != full.branch ||
	    quick.target != full.target)
		fail_msg("%02x %02x %02x %02x %02x %02x", bytes[0], bytes[1], bytes[2], bytes[3],
			 bytes[4], bytes[5]);
	return true;
}

static void table_agrees_with_zydis_on_every_opcode_and_modrm(void **state)
{
	static const char *const prefixes[] = { "",	"\x66",	    "\x41",    "\x48",
						"\x4f", "\x66\x44", "\x66\x49" };
	size_t known = 0;
	u64 seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		for (u32 form = 0; form < 1 << 18; form++) {
			u8 bytes[2 * INSN_MAX_SIZE];
			size_t size = strlen(prefixes[i]);

			memcpy(bytes, prefixes[i], size);
			if (form >> 17)
				bytes[size++] = 0x0f;
			bytes[size++] = form >> 9;
			bytes[size++] = form >> 1;
			bytes[size++] =
				form & 1 ? 0x25 : 0xc8; /* a SIB without a base, and one with */
			while (size < INSN_MAX_SIZE)
				bytes[size++] = rig_random(&seed, 256);
			known += agrees_with_zydis(bytes);
		}
	}
	assert_true(known > 500000);
}

static void branches_are_classified(void **state)
{
	static const struct {
		enum code_mode mode;
		u8 bytes[12];
		struct insn insn;
	} cases[] = {
		{ CODE_X86_64, "\xf3\x0f\x01\xca", { 4, INSN_FAR_RETURN, BRANCH_IRET } },
		{ CODE_X86_64, "\xd5\x00\xa1", { 11, INSN_INDIRECT_JUMP, BRANCH_JUMP } },
		{ CODE_X86_64, "\xc7\xf8\x10", { 6, INSN_PLAIN } }, /* xbegin */
		{ CODE_X86_64, "\x48\x8b\x05\x10", { 7, INSN_PLAIN } }, /* relative to RIP */
		{ CODE_X86_64, "\xc5\xf8\x77", { 3, INSN_PLAIN } },
		{ CODE_X86_64,
		  "\xe3\xfe",
		  { 2, INSN_CONDITIONAL, BRANCH_CONDITIONAL, .target = 0x100 } },
		{ CODE_X86_32, "\x9a", { 7, INSN_FAR_CALL, BRANCH_CALL } },
		{ CODE_X86_32,
		  "\xe9\0\xfe\xff\xff",
		  { 5, INSN_JUMP, BRANCH_JUMP, .target = 0xffffff05 } },
		{ CODE_X86_16, "\xe8\x10", { 3, INSN_CALL, BRANCH_CALL, .target = 0x113 } },
		{ CODE_ARM64, "\xff\xff\xff\x97", { 4, INSN_CALL, BRANCH_CALL, .target = 0xfc } },
		{ CODE_ARM64,
		  "\x41\0\0\x54",
		  { 4, INSN_CONDITIONAL, BRANCH_CONDITIONAL, .target = 0x108 } },
		{ CODE_ARM64, "\xc0\x03\x5f\xd6", { 4, INSN_RETURN, BRANCH_RETURN } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct insn insn;

		assert_true(insn_decode(cases[i].mode, cases[i].bytes, 12, 0x100, &insn));
		assert_memory_equal(&insn, &cases[i].insn, offsetof(struct insn, branch) + 1);
		assert_int_equal(insn.target, cases[i].insn.target);
	}
}

static struct rig rig;
static struct machine_run run;

static void *decode(void *steps)
{
	*(step_vec *)steps = rig_decode(&rig, false, &run.trace, 4096);
	return NULL;
}

static void threads_that_build_one_graph_get_the_same_steps(void **state)
{
	pthread_t threads[4];
	step_vec steps[ARRAY_SIZE(threads)];

	rig_init(&rig);
	machine_run(&rig, &(struct machine_options){ .insns = 500000, .compress_returns = true },
		    &run);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, decode, &steps[i]), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
	for (size_t i = ARRAY_SIZE(threads); i--;) {
		assert_true(steps[i].len > run.transfers.len && steps[i].len == steps[0].len);
		assert_memory_equal(steps[i].at, steps[0].at, steps[0].len * sizeof(struct step));
		vec_fini(&steps[i]);
	}
	machine_run_fini(&run);
	rig_fini(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(table_agrees_with_zydis_on_every_opcode_and_modrm),
		cmocka_unit_test(branches_are_classified),
		cmocka_unit_test(threads_that_build_one_graph_get_the_same_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
