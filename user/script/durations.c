// SPDX-License-Identifier: GPL-2.0-only
/* Finds a `keep` that no duration of its window can satisfy. */
#include "script/parser.h"

/* Durations from `least` to `most`; none if those cross. */
struct range {
	s64 least, most;
	const struct expr *bound; /* the comparison that set `least` */
};

static const struct range any_duration = { 0, INT64_MAX }, no_duration = { INT64_MAX, -1 };

static bool is_empty(struct range range)
{
	return range.least > range.most;
}

static struct range range_both(struct range a, struct range b)
{
	struct range later = a.least < b.least ? b : a;

	later.most = MIN(a.most, b.most);
	return later;
}

static struct range range_either(struct range a, struct range b)
{
	struct range earlier = a.least < b.least ? a : b;

	earlier.most = MAX(a.most, b.most);
	return is_empty(a) ? b : is_empty(b) ? a : earlier;
}

static struct range range_of_comparison(const struct expr *expr, bool truth)
{
	s64 time = expr->right->value;

	if (time < 0 || time == INT64_MAX)
		return any_duration;
	if (expr->op == OP_EQ || expr->op == OP_NE)
		return truth == (expr->op == OP_EQ) ? (struct range){ time, time, expr } :
						      any_duration;

	/* The first duration on the upper side of the comparison. */
	s64 upper = time + (expr->op == OP_GT || expr->op == OP_LE);

	if (truth == (expr->op == OP_GT || expr->op == OP_GE))
		return (struct range){ upper, INT64_MAX, expr };
	return (struct range){ 0, upper - 1 };
}

/* Holds every duration at which @expr can have @truth. */
static struct range range_of(const struct expr *expr, bool truth)
{
	if (expr->kind == EXPR_NUMBER)
		return !!expr->value == truth ? any_duration : no_duration;
	if (expr->kind == EXPR_UNARY && expr->op == OP_NOT)
		return range_of(expr->left, !truth);
	if (expr_is_and(expr) || expr_is_or(expr))
		return (expr_is_and(expr) == truth ? range_both : range_either)(
			range_of(expr->condition, truth), range_of(expr_second(expr), truth));
	if (expr->kind == EXPR_BINARY && op_compares(expr->op) && expr->left->kind == EXPR_VALUE &&
	    expr->left->op == OP_DURATION && expr->right->kind == EXPR_NUMBER)
		return range_of_comparison(expr, truth);
	return any_duration;
}

int check_durations(const struct script *script, const struct script_window *window)
{
	if (!expr_find_use(window->keep, USES_DURATION))
		return 0;

	struct range kept = range_of(window->keep, true);
	enum clause clause = window_limit(window);

	if (is_empty(kept))
		return script_fail(script, window->keep->span,
				   "no duration satisfies this, so no window would be kept");
	if (clause == CLAUSES || (u64)kept.least <= window->numbers[clause])
		return 0;
	if ((u64)kept.bound->right->value > window->numbers[clause])
		return script_fail(script, kept.bound->span,
				   "no window would be kept: '%s' ends it sooner than this; %s",
				   clause_names[clause],
				   clause == CLAUSE_FOR ? "raise that time" :
							  "raise the timeout, or leave it out");
	script_report(script, kept.bound->span,
		      "warning: '%s' ends the window at this very time, so none lasts longer",
		      clause_names[clause]);
	return 0;
}
