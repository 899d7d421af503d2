// SPDX-License-Identifier: GPL-2.0-only
/* Introduces a tree. */
#include "report/heading.h"

#include "base/wall_time.h"
#include "report/call.h"
#include "report/clock.h"
#include "report/labels.h"

/* Arguments follow, so this ends with their function's name, after the window's if they differ. */
static void put_callee(struct writer *out, const struct trace_window *window)
{
	const struct note_window *note = &window->note;
	const char *name = window->name;

	if (values_find(window->values, VALUE_RESULT, "retval"))
		name = space_function_at(window->thread->space, note->trigger_ns, note->probe_vaddr)
			       ->name;
	if (strncmp(name, window->name, strlen(window->name)) != 0 ||
	    !strchr("<. ", name[strlen(window->name)])) {
		put_name(out, window->name);
		put_str(out, ": ");
	}
	put_name(out, name);
}

static void put_warnings(struct writer *out, const struct tree *tree)
{
	put_style(out, STYLE_WARNING);
	if (tree->window && tree->end != END_RETURN && tree->end != END_PROBE) {
		put_str(out, "  end: ");
		put_str(out, window_end_name(tree->end));
	}
	if (tree->end_is_unsure)
		put_str(out, "  it may have returned earlier");
	if (tree->window && (tree->window->note.flags & WINDOW_AMBIGUOUS))
		put_str(out, "  ambiguous match");
	if (tree->window && (tree->window->note.flags & WINDOW_UNVERIFIED))
		put_str(out, "  unverified code");
	if (tree->window && window_unwatched(tree->window)) {
		put_str(out, "  ");
		put_grouped(out, window_unwatched(tree->window));
		put_str(out, window_unwatched(tree->window) == 1 ? " more call" : " more calls");
		put_str(out, " not watched");
	}
	if (tree->gaps) {
		put_str(out, "  ");
		put_grouped(out, tree->gaps);
		put_str(out, tree->gaps == 1 ? " gap" : " gaps");
	}
	put_style(out, STYLE_PLAIN);
}

static void put_thread(struct writer *out, const struct tree *tree)
{
	put_text(out, *tree->comm ? tree->comm : "unknown");
	if ((s32)tree->tid < 0)
		return;
	put_char(out, '/');
	put_decimal(out, tree->tid);
}

void put_heading(struct writer *out, struct trace *trace, const struct tree *tree)
{
	put_style(out, STYLE_BOLD);
	if (tree->window) {
		put_str(out, "window ");
		put_decimal(out, tree->window->note.number);
		put_str(out, "  ");
		put_callee(out, tree->window);
		put_call(out, call_of_window(tree->window), true);
	} else {
		put_str(out, "thread");
	}
	put_style(out, STYLE_PLAIN);
	put_str(out, "  ");
	put_thread(out, tree);
	if (tree->resolution_ns) {
		if (!tree->window) {
			put_str(out, "  at ");
			put_timestamp(out, tree->start_ns);
		}
		put_str(out, "  ");
		put_duration(out, tree->end_ns - tree->start_ns);
	}
	put_str(out, "  ");
	put_grouped(out, tree->insns);
	put_str(out, tree->sampled ? " sample" : " instruction");
	put_str(out, tree->insns == 1 ? "" : "s");
	put_warnings(out, tree);
	put_char(out, '\n');
}

static void put_time_and_host(struct writer *out, const struct trace *trace,
			      const struct note_window *note)
{
	char text[WALL_TIME_SIZE];

	put_style(out, STYLE_DIM);
	put_str(out, "  at ");
	put_str(out, wall_time_text(text, note->unix_ns));
	put_str(out, " on ");
	put_text(out, trace->host);
	put_str(out, note->is_typical ? ", kept as typical" : "");
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

void put_window_context(struct writer *out, const struct trace *trace,
			const struct trace_window *window)
{
	struct trace_caller callers[CALLERS_MAX];
	size_t len = trace_window_callers(window, callers, CALLERS_MAX);

	if (window->note.unix_ns)
		put_time_and_host(out, trace, &window->note);
	if (len) {
		put_style(out, STYLE_DIM);
		for (size_t i = 0; i < len; i++) {
			put_str(out, i ? " < " : "  called from ");
			put_name(out, callers[i].function->name);
		}
		put_style(out, STYLE_PLAIN);
		put_char(out, '\n');
	}
	if (window->note.call_ns) {
		put_str(out, "  the end of a call of ");
		put_duration(out, window->note.call_ns);
		put_char(out, '\n');
	}
	if (put_notes(out, window, "  ", "\n  "))
		put_char(out, '\n');
}

bool put_notes(struct writer *out, const struct trace_window *window, const char *before,
	       const char *between)
{
	struct values rest = window->values;
	bool has_any = false;

	for (struct value note; values_next(&rest, VALUE_NOTE, &note); has_any = true) {
		put_str(out, has_any ? between : before);
		put_text(out, note.name);
		put_str(out, " = ");
		put_text(out, note.text);
	}
	return has_any;
}

u64 window_unwatched(const struct trace_window *window)
{
	size_t len;
	const struct trace_window *parts = window_parts(window, &len);
	u64 count = 0;

	for (size_t i = 0; i < len; i++)
		count += parts[i].note.unwatched;
	return count;
}
