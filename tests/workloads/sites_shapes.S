/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of sites.c, in assembly so that no compiler changes where their probes can go. */

#define FUNCTION(name) .globl name; .type name, @function; .p2align 4; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

	.text
/* Each returns whether its jump is taken after comparing the arguments. */
#define CONDITION(name, jump) \
	FUNCTION(name); endbr64; cmp %rsi, %rdi; jump 1f; xor %eax, %eax; ret; 1: mov $1, %eax; ret; END(name)
CONDITION(s_jo, jo); CONDITION(s_jno, jno); CONDITION(s_jb, jb); CONDITION(s_jae, jae)
CONDITION(s_je, je); CONDITION(s_jne, jne); CONDITION(s_jbe, jbe); CONDITION(s_ja, ja)
CONDITION(s_js, js); CONDITION(s_jns, jns); CONDITION(s_jp, jp); CONDITION(s_jnp, jnp)
CONDITION(s_jl, jl); CONDITION(s_jge, jge); CONDITION(s_jle, jle); CONDITION(s_jg, jg)

FUNCTION(helper)
	lea	(%rdi, %rdi), %rax
	ret
END(helper)

/* One way ends with a call, and the others with a branch. The result is in another register. */
FUNCTION(s_joins)
	endbr64
	push	%rbx
	.cfi_adjust_cfa_offset 8
	mov	%rsi, %rbx
	test	%rdi, %rdi
	jz	1f
	js	2f
	call	helper
	mov	%rax, %rbx
1:	movzwl	%bx, %eax
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_adjust_cfa_offset 8
2:	not	%rbx
	jmp	1b
END(s_joins)

/* Its first branch is a call, and its result comes from the stack. */
FUNCTION(s_spills)
	sub	$24, %rsp
	.cfi_adjust_cfa_offset 24
	mov	%rsi, 8(%rsp)
	call	helper
	add	%rax, 8(%rsp)
	jmp	1f
1:	mov	8(%rsp), %rax
	add	$24, %rsp
	.cfi_adjust_cfa_offset -24
	ret
END(s_spills)

FUNCTION(s_leaves)
	push	%rbp
	.cfi_adjust_cfa_offset 8
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	and	$-64, %rsp
	mov	%rdi, %rax
	nop
	lea	-5(%rax), %rax
	leave
	.cfi_def_cfa %rsp, 8
	ret
END(s_leaves)

/* The result is not known at the last branch. */
FUNCTION(s_computes)
	test	%rdi, %rdi
	jz	1f
	neg	%rsi
1:	lea	(%rdi, %rsi, 4), %rax
	ret
END(s_computes)

/* Its loop's head is among the first instructions, and its last branch is in the loop. */
FUNCTION(s_loops)
	mov	$3, %eax
1:	dec	%eax
	jnz	1b
	ret
END(s_loops)

/* A table leads into the middle of the way from a branch to the return. */
FUNCTION(s_switches)
	cmp	$1, %rdi
	ja	1f
	lea	.Lcases(%rip), %rdx
	movslq	(%rdx, %rdi, 4), %rax
	add	%rdx, %rax
	jmp	*%rax
1:	mov	$7, %esi
.Lcase0: mov	%rsi, %rax
	ret
.Lcase1: test	%rsi, %rsi
	jnz	2f
2:	mov	$-11, %rax
	ret
END(s_switches)

FUNCTION(s_recurses)
	endbr64
	mov	%edi, %eax
	and	$3, %eax
	jz	1f
	sub	$8, %rsp
	.cfi_adjust_cfa_offset 8
	lea	-1(%rax), %edi
	call	s_recurses
	add	$8, %rsp
	.cfi_adjust_cfa_offset -8
	inc	%eax
	jmp	1f
1:	ret
END(s_recurses)

FUNCTION(s_clobbers)
	xor	%esi, %esi
	jmp	helper
END(s_clobbers)

/* Either access could fault, and that would be part of the call. */
FUNCTION(s_touches)
	mov	(%rdx), %rax
	test	%rax, %rax
	jz	1f
1:	mov	%rdi, (%rdx)
	ret
END(s_touches)

FUNCTION(s_shared)
	mov	%rdi, %rax
.Lshared: test	%rax, %rax
	jz	1f
1:	ret
END(s_shared)

/* This is no call of s_shared(). */
FUNCTION(s_sharer)
	mov	%rsi, %rax
	jmp	.Lshared
END(s_sharer)

FUNCTION(s_empty)
	ret
END(s_empty)

/* It has no branch, and only caller() has its address. */
FUNCTION(closed)
	endbr64
	lea	1(%rdi, %rsi, 2), %rax
	ret
END(closed)

FUNCTION(caller)
	push	%rbx
	.cfi_adjust_cfa_offset 8
	call	closed
	mov	%rax, %rbx
	xor	%eax, %eax
	test	%rbx, %rbx
	jz	1f
	mov	%rbx, %rax
1:	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
END(caller)

	.macro	list name, function
	.pushsection .rodata.str
.Lname\@: .asciz "\name"
	.popsection
	.quad	.Lname\@, \function
	.endm

	.data
	.globl	shapes
shapes:
	.irp	shape, jo, jno, jb, jae, je, jne, jbe, ja, js, jns, jp, jnp, jl, jge, jle, jg
	list	s_\shape, s_\shape
	.endr
	.irp	shape, joins, spills, leaves, computes, loops, switches, recurses, clobbers, touches
	list	s_\shape, s_\shape
	.endr
	.irp	shape, shared, sharer, empty
	list	s_\shape, s_\shape
	.endr
	list	closed, caller
	.quad	0, 0

	.section .rodata
	.p2align 2
.Lcases: .long	.Lcase0 - .Lcases, .Lcase1 - .Lcases

	.section .note.GNU-stack, "", @progbits
