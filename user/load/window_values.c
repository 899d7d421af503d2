// SPDX-License-Identifier: GPL-2.0-only
/* Loads the values of windows, and their watched calls. */
#include "load/window_values.h"

#include "load/note_body.h"

static char *copy_text(char *to, const char *text, size_t size)
{
	to = mempcpy(to, text, strnlen(text, size - 1));
	*to = '\0';
	return to + 1;
}

struct values window_copy_values(struct reader old, size_t old_size, struct reader values, char *to)
{
	size_t size = reader_left(&values);
	char *at = to;

	for (struct note_value value; reader_left(&old) && TAKE_STRUCT(&old, old_size, &value);) {
		*at++ = VALUE_NOTE;
		at = copy_text(at, value.name, sizeof(value.name));
		*at++ = '\0';
		at = copy_text(at, value.text, sizeof(value.text));
	}
	reader_copy(&values, at, size);
	return (struct values){ to, at + size - to };
}

int window_add_watched(struct trace *trace, watched_vec *watched, size_t stored_size,
		       struct reader body)
{
	struct trace_watched call;

	TAKE_STRUCT(&body, stored_size, &call.note);

	struct reader values = reader_split(&body, call.note.values_size);

	if (body.failed || watched->len == WATCHED_MAX)
		return 0;

	char *copy = trace_allocate(trace, call.note.values_size);
	if (!copy)
		return -ENOMEM;

	call.values = window_copy_values((struct reader){ 0 }, 0, values, copy);
	return vec_push(watched, call);
}

int window_take_watched(struct trace *trace, watched_vec *watched, struct trace_window *window)
{
	if (!watched->len)
		return 0;

	struct trace_watched *calls = trace_allocate(trace, watched->len * sizeof(*calls));
	/* At each depth, when the call that is under way there ends. */
	AUTO(free) u64 *ends_ns = calloc(watched->len + 1, sizeof(*ends_ns));
	u64 now_ns = window->note.start_ns;
	u32 open = 0;

	if (!calls || !ends_ns)
		return -ENOMEM;
	ends_ns[0] = note_window_trace_end_ns(&window->note);
	window->watched = calls;
	vec_for_each(call, watched) {
		struct note_watched *note = &call->note;

		note->depth = MIN(note->depth, open);
		if (note->depth < open)
			now_ns = ends_ns[note->depth + 1];
		now_ns = note->start_ns = MIN(MAX(note->start_ns, now_ns), ends_ns[note->depth]);
		note->end_ns = MIN(MAX(note->end_ns, now_ns), ends_ns[note->depth]);
		open = note->depth + 1;
		ends_ns[open] = note->end_ns;
		calls[window->watched_len++] = *call;
	}
	return 0;
}
