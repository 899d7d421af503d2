// SPDX-License-Identifier: GPL-2.0-only
/* Lowers expressions to code for the stack machine in bpf/rules.h. */
#include "script/codegen.h"

#include <stdio.h>

/*
 * A register that holds the int -1 reads 0xffffffff, as does a size just under 4 GiB. How the value
 * is used decides between the two: each of these is the least one that is taken for a negative int.
 */
enum reading {
	AS_BITS = 0, /* none is */
	AS_NUMBER = 0xf0000000, /* small negative ints are common, and such sizes are not */
	AS_INT = 0x80000000,
};

struct emitter {
	struct codegen *codegen;
	const field_vec *fields;
	struct span span; /* of the whole routine */
	int depth, err;
};

#define emitter_fail(emitter, span, ...) \
	((emitter)->err =                \
		 (emitter)->err ?: script_fail((emitter)->codegen->script, span, __VA_ARGS__))

static void emit_expr(struct emitter *emitter, const struct expr *expr, enum reading reading);

/* Adds @op, which makes the stack @growth deeper, and returns its index. */
static u32 emit(struct emitter *emitter, int growth, struct op op)
{
	struct rules *rules = emitter->codegen->rules;

	emitter->depth += growth;
	if (emitter->depth > MAX_STACK)
		emitter_fail(emitter, emitter->span, "this expression is nested too deeply");
	if (rules->ops_len == MAX_OPS)
		emitter_fail(emitter, emitter->span, "the script needs more than %d operations",
			     MAX_OPS);
	if (emitter->err)
		return 0;
	rules->ops[rules->ops_len] = op;
	return rules->ops_len++;
}

static void emit_immediate(struct emitter *emitter, enum op_code code, s64 value, bool is_signed)
{
	emit(emitter, 0,
	     (struct op){ .code = code, .is_signed = is_signed, .immediate = 1, .imm = value });
}

/* Makes the jump at @index go to the next op. */
static void land(struct emitter *emitter, u32 index)
{
	struct rules *rules = emitter->codegen->rules;

	if (!emitter->err)
		rules->ops[index].index = rules->ops_len;
}

static void emit_register(struct emitter *emitter, struct op whole, enum reading reading)
{
	struct op low = whole;

	low.size = 4;
	low.is_signed = true;
	emit(emitter, 1, whole);
	if (reading == AS_BITS)
		return;
	emit_immediate(emitter, OP_SUB, reading, false);
	emit_immediate(emitter, OP_LT, (1LL << 32) - reading, false);

	u32 is_wide = emit(emitter, -1, (struct op){ .code = OP_JUMP_IF_ZERO });

	emit(emitter, 1, low);

	u32 done = emit(emitter, -1, (struct op){ .code = OP_JUMP });

	land(emitter, is_wide);
	emit(emitter, 1, whole);
	land(emitter, done);
}

static const struct field *find_field(struct emitter *emitter, const struct expr *expr)
{
	static const struct field unknown;
	char names[512] = " none";
	size_t len = 0;

	for (size_t i = 0; emitter->fields && i < emitter->fields->len; i++) {
		const struct field *field = &emitter->fields->at[i];

		if (!strcmp(field->name, expr->text))
			return field;
		if (len < sizeof(names))
			len += snprintf(names + len, sizeof(names) - len, " %s", field->name);
	}
	emitter_fail(emitter, expr->span, "the tracepoint has no field '%s'; it has:%s", expr->text,
		     names);
	return &unknown;
}

static void emit_field(struct emitter *emitter, const struct expr *expr, enum reading reading)
{
	const struct field *field = find_field(emitter, expr);
	struct op read = { OP_FIELD, field->size, field->is_signed, .index = field->offset };

	if (field->kind == FIELD_INTEGER || field->kind == FIELD_REGISTER)
		return emit_register(emitter, read,
				     field->kind == FIELD_REGISTER ? reading : AS_BITS);
	emit(emitter, 1, (struct op){ .code = OP_RECORD });
	if (field->kind == FIELD_ARRAY)
		return emit_immediate(emitter, OP_ADD, field->offset, false);
	emit(emitter, 1, (struct op){ .code = OP_FIELD, .size = 2, .index = field->offset });
	emit(emitter, -1, (struct op){ .code = OP_ADD });
	if (field->kind == FIELD_RELATIVE)
		emit_immediate(emitter, OP_ADD, field->offset + field->size, false);
}

static u32 intern_string(struct emitter *emitter, const struct expr *literal)
{
	struct codegen *codegen = emitter->codegen;

	for (u32 i = 0; i < codegen->strings_len; i++)
		if (!strcmp(codegen->rules->strings[i], literal->text))
			return i;
	if (codegen->strings_len == MAX_STRINGS) {
		emitter_fail(emitter, literal->span, "a script has %d strings at most",
			     MAX_STRINGS);
		return 0;
	}
	snprintf(codegen->rules->strings[codegen->strings_len], MAX_STRING, "%s", literal->text);
	return codegen->strings_len++;
}

static void emit_match(struct emitter *emitter, const struct expr *expr)
{
	const struct expr *string = expr->left;
	u32 index = intern_string(emitter, expr->right);

	if (string->kind == EXPR_COMM) {
		emit(emitter, 1, (struct op){ .code = OP_COMM_IS, .index = index });
		return;
	}
	if (string->kind == EXPR_FIELD && !find_field(emitter, string)->is_text)
		emitter_fail(emitter, string->span, "this field is not a string");
	emit_expr(emitter, string, AS_BITS);
	emit(emitter, 0, (struct op){ .code = OP_STR_IS, .index = index });
}

static bool is_leaf(const struct expr *expr)
{
	return expr->kind == EXPR_REGISTER || expr->kind == EXPR_FIELD;
}

static enum reading comparison_reading(const struct expr *expr)
{
	s64 constant = expr->right->value;

	if (expr->right->kind != EXPR_NUMBER)
		return AS_NUMBER;
	if (constant > INT32_MAX)
		return AS_BITS;
	if (constant < 0 || (!constant && (expr->op == OP_LT || expr->op == OP_GE)))
		return is_leaf(expr->left) ? AS_INT : AS_NUMBER;
	/* No negative int equals this constant, so the short code gives the same answer. */
	return is_leaf(expr->left) && (expr->op == OP_EQ || expr->op == OP_NE) ? AS_BITS :
										 AS_NUMBER;
}

static void emit_binary(struct emitter *emitter, const struct expr *expr, enum reading reading)
{
	bool is_signed = !expr_is_unsigned(expr);

	if (!is_signed || (expr->op >= OP_AND && expr->op <= OP_SHR))
		reading = AS_BITS;
	else if (op_compares(expr->op))
		reading = comparison_reading(expr);
	emit_expr(emitter, expr->left, reading);
	if (expr->right->kind == EXPR_NUMBER)
		return emit_immediate(emitter, expr->op, expr->right->value, is_signed);
	emit_expr(emitter, expr->right, reading);
	emit(emitter, -1, (struct op){ .code = expr->op, .is_signed = is_signed });
}

/* For a value of which it only matters whether it is 0. */
static void emit_condition(struct emitter *emitter, const struct expr *expr)
{
	emit_expr(emitter, expr, is_leaf(expr) ? AS_BITS : AS_NUMBER);
}

static void emit_choice(struct emitter *emitter, const struct expr *expr, enum reading reading)
{
	emit_condition(emitter, expr->condition);

	u32 otherwise = emit(emitter, -1, (struct op){ .code = OP_JUMP_IF_ZERO });

	emit_expr(emitter, expr->left, reading);

	u32 done = emit(emitter, -1, (struct op){ .code = OP_JUMP });

	land(emitter, otherwise);
	emit_expr(emitter, expr->right, reading);
	land(emitter, done);
}

static struct op typed_op(enum op_code code, struct type type)
{
	if (type.indirections)
		return (struct op){ .code = code, .size = 8 };
	return (struct op){ .code = code, .size = type.size, .is_signed = type.is_signed };
}

static void emit_cast(struct emitter *emitter, const struct expr *expr)
{
	struct op cast = typed_op(OP_CAST, expr->type);

	if (expr->left->kind == EXPR_REGISTER) {
		cast.code = expr->left->op;
		cast.index = expr->left->value;
		emit(emitter, 1, cast);
		return;
	}
	emit_expr(emitter, expr->left, AS_BITS);
	if (cast.size < 8)
		emit(emitter, 0, cast);
}

static void emit_expr(struct emitter *emitter, const struct expr *expr, enum reading reading)
{
	struct op op = { .code = expr->op, .index = expr->value };

	switch (expr->kind) {
	case EXPR_NUMBER:
	case EXPR_STRING: /* these two come here only from a note, which needs no value */
	case EXPR_COMM:
		emit(emitter, 1, (struct op){ .code = OP_CONST, .imm = expr->value });
		break;
	case EXPR_REGISTER:
		return emit_register(emitter, op, reading);
	case EXPR_VALUE:
		emit(emitter, 1, op);
		break;
	case EXPR_FIELD:
		return emit_field(emitter, expr, reading);
	case EXPR_STR:
		return emit_expr(emitter, expr->left, AS_BITS);
	case EXPR_LOAD:
		emit_expr(emitter, expr->left, AS_BITS);
		emit(emitter, 0, typed_op(OP_LOAD, expr->type));
		break;
	case EXPR_CAST:
		return emit_cast(emitter, expr);
	case EXPR_UNARY:
	case EXPR_STORE:
		if (expr->op == OP_NOT)
			emit_condition(emitter, expr->left);
		else
			emit_expr(emitter, expr->left, expr->op == OP_INVERT ? AS_BITS : reading);
		emit(emitter, 0, op);
		break;
	case EXPR_BINARY:
		return emit_binary(emitter, expr, reading);
	case EXPR_MATCH:
		return emit_match(emitter, expr);
	case EXPR_CHOICE:
		return emit_choice(emitter, expr, reading);
	}
}

int codegen_hook(struct codegen *codegen, const struct expr *predicate,
		 const struct expr *statements, const field_vec *fields, u32 *routine)
{
	struct emitter emitter = { .codegen = codegen, .fields = fields };
	u32 start = MAX(codegen->rules->ops_len, 1), unmatched = 0;

	if (!predicate && !statements) {
		*routine = 0;
		return 0;
	}
	codegen->rules->ops_len = start;
	codegen->rules->uses_locals = codegen->script->locals.len > 0;
	if (predicate) {
		emitter.span = predicate->span;
		emit_expr(&emitter, predicate, AS_NUMBER);
	}
	if (predicate && statements)
		unmatched = emit(&emitter, -1, (struct op){ .code = OP_JUMP_IF_ZERO });
	for (const struct expr *statement = statements; statement; statement = statement->next) {
		emitter.span = statement->span;
		emit_expr(&emitter, statement, AS_NUMBER);
		emit(&emitter, -1, (struct op){ .code = OP_POP });
	}
	if (unmatched)
		land(&emitter, unmatched);
	if (statements)
		emit(&emitter, 1, (struct op){ .code = OP_CONST });
	emit(&emitter, 0, (struct op){ .code = OP_END });
	if (!emitter.err)
		*routine = start;
	return emitter.err;
}

static int codegen_note(struct codegen *codegen, const struct expr *value, const field_vec *fields,
			struct note_rule *note)
{
	struct emitter emitter = { .codegen = codegen, .fields = fields };

	note->at_close = (value->uses & (USES_RETVAL | USES_DURATION)) != 0;
	if (value->kind == EXPR_COMM)
		note->kind = NOTE_IS_COMM;
	else if (value->kind == EXPR_STR ||
		 (value->kind == EXPR_FIELD && find_field(&emitter, value)->is_text))
		note->kind = NOTE_IS_STRING;
	else
		note->kind = type_is_unsigned(value->type) ? NOTE_IS_UNSIGNED : NOTE_IS_SIGNED;
	return emitter.err ?: codegen_hook(codegen, value, NULL, fields, &note->routine);
}

static u64 timeout_of(const struct script_window *window)
{
	enum clause limit = window_limit(window);

	if (limit != CLAUSES)
		return window->numbers[limit];
	return window_has(window, CLAUSE_AT) && !window->closes_on_return ? 0 : DEFAULT_TIMEOUT_NS;
}

int codegen_window(struct codegen *codegen, const field_vec *fields)
{
	u32 index = codegen->rules->windows_len++;
	const struct script_window *window = &codegen->script->windows[index];
	struct window_rule *rule = &codegen->rules->windows[index];

	*rule = (struct window_rule){
		.timeout_ns = timeout_of(window),
		.before_ns = window->numbers[CLAUSE_BEFORE],
		.count = window->numbers[CLAUSE_COUNT],
		.skip = window->numbers[CLAUSE_SKIP],
		.every = window->numbers[CLAUSE_EVERY],
		.closes_on_return = window->closes_on_return,
		.has_timeout = window_limit(window) != CLAUSES,
		.notes_len = window->notes_len,
	};

	int err = codegen_hook(codegen, window->keep, NULL, NULL, &rule->keep);

	for (u32 i = 0; !err && i < window->notes_len; i++)
		err = codegen_note(codegen, window->notes[i].value, fields, &rule->notes[i]);
	return err;
}
