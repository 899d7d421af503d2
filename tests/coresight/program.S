/* SPDX-License-Identifier: GPL-2.0-only */
/* An AArch64 program with every kind of branch. Only its control flow matters: see thread.c. */

.macro	function name
	.globl	\name
	.type	\name, %function
\name:
.endm
.macro	end name
	.size	\name, . - \name
.endm

	.text
function serve
	mov	x19, #0
1:	bl	parse
	adr	x9, lookup
	blr	x9
	cmp	x0, #0
	b.ne	2f
	bl	reply
2:	add	x19, x19, #1
	b	1b
end serve

function parse
	stp	x29, x30, [sp, #-16]!
1:	bl	leaf
	cbnz	x0, 1b
	ldp	x29, x30, [sp], #16
	ret
end parse

function lookup
	tbz	x0, #0, 1f
	b	leaf			/* a tail call */
1:	adr	x9, 2f
	br	x9			/* a jump table's branch */
2:	isb				/* has an atom, though it is no branch */
	ret
end lookup

function reply
	mov	x8, #64
	svc	#0
	.rept	300			/* more than one block holds */
	nop
	.endr
	ret
end reply

function leaf
	add	x0, x0, #1
	ret
end leaf
