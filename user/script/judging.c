// SPDX-License-Identifier: GPL-2.0-only
/* Makes the routines of a window's `keep` and notes. */
#include "script/emitter.h"
#include "script/parser.h"

static void check_at_close(struct emitter *emitter, const struct expr *expr)
{
	const struct expr *value = expr_find_use(expr, USES_OPENING);

	if (value)
		emitter_fail(
			emitter, value->span,
			"%.*s is not in arg0 to arg5, and so is known only as the call begins: "
			"test it in a /predicate/, or give it a note of its own",
			RANGE_TEXT(emitter->codegen->script, value->span));
}

static int codegen_keep(struct codegen *codegen, const struct expr *keep,
			const struct probe_values *values, u32 *routine)
{
	struct emitter emitter = { codegen, values, .may_lack_retval = true };
	u32 start = routine_begin(&emitter, keep->span);

	keep = emitter_bind(&emitter, keep, false);
	check_at_close(&emitter, keep);
	warn_of_unsigned(&emitter, keep);
	emit_verdict(&emitter, keep);
	return routine_end(&emitter, start, routine);
}

static void emit_ambiguous_note(struct emitter *emitter, const struct expr *value,
				struct note_rule *note)
{
	u16 readings = value_readings(emitter, value_index(value));
	u32 size = reading_size(__builtin_ctz(readings));

	note->kind = NOTE_IS_AMBIGUOUS;
	note->size = readings == readings_of_size(size) ? size : 0;
	emit(emitter, 1, (struct op){ value->op, note->size, .index = value->value });
}

static enum note_kind note_kind_of(const struct emitter *emitter, const struct expr *value)
{
	const struct field *field = value->kind == EXPR_FIELD ? field_of(emitter, value) : NULL;

	if (value->kind == EXPR_COMM)
		return NOTE_IS_COMM;
	if (value->kind == EXPR_STR || (field && field->is_text))
		return NOTE_IS_STRING;
	return expr_range(emitter, value, AS_NUMBER) == RANGE_UNSIGNED ? NOTE_IS_UNSIGNED :
									 NOTE_IS_SIGNED;
}

static int codegen_length(struct emitter *emitter, const struct expr *length, u32 *routine)
{
	u32 start = routine_begin(emitter, length->span);

	choose_readings(emitter, length, AS_BITS);
	emit_expr(emitter, length, AS_BITS);
	return routine_end(emitter, start, routine);
}

static int codegen_note(struct codegen *codegen, const struct expr *value,
			const struct probe_values *values, struct note_rule *note,
			struct form *form)
{
	struct emitter emitter = { codegen, values };
	u32 start = routine_begin(&emitter, value->span);

	value = emitter_bind(&emitter, value, true);
	note->at_close = (value->uses & (USES_RETVAL | USES_DURATION)) != 0;
	note->uses_retval = (value->uses & USES_RETVAL) != 0;
	if (note->at_close)
		check_at_close(&emitter, value);
	warn_of_unsigned(&emitter, value);
	if (value->kind == EXPR_REGISTER && values_in_doubt(&emitter, value, AS_NUMBER)) {
		emit_ambiguous_note(&emitter, value, note);
	} else {
		choose_readings(&emitter, value, AS_NUMBER);
		note->kind = note_kind_of(&emitter, value);
		emit_expr(&emitter, value, AS_NUMBER);
	}

	int err = routine_end(&emitter, start, &note->routine);

	if (!err && value->kind == EXPR_STR && value->right)
		return codegen_length(&emitter, value->right, &note->length);
	return err || !value->shown ? err : form_of_scalar(form, value->shown);
}

struct draft {
	struct judging judging;
	struct form forms[MAX_NOTES];
};

static void draft_fini(struct draft *draft)
{
	for (int i = 0; i < MAX_NOTES; i++)
		form_fini(&draft->forms[i]);
}

static bool is_known(const struct codegen *codegen, const struct draft *draft, u32 index)
{
	for (int i = 0; codegen->note_forms && i < MAX_NOTES; i++)
		if (!form_equals(&draft->forms[i], &codegen->note_forms[index][i]))
			return false;
	return !memcmp(&draft->judging, &codegen->rules->judgings[index], sizeof(draft->judging));
}

static int add_judging(struct codegen *codegen, const struct script_window *window,
		       struct draft *draft, u32 *out)
{
	struct rules *rules = codegen->rules;
	u32 index = 0;

	rules->judgings_len = MAX(rules->judgings_len, 1);
	while (index < rules->judgings_len && !is_known(codegen, draft, index))
		index++;
	if (index == MAX_JUDGINGS)
		return script_fail(codegen->script, window->span,
				   "its functions keep these values in more than %d ways: "
				   "narrow the pattern",
				   MAX_JUDGINGS - 1);
	*out = index;
	if (index < rules->judgings_len)
		return 0;
	rules->judgings[rules->judgings_len++] = draft->judging;
	if (codegen->note_forms) {
		memcpy(codegen->note_forms[index], draft->forms, sizeof(draft->forms));
		memset(draft->forms, 0, sizeof(draft->forms));
	}
	return 0;
}

int codegen_judging(struct codegen *codegen, u32 index, const struct probe_values *values,
		    u32 *judging)
{
	const struct script_window *window = &codegen->script->windows[index];
	struct window_rule *rule = &codegen->rules->windows[index];
	SCOPED(draft_fini) struct draft draft = { 0 };
	int err =
		window->keep ? codegen_keep(codegen, window->keep, values, &draft.judging.keep) : 0;
	u32 size = 0;

	for (u32 i = 0; !err && i < window->notes_len; i++) {
		struct note_rule *note = &draft.judging.notes[i];

		err = codegen_note(codegen, window->notes[i].value, values, note, &draft.forms[i]);
		note->offset = size;
		size += note->kind < NOTE_IS_STRING ? sizeof(u64) : sizeof(struct mark_text);
	}
	rule->notes_size = MAX(rule->notes_size, size);
	return err ?: add_judging(codegen, window, &draft, judging);
}
