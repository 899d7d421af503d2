// SPDX-License-Identifier: GPL-2.0-only
/* Makes the routines of hooks, and the rules of windows. */
#include "script/emitter.h"

/* How many requests of one window a thread can be in calls of at once. */
#define CALL_DEPTH_MAX 3

u32 routine_begin(struct emitter *emitter, struct text_range span)
{
	struct rules *rules = emitter->codegen->rules;

	emitter->span = span;
	rules->ops_len = MAX(rules->ops_len, 1);
	return rules->ops_len;
}

static bool routines_equal(const struct op *ops, u32 a, u32 b)
{
	for (u32 i = 0;; i++) {
		struct op op = ops[b + i];

		if (op.code == OP_JUMP || op.code == OP_JUMP_IF_ZERO)
			op.index += a - b;
		if (memcmp(&op, &ops[a + i], sizeof(op)) != 0)
			return false;
		if (op.code == OP_END)
			return true;
	}
}

/* Functions whose types differ often still read the same bytes, and then share a routine. */
int routine_end(struct emitter *emitter, u32 start, u32 *routine)
{
	struct codegen *codegen = emitter->codegen;

	emit(emitter, 0, (struct op){ .code = OP_END });
	emitter->depth = 0;
	if (emitter->err)
		return emitter->err;
	vec_for_each(known, &codegen->routines) {
		if (routines_equal(codegen->rules->ops, *known, start)) {
			memset(&codegen->rules->ops[start], 0,
			       (codegen->rules->ops_len - start) * sizeof(struct op));
			codegen->rules->ops_len = start;
			*routine = *known;
			return 0;
		}
	}
	*routine = start;
	return emitter->err = vec_push(&codegen->routines, start);
}

void codegen_fini(struct codegen *codegen)
{
	allocations_fini(&codegen->nodes);
	vec_fini(&codegen->routines);
}

/* A variable or a computed note holds one number, so each value must have a single reading. */
void choose_readings(struct emitter *emitter, const struct expr *expr, enum usage usage)
{
	u32 doubts = values_in_doubt(emitter, expr, usage);

	if (doubts)
		warn_of_guess(emitter, expr, doubts);
	emitter->fixed = doubts;
	for (u32 i = 0; i < SIGNATURE_VALUES; i++) {
		u16 readings = value_readings(emitter, i);
		enum reading first = __builtin_ctz(readings);

		emitter->chosen[i] =
			readings == readings_of_size(reading_size(first)) && first != READ_S32 ?
				first :
				READ_LIKELIEST;
	}
}

static void emit_statements(struct emitter *emitter, const struct expr *statements)
{
	for (; statements; statements = statements->next) {
		const struct expr *statement = emitter_bind(emitter, statements, false);

		emitter->span = statement->span;
		warn_of_unsigned(emitter, statement);
		choose_readings(emitter, statement, AS_NUMBER);
		emit_expr(emitter, statement, AS_NUMBER);
		emit(emitter, -1, (struct op){ .code = OP_POP });
		emitter->fixed = 0;
	}
}

static void emit_action(struct emitter *emitter, const struct expr *predicate,
			const struct expr *statements)
{
	u32 unmatched = 0;

	if (predicate) {
		emit_possible(emitter, predicate);
		unmatched = emit_jump(emitter, OP_JUMP_IF_ZERO);
	}
	emit_statements(emitter, statements);
	if (predicate)
		emit_landing(emitter, unmatched);
	emit_constant(emitter, 0);
}

/* The flag of codegen_part() is kept in the first @variable that the script does not use. */
static struct op part_mark_op(const struct codegen *codegen, enum op_code code)
{
	return (struct op){ .code = code, .index = codegen->script->locals.len };
}

/* Returns the jump that a flagged call takes to the end, with 0. */
static u32 emit_part_guard(struct emitter *emitter)
{
	emit(emitter, 1, part_mark_op(emitter->codegen, OP_LOCAL));

	u32 is_new = emit_jump(emitter, OP_JUMP_IF_ZERO);

	emit_constant(emitter, 0);

	u32 done = emit_jump(emitter, OP_JUMP);

	emit_landing(emitter, is_new);
	return done;
}

int codegen_hook(struct codegen *codegen, const struct expr *predicate,
		 const struct expr *statements, const struct probe_values *values, u32 *routine)
{
	struct emitter emitter = { codegen, values };

	if (!predicate && !statements && !values->is_part) {
		*routine = 0;
		return 0;
	}

	const struct expr *first = predicate ?: statements;
	u32 start = routine_begin(&emitter, first ? first->span : (struct text_range){ 0 });
	u32 is_marked = values->is_part ? emit_part_guard(&emitter) : 0;

	predicate = emitter_bind(&emitter, predicate, false);
	warn_of_unsigned(&emitter, predicate);
	if (statements)
		emit_action(&emitter, predicate, statements);
	else if (predicate)
		emit_verdict(&emitter, predicate);
	else
		emit_constant(&emitter, MATCH_CERTAIN);
	if (values->is_part)
		emit_landing(&emitter, is_marked);
	return routine_end(&emitter, start, routine);
}

/* All probes must give a request the same key, so types that were only inferred are ignored. */
int codegen_key(struct codegen *codegen, const struct expr *key, const struct probe_values *values,
		u32 *routine)
{
	struct emitter emitter = { codegen, values };
	u32 start = routine_begin(&emitter, key->span);

	key = emitter_bind(&emitter, key, false);
	choose_readings(&emitter, key, AS_BITS);
	emit_expr(&emitter, key, AS_BITS);
	return routine_end(&emitter, start, routine);
}

/* The flag is 2 on the way from the head, 1 once the part has begun, and 0 at its next call. */
int codegen_part(struct codegen *codegen, struct text_range span, u32 *leaving, u32 *arriving)
{
	struct emitter emitter = { codegen };

	if (codegen->script->locals.len == MAX_LOCALS)
		return script_fail(
			codegen->script, span,
			"the compiler split this function, and following it takes one of "
			"the %d @variables: use one fewer",
			MAX_LOCALS);
	if (!codegen->arriving) {
		u32 start = routine_begin(&emitter, span);

		emit_constant(&emitter, 2);
		emit(&emitter, 0, part_mark_op(codegen, OP_SET_LOCAL));
		routine_end(&emitter, start, &codegen->leaving);

		start = routine_begin(&emitter, span);
		emit(&emitter, 1, part_mark_op(codegen, OP_LOCAL));
		emit(&emitter, 0, (struct op){ .code = OP_SHR, .immediate = 1, .imm = 1 });
		emit(&emitter, 0, part_mark_op(codegen, OP_SET_LOCAL));
		routine_end(&emitter, start, &codegen->arriving);
	}
	*leaving = codegen->leaving;
	*arriving = codegen->arriving;
	return emitter.err;
}

static u64 timeout_of(const struct script_window *window)
{
	enum clause limit = window_limit(window);

	if (limit != CLAUSES)
		return window->numbers[limit];
	if (!window_has(window, CLAUSE_AT))
		return DEFAULT_TIMEOUT_NS;
	/* The trace of a look-back runs anyway, so waiting for the end of a call costs nothing. */
	return window->closes_on_return ? INT64_MAX : 0;
}

void codegen_window(struct codegen *codegen)
{
	u32 index = codegen->rules->windows_len++;
	const struct script_window *window = &codegen->script->windows[index];
	struct window_rule *rule = &codegen->rules->windows[index];
	bool has_close = window->closes_on_return || window_has(window, CLAUSE_CLOSE);

	*rule = (struct window_rule){
		.timeout_ns = timeout_of(window),
		.before_ns = window->numbers[CLAUSE_BEFORE],
		.count = window->numbers[CLAUSE_COUNT],
		.skip = window->numbers[CLAUSE_SKIP],
		.every = window->numbers[CLAUSE_EVERY],
		.slowest = window->numbers[CLAUSE_SLOWEST],
		.typical = window->numbers[CLAUSE_TYPICAL],
		.percentile = window->numbers[CLAUSE_ABOVE],
		.closes_on_return = window->closes_on_return && !window->open.key,
		.is_request = window->open.key != NULL,
		.ends_with_call = window->closes_on_return && window->open.key,
		.has_close = has_close,
		.awaits_end = has_close && (window_is_ranked(window) ||
					    window_find_use(window, USES_DURATION | USES_RETVAL)),
		.has_keep = window->keep != NULL,
		.notes_len = window->notes_len,
	};
}

void codegen_calls(struct codegen *codegen)
{
	struct rules *rules = codegen->rules;
	u32 len = rules->windows_len, requests = 0;

	for (u32 i = 0; i < len; i++)
		requests += rules->windows[i].is_request;
	rules->has_requests = requests > 0;
	for (u32 i = 0; requests && i < len; i++) {
		struct window_rule *request = &rules->windows[i];

		for (u32 depth = 0; request->is_request &&
				    depth < MIN((MAX_WINDOWS - len) / requests, CALL_DEPTH_MAX);
		     depth++) {
			request->calls |= 1 << rules->windows_len;
			rules->windows[rules->windows_len++] = (struct window_rule){
				.timeout_ns = request->timeout_ns,
				.closes_on_return = true,
				.has_close = true,
				.awaits_end = request->awaits_end,
				.leaves_indirectly = request->leaves_indirectly,
				.is_call = true,
				.request = i,
			};
		}
		request->leaves_indirectly &= !request->is_request;
	}
}
