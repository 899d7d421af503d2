/* SPDX-License-Identifier: GPL-2.0-only */
/* The syntax tree of a script. The script owns every node and string in it. */
#pragma once

#include "base/vec.h"
#include "types/prototype.h"

/* Bytes of the script's text. */
struct text_range {
	u32 start, len;
};

/* An integer, or with `indirections` a pointer to one. */
struct type {
	u8 size, indirections;
	bool is_signed;
};

enum expr_kind {
	EXPR_NUMBER, /* `value` */
	EXPR_STRING, /* `text` */
	EXPR_REGISTER, /* argN or retval, of unknown C type: `op`, with `value` as N */
	EXPR_VALUE, /* another value that `op` pushes */
	EXPR_FIELD, /* args.`text` */
	EXPR_COMM,
	EXPR_STR, /* at `left`, of `right` bytes at most; of just so many if `value` is 1 */
	EXPR_LOAD,
	EXPR_CAST, /* to `type`, or to the program's type `text` with `type.indirections` */
	EXPR_UNARY,
	EXPR_BINARY,
	EXPR_MATCH, /* whether the string `left` equals the literal `right` */
	EXPR_CHOICE, /* condition ? left : right, which && and || become too */
	EXPR_STORE, /* `op` applied to variable `value` and `left` */
	/* These need types, and are gone once an expression is bound. */
	EXPR_NAME, /* `text`: an enumerator, or in a query a note */
	EXPR_MEMBER, /* `text` of `left` */
	EXPR_INDEX,
	EXPR_ADDRESS,
};

/* What an expression needs from the place where it runs. Bit N stands for argN. */
#define USES_ARGS ((1U << MAX_ARGS) - 1)
#define USES_FIELD (1U << MAX_ARGS)
#define USES_RETVAL (2U << MAX_ARGS)
#define USES_DURATION (4U << MAX_ARGS)
#define USES_MEMORY (8U << MAX_ARGS)
#define USES_TYPES (16U << MAX_ARGS) /* its nodes are as they were written, until it is bound */
#define USES_OPENING (32U << MAX_ARGS) /* a register or a word of the stack that is not saved */

struct expr {
	enum expr_kind kind;
	enum op_code op;
	struct text_range span;
	struct type type;
	bool is_boolean; /* it gives 0 or 1 */
	bool is_time; /* it counts nanoseconds */
	u32 uses, height, weight;
	s64 value;
	const char *text;
	struct text_range text_span;
	enum type_keyword keyword; /* of a cast */
	const struct datatype *shown; /* the type that a bound note is printed as, or NULL */
	struct expr *condition, *left, *right;
	struct expr *next; /* statement */
};

enum probe_kind {
	PROBE_FUNCTION, /* a bare name: in the target, else in the kernel */
	PROBE_UPROBE,
	PROBE_USDT,
	PROBE_KPROBE,
	PROBE_KRETPROBE,
	PROBE_TRACEPOINT,
	PROBE_SIGNAL,
	PROBE_MANUAL,
};

struct probe {
	enum probe_kind kind;
	struct text_range span;
	const char *file; /* NULL: the target's files */
	const char *group; /* of a tracepoint, or the provider of a USDT probe */
	const char *name;
	int signal;
	struct probe *next;
};

/* PROBE, PROBE... /PREDICATE/ key EXPR */
struct event {
	struct probe *probes;
	struct expr *predicate, *key;
	struct event *next; /* `join` */
};

struct action {
	struct event event;
	struct expr *statements;
	struct action *next;
};

enum clause {
	CLAUSE_OPEN,
	CLAUSE_CLOSE,
	CLAUSE_JOIN,
	CLAUSE_AT,
	CLAUSE_KEEP,
	CLAUSE_NOTE,
	CLAUSE_WATCH,
	CLAUSE_FOR,
	CLAUSE_BEFORE,
	CLAUSE_AFTER,
	CLAUSE_TIMEOUT,
	CLAUSE_COUNT,
	CLAUSE_SKIP,
	CLAUSE_EVERY,
	CLAUSE_SLOWEST,
	CLAUSE_TYPICAL,
	CLAUSE_ABOVE,
	CLAUSES,
};

extern const char *const clause_names[CLAUSES];

#define NOTE_NAME_MAX 31
/* For `slowest` and `typical`. */
#define HELD_WINDOWS_MAX 100000

struct script_window {
	const char *name;
	struct text_range span;
	struct text_range given[CLAUSES]; /* each clause's keyword; empty if it is absent */
	u64 numbers[CLAUSES]; /* of those that take a time, a count or a percentile */
	struct event open, close; /* `at` is in `open` */
	struct event *joins;
	struct event watch; /* only its probes */
	bool closes_on_return; /* also an `at` window that uses the call's duration or retval */
	struct expr *keep;
	struct script_note {
		const char *name;
		struct text_range span; /* of the name */
		struct expr *value;
	} notes[MAX_NOTES];
	u32 notes_len;
};

struct variables {
	struct variable {
		struct text_range name; /* at its first use */
		bool is_set;
	} at[MAX_GLOBALS];
	u32 len;
};

typedef VEC(void *) allocation_vec;

struct script {
	char *name, *text; /* a NUL follows the text */
	u32 len;
	struct script_window windows[MAX_SCRIPT_WINDOWS];
	u32 windows_len;
	struct action *actions;
	struct variables globals, locals;
	struct expr *query; /* of script_parse_query() */
	allocation_vec allocations;
};

static inline bool window_has(const struct script_window *window, enum clause clause)
{
	return window->given[clause].len;
}

static inline bool window_is_ranked(const struct script_window *window)
{
	return window_has(window, CLAUSE_SLOWEST) || window_has(window, CLAUSE_TYPICAL) ||
	       window_has(window, CLAUSE_ABOVE);
}

static inline bool probe_is_function(const struct probe *probe)
{
	return probe->kind == PROBE_FUNCTION || probe->kind == PROBE_UPROBE ||
	       probe->kind == PROBE_KPROBE;
}

/* The clause that bounds the time for which @window stays open, or CLAUSES if none does. */
static inline enum clause window_limit(const struct script_window *window)
{
	enum clause limit = CLAUSES;

	for (enum clause clause = CLAUSE_FOR; clause <= CLAUSE_TIMEOUT; clause++)
		if (clause != CLAUSE_BEFORE && window_has(window, clause) &&
		    (limit == CLAUSES || window->numbers[clause] < window->numbers[limit]))
			limit = clause;
	return limit;
}

/* Arithmetic is in 64 bits, so only these make it unsigned. */
static inline bool type_is_unsigned(struct type type)
{
	return type.indirections || (type.size == 8 && !type.is_signed);
}

static inline bool op_compares(enum op_code op)
{
	return op >= OP_EQ && op <= OP_GE;
}

/* Whether the binary operation @expr works on unsigned operands. */
static inline bool expr_is_unsigned(const struct expr *expr)
{
	return type_is_unsigned(expr->left->type) ||
	       (expr->op != OP_SHL && expr->op != OP_SHR && type_is_unsigned(expr->right->type));
}

static inline bool expr_is_and(const struct expr *expr)
{
	return expr->kind == EXPR_CHOICE && expr->is_boolean && expr->right->kind == EXPR_NUMBER &&
	       !expr->right->value;
}

static inline bool expr_is_or(const struct expr *expr)
{
	return expr->kind == EXPR_CHOICE && expr->is_boolean && expr->left->kind == EXPR_NUMBER &&
	       expr->left->value && !expr_is_and(expr);
}

/* The operand after && or ||. The one before is the `condition`. */
static inline const struct expr *expr_second(const struct expr *expr)
{
	return expr_is_and(expr) ? expr->left : expr->right;
}

/* The first value in `keep` or a note of @window that needs one of @uses; else NULL. */
const struct expr *window_find_use(const struct script_window *window, u32 uses);
/* The first value in @expr, which may be NULL, that needs one of @uses; else NULL. */
const struct expr *expr_find_use(const struct expr *expr, u32 uses);

/* Prints "NAME:LINE:COLUMN: MESSAGE", then that line with carets under @span. */
PRINTF(3, 4)
void script_report(const struct script *script, struct text_range span, const char *format, ...);
#define script_fail(script, span, ...) (script_report(script, span, __VA_ARGS__), -EINVAL)

/* Parses one probe, which is a pattern for `ptsnap list`. The script, with no windows, owns it. */
int script_parse_pattern(const char *text, struct script **out, const struct probe **probe);

/* Parses a condition on the windows of a capture, in which any word names a value of theirs. */
int script_parse_query(const char *name, const char *text, struct script **out);
void allocations_fini(allocation_vec *allocations);

/* Checks what the grammar cannot: that clauses go together, and that values exist where used. */
int script_check(const struct script *script);
