/* SPDX-License-Identifier: GPL-2.0-only */
/* Ways into and out of a function, in assembly so that no compiler changes them. */

#define FUNCTION(name) .globl name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

	.text
FUNCTION(tail)
	inc	%edi
	jmp	tail_target
END(tail)

FUNCTION(tail_target)
	lea	1(%rdi), %eax
	ret
END(tail_target)

FUNCTION(to_libc)
	jmp	atoi@PLT
END(to_libc)

FUNCTION(with_cold)
	test	$1, %edi
	jnz	with_cold.cold
	xor	%eax, %eax
	ret
END(with_cold)

FUNCTION(by_table)
	mov	%edi, %edi
	lea	.Lcases(%rip), %rdx
	movslq	(%rdx, %rdi, 4), %rax
	add	%rdx, %rax
	jmp	*%rax
.Lcase0: mov	$10, %eax
	ret
.Lcase1: mov	$11, %eax
	ret
.Lcase2: mov	$12, %eax
	ret
END(by_table)

FUNCTION(by_pointer)
	jmp	*%rsi
END(by_pointer)

FUNCTION(loops)
	dec	%edi
	jnz	loops
	mov	$5, %eax
	ret
END(loops)

FUNCTION(locked)
	lock incl (%rdi)
	mov	(%rdi), %eax
	ret
END(locked)

FUNCTION(empty)
	ret
END(empty)

/* The rest are never called. */
FUNCTION(evex_first)
	vpcmpeqb (%rdi), %zmm16, %k0
	kmovq	%k0, %rax
	not	%rax
	ret
END(evex_first)

FUNCTION(vex_changes_arg)
	vmovd	%xmm0, %edi
	mov	%edi, %eax
	ret
END(vex_changes_arg)

/* Its constant holds the byte of a return instruction, and does not decode. */
FUNCTION(holds_data)
	call	empty
	ret
	.byte	0xc3, 0x06, 0x06
END(holds_data)

	.section .text.unlikely, "ax", @progbits
FUNCTION(with_cold.cold)
	mov	$1, %eax
	ret
END(with_cold.cold)

	.section .rodata
	.balign	4
.Lcases: .long	.Lcase0 - .Lcases, .Lcase1 - .Lcases, .Lcase2 - .Lcases

	.section .note.GNU-stack, "", @progbits
