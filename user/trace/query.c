// SPDX-License-Identifier: GPL-2.0-only
/* A window's values are text. Beside a number, the number that such a text starts with counts. */
#include "trace/query.h"

#include <ctype.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/glob.h"
#include "base/suggest.h"
#include "script/tree.h"

/* So many windows are looked at for the names that a user may have meant. */
#define WINDOWS_SURVEYED 1000
/* A name from a program goes into a message only if it has no others. */
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const enum value_role roles[] = { VALUE_NOTE, VALUE_PARAMETER, VALUE_RESULT };

static const char *register_text(const struct note_window *note, const char *name,
				 char text[FIELD_TEXT_SIZE])
{
	bool is_arg = strlen(name) == 4 && !strncmp(name, "arg", 3) &&
		      (u8)(name[3] - '0') < note->args_len;

	if (!is_arg && (strcmp(name, "retval") != 0 || !(note->flags & WINDOW_HAS_RETVAL)))
		return NULL;
	snprintf(text, FIELD_TEXT_SIZE, "0x%" PRIx64,
		 is_arg ? note->args[name[3] - '0'] : note->retval);
	return text;
}

const char *window_field(const struct trace *trace, const struct trace_window *window,
			 const char *name, char text[FIELD_TEXT_SIZE])
{
	const struct note_window *note = &window->note;

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		const char *found = values_find(window->values, roles[i], name);

		if (found)
			return roles[i] == VALUE_NOTE ||
					       (*found && strcmp(found, VALUE_UNKNOWN) != 0) ?
				       found :
				       NULL;
	}
	if (!strcmp(name, "name") || !strcmp(name, "comm"))
		return *name == 'n' ? window->name : note->comm;
	if (!strcmp(name, "host"))
		return *trace->host ? trace->host : NULL;
	if (strcmp(name, "pid") != 0 && strcmp(name, "tid") != 0)
		return register_text(note, name, text);
	snprintf(text, FIELD_TEXT_SIZE, "%u", *name == 'p' ? note->pid : note->tid);
	return text;
}

static void suggest_fields(const struct trace *trace, const char *name)
{
	struct suggestions near = { name };
	struct value value;

	for (size_t i = 0; i < MIN(trace->windows.len, WINDOWS_SURVEYED) * ARRAY_SIZE(roles); i++)
		for (struct values rest = trace->windows.at[i / ARRAY_SIZE(roles)].values;
		     values_next(&rest, roles[i % ARRAY_SIZE(roles)], &value);)
			if (isalpha((u8)*value.name) &&
			    !value.name[strspn(value.name, WORD_CHARACTERS)])
				suggestions_add(&near, value.name);
	if (!suggestions_report(&near))
		diag_hint(
			"use a note or a parameter that `ptsnap show` prints, or name, comm, pid, tid or host; text goes in double quotes");
}

int trace_check_field(const struct trace *trace, const char *option, const char *name)
{
	char text[FIELD_TEXT_SIZE];

	vec_for_each(window, &trace->windows)
		if (window_field(trace, window, name, text))
			return 0;
	if (!trace->windows.len)
		return 0;
	diag("%s: no window has a value called '%s'", option, name);
	suggest_fields(trace, name);
	return -EINVAL;
}

static int check_names(const struct expr *expr, const struct trace *trace)
{
	if (!expr)
		return 0;
	if (expr->kind == EXPR_NAME)
		return trace_check_field(trace, "--where", expr->text);
	return check_names(expr->condition, trace)    ?:
		       check_names(expr->left, trace) ?:
							check_names(expr->right, trace);
}

int query_check(const struct script *query, const struct trace *trace)
{
	return check_names(query->query, trace);
}

struct subject {
	const struct trace *trace;
	const struct trace_window *window;
};

/* A long double holds any integer of 64 bits. */
struct answer {
	bool is_number;
	long double number;
	const char *text; /* or NULL */
};

static struct answer number_answer(long double number)
{
	return (struct answer){ true, number };
}

/* "-22 (EINVAL)" is -22. */
static struct answer text_answer(const char *text)
{
	struct answer answer = { .text = text };
	char *end;

	if (!text)
		return answer;
	if (!strcmp(text, "true") || !strcmp(text, "false"))
		return (struct answer){ true, *text == 't', text };
	answer.number = strtold(text, &end);
	answer.is_number = isdigit((u8)text[*text == '-']) && (!*end || *end == ' ');
	return answer;
}

static bool fits_word(long double number)
{
	return number >= INT64_MIN && number <= UINT64_MAX;
}

static u64 bits_of(long double number)
{
	return number < 0 ? (u64)(s64)number : (u64)number;
}

static struct answer compute_bits(enum op_code op, u64 left, u64 right)
{
	if (op == OP_MOD)
		return right ? number_answer(left % right) : (struct answer){ 0 };
	if (op == OP_SHL || op == OP_SHR)
		return number_answer(op == OP_SHL ? left << right % 64 : left >> right % 64);
	return number_answer(op == OP_AND ? left & right :
			     op == OP_OR  ? left | right :
					    left ^ right);
}

static struct answer compute(enum op_code op, long double left, long double right)
{
	switch (op) {
	case OP_ADD:
	case OP_SUB:
		return number_answer(op == OP_ADD ? left + right : left - right);
	case OP_MUL:
		return number_answer(left * right);
	case OP_DIV:
		return right != 0 ? number_answer(left / right) : (struct answer){ 0 };
	default:
		return fits_word(left) && fits_word(right) ?
			       compute_bits(op, bits_of(left), bits_of(right)) :
			       (struct answer){ 0 };
	}
}

static bool orders(enum op_code op, int order)
{
	return (bool[]){ [OP_EQ] = !order,
			 [OP_NE] = order,
			 [OP_LT] = order<0, [OP_LE] = order <= 0, [OP_GT] = order> 0,
			 [OP_GE] = order >= 0 }[op];
}

static struct answer ask(const struct subject *subject, const struct expr *expr,
			 char text[FIELD_TEXT_SIZE]);

static struct answer ask_binary(const struct subject *subject, const struct expr *expr)
{
	char texts[2][FIELD_TEXT_SIZE];
	struct answer left = ask(subject, expr->left, texts[0]);
	struct answer right = ask(subject, expr->right, texts[1]);
	bool are_numbers = left.is_number && right.is_number, are_texts = left.text && right.text;

	if (expr->op == OP_STR_IS)
		return number_answer(are_texts && glob_matches(right.text, left.text));
	if (!op_compares(expr->op))
		return are_numbers ? compute(expr->op, left.number, right.number) :
				     (struct answer){ 0 };
	if (are_numbers)
		return number_answer(orders(expr->op, (left.number > right.number) -
							      (left.number < right.number)));
	if (are_texts)
		return number_answer(orders(expr->op, strcmp(left.text, right.text)));
	/* Text is unequal to any number. */
	return number_answer(expr->op == OP_NE && (left.text || left.is_number) &&
			     (right.text || right.is_number));
}

static struct answer ask(const struct subject *subject, const struct expr *expr,
			 char text[FIELD_TEXT_SIZE])
{
	const struct note_window *note = &subject->window->note;
	struct answer inner;

	switch (expr->kind) {
	case EXPR_NUMBER:
		return number_answer(expr->type.is_signed ? (long double)expr->value :
							    (u64)expr->value);
	case EXPR_STRING:
		return (struct answer){ .text = expr->text };
	case EXPR_NAME:
		return text_answer(window_field(subject->trace, subject->window, expr->text, text));
	case EXPR_VALUE:
		return number_answer(note->call_ns ?: note->end_ns - note->start_ns);
	case EXPR_BINARY:
		return ask_binary(subject, expr);
	case EXPR_CHOICE:
		inner = ask(subject, expr->condition, text);
		return ask(subject, inner.number != 0 ? expr->left : expr->right, text);
	default:
		inner = ask(subject, expr->left, text);
		return (struct answer){ inner.is_number, expr->op == OP_NOT ? inner.number == 0 :
							 expr->op == OP_NEG ? -inner.number :
									      -inner.number - 1 };
	}
}

static bool query_holds(const struct script *query, const struct trace *trace,
			const struct trace_window *window)
{
	char text[FIELD_TEXT_SIZE];

	return ask(&(struct subject){ trace, window }, query->query, text).number != 0;
}

bool selection_has_window(const struct selection *selection, const struct trace *trace,
			  const struct trace_window *window)
{
	const struct note_window *note = &window->note;
	u64 shift_ns = selection->is_wall_clock ? note->unix_ns - note->start_ns : 0;

	return note->number >= selection->first_window &&
	       note->number <= (selection->last_window ?: UINT64_MAX) &&
	       note->end_ns + shift_ns >= selection->from_ns &&
	       note->start_ns + shift_ns <= (selection->to_ns ?: UINT64_MAX) &&
	       (!selection->has_tid || note->tid == selection->tid) &&
	       (!selection->where || query_holds(selection->where, trace, window));
}
