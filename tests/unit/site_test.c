// SPDX-License-Identifier: GPL-2.0-only
/* A probe moves past an instruction that cannot take it only if that spares the values it reads. */
#include <setjmp.h>
#include <stdarg.h>

#include "probe/site.h"

/* It needs the headers above. */
#include <cmocka.h>

/* For each register, a VEX instruction that writes it, and a return. Never run. */
#define WRITER_SIZE 5
#define WRITER_STRIDE (WRITER_SIZE + 1)
__asm__(".pushsection .text; writers:\n"
	".irp reg, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
	"shlx %rax, %rax, %\\reg; ret\n"
	".endr; .popsection");

extern const char writers[], __executable_start[];

static void a_probe_passes_no_write_to_a_live_register(void **state)
{
	static const enum reg regs[] = { PT_AX,	 PT_BX,	 PT_CX,	 PT_DX,	 PT_SI,
					 PT_DI,	 PT_BP,	 PT_R8,	 PT_R9,	 PT_R10,
					 PT_R11, PT_R12, PT_R13, PT_R14, PT_R15 };
	SCOPED(binaries_fini) struct binaries binaries = { 0 };
	struct binary *self;

	assert_int_equal(binaries_open(&binaries, "", "/proc/self/exe", RANK_EXECUTABLE, &self), 0);
	for (size_t i = 0; i < ARRAY_SIZE(regs); i++) {
		u64 vaddr = (u64)writers - (u64)__executable_start + i * WRITER_STRIDE;
		struct place place = { self, vaddr };

		assert_false(site_settle(&place, 1U << regs[i]));
		assert_true(site_settle(&place, ~(1U << regs[i])));
		assert_int_equal(place.vaddr, vaddr + WRITER_SIZE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_probe_passes_no_write_to_a_live_register),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
