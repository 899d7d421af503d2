// SPDX-License-Identifier: GPL-2.0-only
/* Values are saved as text, so that a capture is read without the program's types. */
#include "record/values.h"

#include <stdio.h>

#define NUMBER_TEXT_SIZE 64
/* With indirect branch tracking, a kernel function is probed after its ENDBR. */
#define ENDBR_SIZE 4

/* Gives both readings of a register of @size bytes, if they differ. */
static void print_ambiguous(char text[NUMBER_TEXT_SIZE], u64 number, u32 size)
{
	u32 spare_bits = 64 - 8 * (size ?: number >> 32 ? 8 : 4);
	s64 with_sign = (s64)(number << spare_bits) >> spare_bits;

	if (with_sign < 0)
		snprintf(text, NUMBER_TEXT_SIZE, "%" PRId64 " or %" PRIu64, with_sign, number);
	else
		snprintf(text, NUMBER_TEXT_SIZE, "%" PRIu64, number);
}

static int add_text(byte_vec *to, const char *text)
{
	return vec_append(to, text, strlen(text));
}

static int add_string(byte_vec *to, const struct mark_text *string)
{
	size_t len = strnlen(string->text, NOTE_TEXT_MAX + 1);

	if (string->state != TEXT_READ)
		return add_text(to, string->state == TEXT_NULL ? "(null)" : "(unreadable)");
	return vec_append(to, string->text, MIN(len, NOTE_TEXT_MAX)) ?:
		       add_text(to, len > NOTE_TEXT_MAX ? "…" : "");
}

static int add_note(byte_vec *to, const struct note_rule *rule, const struct form *form,
		    const struct long_mark *mark)
{
	const u64 *taken = (const u64 *)mark->notes + rule->offset / sizeof(u64);
	char text[NUMBER_TEXT_SIZE];

	if (rule->kind >= NOTE_IS_STRING)
		return add_string(to, (const struct mark_text *)taken);
	if (form->holes.len)
		return form_fill(form, taken, to);
	if (rule->kind == NOTE_IS_AMBIGUOUS)
		print_ambiguous(text, *taken, rule->size);
	else
		snprintf(text, sizeof(text), rule->kind == NOTE_IS_SIGNED ? "%" PRId64 : "%" PRIu64,
			 *taken);
	return add_text(to, text);
}

static int add_notes(struct value_writer *writer, const struct open_window *window, bool has_retval)
{
	const struct plan *plan = writer->plan;
	const struct mark *opening = &window->opening.head;
	const struct window_rule *rule = &plan->rules.windows[opening->window];
	u32 judging = rule->judging ?: plan->rules.hooks[opening->hook % MAX_HOOKS].judging;
	byte_vec *to = &writer->text;
	int err = 0;

	for (u32 i = 0; !err && i < rule->notes_len; i++) {
		const struct note_rule *note = &plan->rules.judgings[judging].notes[i];

		err = values_begin(to, VALUE_NOTE, plan->windows[opening->window].note_names[i],
				   "");
		if (!err && note->uses_retval && !has_retval)
			err = add_text(to, "unknown");
		else if (!err)
			err = add_note(to, note, &plan->note_forms[judging][i],
				       note->at_close ? &window->closing : &window->opening);
		err = err ?: vec_push(to, '\0');
	}
	return err;
}

static const struct call_forms *forms_at(struct value_writer *writer, u32 pid, u64 time_ns,
					 u64 vaddr)
{
	const struct table *forms = &writer->plan->forms;
	struct traced_process *process = processes_find(&writer->code->processes, pid);

	if (is_kernel_vaddr(vaddr))
		return table_get(forms, plan_forms_key(0, vaddr)) ?:
			       table_get(forms, plan_forms_key(0, vaddr - ENDBR_SIZE));
	if (!forms->len || !process || !vaddr)
		return NULL;

	struct code_at at = code_files_locate(&writer->code->files, process, time_ns, vaddr);

	return at.file ? table_get(forms, plan_forms_key(at.file->status.st_ino, at.vaddr)) : NULL;
}

static struct values values_so_far(const struct value_writer *writer)
{
	return (struct values){ (const char *)writer->text.at, writer->text.len };
}

static int save_watched(struct value_writer *writer, u32 pid, const struct note_watched *call,
			struct notes *notes)
{
	const struct call_forms *forms = forms_at(writer, pid, call->start_ns, call->vaddr);
	int err = traced_code_name(writer->code, pid, call->start_ns, call->vaddr);

	writer->text.len = 0;
	if (!err && forms)
		err = form_fill(&forms->parameters, call->args, &writer->text) ?:
			      form_fill(&forms->result,
					call->end == END_RETURN ? &call->retval : NULL,
					&writer->text);
	if (!err)
		notes_watched(notes, *call, values_so_far(writer));
	return err;
}

int values_save(struct value_writer *writer, const struct open_window *window,
		struct kept_window *kept, struct notes *notes)
{
	const struct note_window *note = &kept->note;
	const struct call_forms *forms =
		forms_at(writer, note->pid, window->start_ns, note->probe_vaddr);
	bool has_retval = note->flags & WINDOW_HAS_RETVAL;
	int err = 0;

	vec_for_each(call, &window->watched)
		err = err ?: save_watched(writer, note->pid, &call->note, notes);
	writer->text.len = 0;
	err = err ?: add_notes(writer, window, has_retval);
	if (!err && forms)
		err = form_fill(&forms->parameters, note->args, &writer->text);
	/* The result at a closing kretprobe may be another function's. */
	if (!err && forms && !(has_retval && note->end == END_PROBE))
		err = form_fill(&forms->result, has_retval ? &note->retval : NULL, &writer->text);
	kept->values = values_so_far(writer);
	return err;
}

void value_writer_fini(struct value_writer *writer)
{
	vec_fini(&writer->text);
}
