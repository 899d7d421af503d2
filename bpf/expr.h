/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The interpreter of a script's routines. Its functions are global so that the verifier checks each
 * once; for the same reason they must test their pointers.
 */
#pragma once

#include "state.h"

int hit_step(struct hit *hit);
int hit_load_arg(struct hit *hit, __u32 index);
int hit_run(struct hit *hit, __u32 routine);

static __always_inline const volatile struct hook *hook_at(__u32 index)
{
	return &rules.hooks[index % MAX_HOOKS];
}

/* Gives 0 on a fault. */
static __always_inline __u64 load(__u64 vaddr, __u64 size)
{
	__u64 value = 0;

	size = ((size - 1) & 7) + 1;
	if ((__s64)vaddr < 0)
		bpf_probe_read_kernel(&value, size, (void *)vaddr);
	else
		bpf_probe_read_user(&value, size, (void *)vaddr);
	return value;
}

static __always_inline __u64 hit_register(const struct hit *hit, __u8 reg)
{
	return hit->regs ? load(hit->regs + reg * 8, 8) : 0;
}

static __always_inline __u64 extend(__u64 value, __u32 size, bool is_signed)
{
	__u32 spare_bits = (64 - size * 8) & 63;

	value <<= spare_bits;
	return is_signed ? (__u64)((__s64)value >> spare_bits) : value >> spare_bits;
}

static __always_inline __u64 hit_value(const struct hit *hit, const volatile struct arg *arg)
{
	__u64 value = arg->value;

	if (arg->kind != ARG_CONST)
		value += hit_register(hit, arg->reg);
	if (arg->kind == ARG_MEMORY)
		value = load(value, arg->size);
	return extend(value, arg->size, arg->is_signed);
}

/* Puts argument @index in hit->top. */
__noinline int hit_load_arg(struct hit *hit, __u32 index)
{
	__u64 at = index;

	barrier_var(at);
	if (!hit || at >= MAX_ARGS)
		return 0;
	if (hit->saved_args) {
		hit->top = load(hit->saved_args + at * 8, 8);
		return 0;
	}

	hit->top = hit_value(hit, &hook_at(hit->hook)->args[at]);
	return 0;
}

/* Reads no further than the literal's end, as the string may end where its page does. */
static __always_inline bool string_is(__u64 vaddr, __u32 index)
{
	const volatile __u64 *words = (const volatile __u64 *)rules.strings[index % MAX_STRINGS];

	for (int i = 0; i < MAX_STRING / 8; i++) {
		__u64 word = words[i], size = 1;

		/* Counts the bytes before the NUL without a branch, which would multiply paths. */
		size += (((word | ((word & 0x7f7f7f7f7f7f7f) + 0x7f7f7f7f7f7f7f)) >> 7 &
			  0x01010101010101) *
			 0x0101010101010101) >>
			56;
		if (load(vaddr + i * 8, size) != word)
			return false;
		if (!(word >> 56))
			break;
	}
	return true;
}

static __always_inline __u64 comm_vaddr(const struct hit *hit)
{
	struct thread *thread = hit->saved_args ? thread_find(hit->tid) : NULL;
	struct task_struct *task = (void *)bpf_get_current_task();

	/* A window may be closed from another task. */
	return thread ? (__u64)thread->mark.comm : (__u64)task->comm;
}

static __always_inline __u64 divide(__u64 left, __u64 right, bool is_signed, bool remainder)
{
	bool left_negative = is_signed && (__s64)left < 0;
	bool right_negative = is_signed && (__s64)right < 0;

	if (!right)
		return 0;
	left = left_negative ? -left : left;
	right = right_negative ? -right : right;
	if (remainder)
		return left_negative ? -(left % right) : left % right;
	return left_negative != right_negative ? -(left / right) : left / right;
}

static __always_inline __u64 binary(__u8 code, bool is_signed, __u64 left, __u64 right)
{
	/* Flipping the sign bits makes an unsigned comparison signed. */
	__u64 flip = (__u64)is_signed << 63;

	switch (code) {
	case OP_EQ:
		return left == right;
	case OP_NE:
		return left != right;
	case OP_LT:
		return (left ^ flip) < (right ^ flip);
	case OP_LE:
		return (left ^ flip) <= (right ^ flip);
	case OP_GT:
		return (left ^ flip) > (right ^ flip);
	case OP_GE:
		return (left ^ flip) >= (right ^ flip);
	case OP_ADD:
		return left + right;
	case OP_SUB:
		return left - right;
	case OP_MUL:
		return left * right;
	case OP_DIV:
	case OP_MOD:
		return divide(left, right, is_signed, code == OP_MOD);
	case OP_AND:
		return left & right;
	case OP_OR:
		return left | right;
	case OP_XOR:
		return left ^ right;
	case OP_SHL:
		return left << (right & 63);
	default:
		return is_signed ? (__u64)((__s64)left >> (right & 63)) : left >> (right & 63);
	}
}

static __always_inline __u64 pushed(struct hit *hit, const volatile struct op *op)
{
	struct thread *thread;

	switch (op->code) {
	case OP_ARG:
		hit_load_arg(hit, op->index);
		return hit->top;
	case OP_REGISTER:
		return op->index == PT_SP ? hit->sp : hit_register(hit, op->index);
	case OP_FIELD:
		return load(hit->record + op->index, op->size);
	case OP_RETVAL:
		return hit->ax;
	case OP_HAS_RETVAL:
		return hit->has_retval;
	case OP_DURATION:
		return hit->duration_ns;
	case OP_PID:
		return hit->pid;
	case OP_TID:
		return hit->tid;
	case OP_CPU:
		return bpf_get_smp_processor_id();
	case OP_GLOBAL:
		return globals[op->index % MAX_GLOBALS];
	case OP_LOCAL:
		thread = thread_find(hit->tid);
		return thread && thread->locals_round == shared.locals_round ?
			       thread->locals[op->index % MAX_LOCALS] :
			       0;
	case OP_COMM_IS:
		return string_is(comm_vaddr(hit), op->index);
	case OP_RECORD:
		return hit->record;
	default:
		return op->imm;
	}
}

static __always_inline __u64 unary(const struct hit *hit, const volatile struct op *op, __u64 value)
{
	struct thread *thread;

	switch (op->code) {
	case OP_LOAD:
		return load(value, op->size);
	case OP_STR_IS:
		return string_is(value, op->index);
	case OP_NEG:
		return -value;
	case OP_NOT:
		return !value;
	case OP_INVERT:
		return ~value;
	case OP_SET_GLOBAL:
		globals[op->index % MAX_GLOBALS] = value;
		return value;
	case OP_ADD_GLOBAL:
		__sync_fetch_and_add(&globals[op->index % MAX_GLOBALS], value);
		return value;
	case OP_SET_LOCAL:
		thread = thread_get(hit->pid, hit->tid);
		if (!thread)
			return value;
		if (thread->locals_round != shared.locals_round)
			__builtin_memset(thread->locals, 0, sizeof(thread->locals));
		thread->locals_round = shared.locals_round;
		thread->locals[op->index % MAX_LOCALS] = value;
		return value;
	default:
		return value;
	}
}

/* Runs one op. Returns 0 once the routine has ended. */
__noinline int hit_step(struct hit *hit)
{
	if (!hit)
		return 0;

	const volatile struct op *op = &rules.ops[hit->pc++ % MAX_OPS];
	__u64 value = hit->top;
	__u8 code = op->code;

	if (code >= OP_ADD) {
		__u64 right = op->imm;

		if (!op->immediate) {
			right = value;
			value = hit->stack[--hit->depth % MAX_STACK];
		}
		value = binary(code, op->is_signed, value, right);
	} else if (code < OP_LOAD) {
		hit->stack[hit->depth++ % MAX_STACK] = value;
		value = pushed(hit, op);
	} else if (code < OP_POP) {
		value = unary(hit, op, value);
	} else {
		if (code == OP_JUMP || (code == OP_JUMP_IF_ZERO && !value))
			hit->pc = op->index;
		if (code != OP_JUMP)
			value = hit->stack[--hit->depth % MAX_STACK];
	}
	hit->top = extend(value, op->size, op->is_signed);
	return rules.ops[hit->pc % MAX_OPS].code != OP_END;
}

/* Leaves the routine's value in hit->top, and returns whether it is true. Routine 0 always is. */
__noinline int hit_run(struct hit *hit, __u32 routine)
{
	if (!hit || !routine)
		return 1;
	hit->pc = routine;
	for (__u32 i = 0; i < rules.ops_len && hit_step(hit); i++)
		;
	return hit->top != 0;
}

/* Runs a predicate or `keep`, and returns whether it is true under some reading of its values. */
static __always_inline bool hit_matches(struct hit *hit, __u32 routine)
{
	hit->top = MATCH_CERTAIN;

	bool matches = hit_run(hit, routine);

	hit->is_ambiguous = hit->top == MATCH_AMBIGUOUS;
	return matches;
}
