// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints the upper half of a vector register after a function that begins with vzeroupper. Linux
 * takes a probed vzeroupper for a conditional jump and skips it, which leaves -1 there, not 0.
 */
#include <stdio.h>

long upper_half_after_f(void);

asm(".text\n"
    ".globl f, upper_half_after_f\n"
    ".type f, @function\n"
    "f:	vzeroupper\n"
    "	vextractf128 $1, %ymm0, %xmm0\n"
    "	vmovq %xmm0, %rax\n"
    "	ret\n"
    ".size f, . - f\n"
    ".type upper_half_after_f, @function\n"
    "upper_half_after_f:\n"
    "	vpcmpeqd %xmm0, %xmm0, %xmm0\n"
    "	vinsertf128 $1, %xmm0, %ymm0, %ymm0\n"
    "	call f\n"
    "	ret\n"
    ".size upper_half_after_f, . - upper_half_after_f\n");

int main(void)
{
	for (int i = 0; i < 3; i++)
		printf("%ld\n", upper_half_after_f());
	return 0;
}
