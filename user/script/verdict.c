// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lowers predicates and `keep`. A value whose type is in doubt is tried under each of its readings.
 * A test of a retval that is not known is neither true nor false, so a negation is not computed
 * from its operand's result: it asks the operand the opposite question.
 */
#include "script/emitter.h"

/* How often a subexpression may be emitted: once for each combination of its values' readings. */
#define COPIES_MAX 8

struct question {
	bool truth; /* does the expression have this truth, */
	bool under_any; /* under any reading, or else under all? */
	u32 copies; /* that are being made of it */
};

static void emit_answer(struct emitter *emitter, const struct expr *expr, struct question question);

/* Goes between two answers, of which either or both must be 1. join_end() follows the second. */
static u32 join_begin(struct emitter *emitter, bool either)
{
	u32 is_zero = emit_jump(emitter, OP_JUMP_IF_ZERO);

	if (!either)
		return is_zero;
	emit_constant(emitter, 1);

	u32 done = emit_jump(emitter, OP_JUMP);

	emit_landing(emitter, is_zero);
	return done;
}

static void join_end(struct emitter *emitter, bool either, u32 jump)
{
	if (!either) {
		u32 done = emit_jump(emitter, OP_JUMP);

		emit_landing(emitter, jump);
		emit_constant(emitter, 0);
		jump = done;
	}
	emit_landing(emitter, jump);
}

/* The @nth of @readings, or their last. */
static enum reading nth_reading(u16 readings, u32 nth)
{
	for (; nth && readings & (readings - 1); nth--)
		readings &= readings - 1;
	return __builtin_ctz(readings);
}

static u32 combinations_of(const struct emitter *emitter, u32 values)
{
	u32 count = 1;

	for (u32 i = 0; i < SIGNATURE_VALUES; i++)
		if (values >> i & 1)
			count *= __builtin_popcount(value_readings(emitter, i));
	return count;
}

/* Asks under the readings of @values from the @nth on. They change in step with each other. */
static void emit_readings(struct emitter *emitter, const struct expr *expr,
			  struct question question, u32 values, u32 nth)
{
	struct question inner = question;
	u32 len = 0;

	for (u32 i = 0; i < SIGNATURE_VALUES; i++) {
		if (!(values >> i & 1))
			continue;
		emitter->chosen[i] = nth_reading(value_readings(emitter, i), nth);
		len = MAX(len, combinations_of(emitter, 1U << i));
	}
	inner.copies *= len;
	emitter->fixed |= values;
	emit_answer(emitter, expr, inner);
	emitter->fixed &= ~values;
	if (nth + 1 == len)
		return;

	u32 jump = join_begin(emitter, question.under_any);

	emit_readings(emitter, expr, question, values, nth + 1);
	join_end(emitter, question.under_any, jump);
}

/* For an expression that is no &&, || or ?: of others. */
static void emit_test(struct emitter *emitter, const struct expr *expr, struct question question)
{
	u32 doubts = values_in_doubt(emitter, expr, AS_NUMBER), has_none = 0;
	bool needs_retval = emitter->may_lack_retval && expr->uses & USES_RETVAL;

	if (doubts && combinations_of(emitter, doubts) <= COPIES_MAX)
		doubts &= -doubts;
	if (doubts)
		return emit_readings(emitter, expr, question, doubts, 0);
	if (needs_retval) {
		emit(emitter, 1, (struct op){ .code = OP_HAS_RETVAL });
		has_none = join_begin(emitter, false);
	}
	emit_expr(emitter, expr, AS_NUMBER);
	if (!question.truth)
		emit(emitter, 0, (struct op){ .code = OP_NOT });
	if (needs_retval)
		join_end(emitter, false, has_none);
}

static void emit_pair(struct emitter *emitter, const struct expr *expr, struct question question)
{
	bool either = expr_is_or(expr) == question.truth;

	emit_answer(emitter, expr->condition, question);

	u32 jump = join_begin(emitter, either);

	emit_answer(emitter, expr_second(expr), question);
	join_end(emitter, either, jump);
}

/* Where the condition may go both ways, or neither, a plain jump would not do. */
static void emit_branches(struct emitter *emitter, const struct expr *expr,
			  struct question question)
{
	u32 taken = 0;

	for (int truth = 1; truth >= 0; truth--) {
		emit_answer(emitter, expr->condition,
			    (struct question){ truth, question.under_any, question.copies });

		u32 jump = join_begin(emitter, false);

		emit_answer(emitter, truth ? expr->left : expr->right, question);
		join_end(emitter, false, jump);
		if (truth)
			taken = join_begin(emitter, true);
	}
	join_end(emitter, true, taken);
}

static void emit_answer(struct emitter *emitter, const struct expr *expr, struct question question)
{
	if (emitter->err)
		return;
	if (expr->kind == EXPR_UNARY && expr->op == OP_NOT) {
		question.truth = !question.truth;
		return emit_answer(emitter, expr->left, question);
	}
	if (expr->kind != EXPR_CHOICE)
		return emit_test(emitter, expr, question);

	u32 first = values_in_doubt(emitter, expr->condition, AS_NUMBER);
	u32 rest = values_in_doubt(emitter, expr->left, AS_NUMBER) |
		   values_in_doubt(emitter, expr->right, AS_NUMBER);
	bool is_pair = expr_is_and(expr) || expr_is_or(expr);
	u32 shared = is_pair ? first & rest : first;

	if (!first && !rest && !(emitter->may_lack_retval && expr->uses & USES_RETVAL))
		return emit_test(emitter, expr, question);

	/*
	 * `arg0 > 5 && arg0 < 0` must not pass by reading arg0 in two ways at once. Past COPIES_MAX
	 * it may, which keeps an extra window, shown as ambiguous.
	 */
	if (is_pair && (expr_is_or(expr) == question.truth) == question.under_any)
		shared = 0;
	shared &= -shared;
	if (shared && question.copies * combinations_of(emitter, shared) <= COPIES_MAX)
		emit_readings(emitter, expr, question, shared, 0);
	else if (is_pair)
		emit_pair(emitter, expr, question);
	else
		emit_branches(emitter, expr, question);
}

void emit_possible(struct emitter *emitter, const struct expr *expr)
{
	emit_answer(emitter, expr,
		    (struct question){ .truth = true, .under_any = true, .copies = 1 });
}

_Static_assert(MATCH_CERTAIN == true, "a verdict with no doubts is its boolean");

void emit_verdict(struct emitter *emitter, const struct expr *expr)
{
	emit_possible(emitter, expr);
	if (!values_in_doubt(emitter, expr, AS_NUMBER))
		return;

	u32 is_impossible = join_begin(emitter, false);

	emit_answer(emitter, expr, (struct question){ .truth = true, .copies = 1 });

	u32 is_certain = join_begin(emitter, true);

	emit_constant(emitter, MATCH_AMBIGUOUS);
	join_end(emitter, true, is_certain);
	join_end(emitter, false, is_impossible);
}
