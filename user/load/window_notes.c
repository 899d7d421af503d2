// SPDX-License-Identifier: GPL-2.0-only
/* Pairs stretches with their trace, samples and wakers. What does not fit counts as lost. */
#include "load/window_notes.h"

#include "load/note_body.h"

void window_notes_fini(struct window_notes *notes)
{
	vec_fini(&notes->spans);
	vec_fini(&notes->samples);
	vec_fini(&notes->stretches);
	vec_fini(&notes->watched);
	vec_fini(&notes->wakers);
	vec_fini(&notes->calls);
	vec_fini(&notes->inner);
}

int window_notes_add_span(struct window_notes *notes, const struct perf_record *record)
{
	struct record_auxtrace aux;

	perf_record_read(record, &aux, sizeof(aux));
	return vec_push(&notes->spans,
			(struct trace_span){ record->payload.at, reader_left(&record->payload),
					     .reference_tsc = aux.reference });
}

int window_notes_add_sample(struct window_notes *notes, const struct perf_record *record,
			    const struct perf_sample *sample)
{
	struct trace_sample kept = { sample->time_ns,
				     trace_keep(notes->trace, record, sample->chain),
				     reader_left(&sample->chain) / sizeof(u64) };
	struct reader raw = sample->raw;

	if (notes->trace->format != TRACE_SAMPLES || !TAKE_REST(&raw, 4, &kept.note))
		return 0;
	if (kept.chain_len && !kept.chain)
		return -ENOMEM;
	notes->bytes += record->header.size;
	return vec_push(&notes->samples, kept);
}

static int read_stack(struct window_notes *notes, const struct perf_record *record,
		      struct reader body)
{
	struct note_stack note;

	TAKE_STRUCT(&body, notes->start.stack_size, &note);

	struct reader chain = reader_split(&body, note.chain_len * sizeof(u64));
	struct trace_sample kept = { note.time_ns, trace_keep(notes->trace, record, chain),
				     reader_left(&chain) / sizeof(u64), note.sample };

	return kept.chain_len && !kept.chain ? -ENOMEM : vec_push(&notes->samples, kept);
}

static int read_stretches(struct window_notes *notes, struct reader body)
{
	for (struct note_stretch note; TAKE_STRUCT(&body, notes->start.sizes.stretch, &note);)
		if (vec_push(&notes->stretches, note))
			return -ENOMEM;
	return 0;
}

static void give_spans(struct window_notes *notes, struct trace_stretch *stretches)
{
	size_t used = 0;
	u64 offset = 0;

	for (size_t i = 0; i < notes->stretches.len; i++) {
		struct note_stretch *note = &stretches[i].note;
		struct trace_span *span = &stretches[i].span;

		if (note->size && used < notes->spans.len)
			*span = notes->spans.at[used++];
		if (span->size < note->size) {
			note->size = span->size;
			note->flags |= STRETCH_LOST_AFTER;
		}
		span->size = note->size;
		span->offset = offset;
		span->lost_before = note->flags & STRETCH_LOST_BEFORE;
		offset += span->size;
	}
	notes->bytes = offset;
}

static int give_samples(struct window_notes *notes, struct trace_stretch *stretches)
{
	size_t left = notes->samples.len;
	struct trace_sample *samples = trace_allocate(notes->trace, left * sizeof(*samples));

	if (!samples)
		return -ENOMEM;
	if (left)
		memcpy(samples, notes->samples.at, left * sizeof(*samples));
	for (size_t i = 0; i < notes->stretches.len; i++) {
		struct note_stretch *note = &stretches[i].note;

		if (note->size > left) {
			note->size = left;
			note->flags |= STRETCH_LOST_AFTER;
		}
		stretches[i].samples = samples;
		samples += note->size;
		left -= note->size;
	}
	return 0;
}

/* Each waker ends one wait, and chains are short, whatever the file says. */
static const struct trace_waker *take_waker(struct window_notes *notes, u32 number)
{
	struct trace_waker *waker =
		number - 1 < notes->wakers.len ? TAKE(notes->wakers.at[number - 1]) : NULL;

	return waker && waker->depth <= WAKER_DEPTH_MAX ? waker : NULL;
}

static int fill_stretches(struct window_notes *notes, struct trace_stretch *stretches,
			  bool is_sampled)
{
	for (size_t i = 0; i < notes->stretches.len; i++) {
		struct note_stretch *note = &stretches[i].note;

		*note = notes->stretches.at[i];
		note->end_ns = MAX(note->end_ns, note->start_ns);
		stretches[i].waker = take_waker(notes, note->waker);
	}
	if (!is_sampled)
		give_spans(notes, stretches);
	notes->trace->trace_bytes += notes->bytes;
	return is_sampled ? give_samples(notes, stretches) : 0;
}

static bool window_is_valid(const struct note_window *note)
{
	return note->start <= START_EVENT && note->end <= END_DETACH &&
	       note->args_len <= ARRAY_SIZE(note->args) && note->start_ns <= note->end_ns &&
	       note->end_ns < UINT64_MAX;
}

/* Leaves the name NULL if the note is not valid. */
static int parse_window(struct window_notes *notes, struct reader body, struct trace_window *out)
{
	struct trace_window window = { .stretches_len = notes->stretches.len };
	struct note_window *note = &window.note;
	const struct note_sizes *sizes = &notes->start.sizes;

	TAKE_STRUCT(&body, sizes->window, note);
	size_t stretches_size = window.stretches_len * sizeof(*window.stretches);
	size_t callers_size = note->callers_len * sizeof(u64);
	struct reader callers = reader_split(&body, callers_size);
	struct reader old_values = reader_split(&body, note->values_len * sizes->value);
	struct reader name = reader_split(&body, note->name_size);
	struct reader values = reader_split(&body, note->values_size);

	if (body.failed || !window_is_valid(note))
		return 0;

	size_t values_at = callers_size + note->name_size + 1;
	u8 *memory = trace_allocate(notes->trace, stretches_size + values_at + note->values_size +
							  note->values_len * OLD_VALUE_SIZE_MAX);
	if (!memory || window_take_watched(notes->trace, &notes->watched, &window))
		return -ENOMEM;

	u8 *copy = memory + stretches_size;

	reader_copy(&callers, copy, callers_size);
	reader_copy(&name, copy + callers_size, note->name_size);
	window.values =
		window_copy_values(old_values, sizes->value, values, (char *)copy + values_at);
	note->comm[sizeof(note->comm) - 1] = '\0';
	note->number = window_notes_count(notes) + 1;
	window.callers = copy;
	window.callers_are_unwound = notes->start.version > 1;
	window.name = (const char *)copy + callers_size;
	window.stretches = (struct trace_stretch *)memory;
	if (fill_stretches(notes, (struct trace_stretch *)memory, trace_is_sampled(notes->trace)))
		return -ENOMEM;
	window.bytes = notes->bytes;
	*out = window;
	return 0;
}

static int read_call(struct window_notes *notes, struct reader body)
{
	struct trace_window call = { 0 };
	int err = parse_window(notes, body, &call);
	const struct trace_window *last =
		notes->calls.len ? &notes->calls.at[notes->calls.len - 1] : NULL;

	if (err || !call.name || call.note.start > START_KERNEL_CALL ||
	    (last && call.note.start_ns < last->note.start_ns))
		return err;
	call.is_call = true;
	return vec_push(&notes->calls, call);
}

static int give_calls(struct window_notes *notes, struct trace_window *request)
{
	struct trace_window *calls =
		trace_allocate(notes->trace, notes->calls.len * sizeof(*calls));

	if (!calls)
		return -ENOMEM;
	request->calls = calls;
	request->stretches_len = 0;
	vec_for_each(call, &notes->calls) {
		if (call->note.start_ns < request->note.start_ns ||
		    call->note.end_ns > request->note.end_ns)
			continue;
		calls[request->calls_len] = *call;
		request->bytes += call->bytes;
		if (vec_push(&notes->inner, &calls[request->calls_len++]))
			return -ENOMEM;
	}
	return 0;
}

static int read_window(struct window_notes *notes, struct reader body)
{
	struct trace_window window = { 0 };
	int err = parse_window(notes, body, &window);

	if (!err && window.note.start == START_REQUEST)
		err = give_calls(notes, &window);
	notes->calls.len = 0;
	return err || !window.name ? err : vec_push(&notes->trace->windows, window);
}

static void describe_story(struct trace_waker *waker, size_t stretches_len)
{
	const struct note_waker *note = &waker->note;
	struct trace_window *story = &waker->story;

	story->note = (struct note_window){ .pid = note->pid,
					    .tid = note->tid,
					    .start_ns = note->start_ns,
					    .end_ns = note->woke_ns,
					    .trigger_ns = note->woke_ns,
					    .start = START_ANYWHERE,
					    .end = END_RETURN,
					    .callers_len = note->callers_len };
	memcpy(story->note.comm, note->comm, sizeof(note->comm));
	story->name = story->note.comm;
	story->stretches = (struct trace_stretch *)(waker + 1);
	story->stretches_len = stretches_len;
	story->callers = (const u8 *)(story->stretches + stretches_len);
	story->callers_are_unwound = true;
}

static int read_waker(struct window_notes *notes, struct reader body)
{
	size_t len = notes->stretches.len;
	struct note_waker note;

	TAKE_STRUCT(&body, notes->start.waker_size, &note);

	struct reader callers = reader_split(&body, note.callers_len * sizeof(u64));

	if (body.failed || note.kind >= WAKER_KINDS || note.start_ns > note.woke_ns)
		return vec_push(&notes->wakers, NULL);

	struct trace_waker *waker =
		trace_allocate(notes->trace, sizeof(*waker) + len * sizeof(struct trace_stretch) +
						     reader_left(&callers));

	if (!waker)
		return -ENOMEM;
	note.comm[sizeof(note.comm) - 1] = '\0';
	waker->note = note;
	describe_story(waker, len);
	reader_copy(&callers, (u8 *)waker->story.callers, reader_left(&callers));
	if (len && fill_stretches(notes, (struct trace_stretch *)waker->story.stretches, true))
		return -ENOMEM;
	for (const struct trace_stretch *stretch = waker->story.stretches; len--; stretch++)
		waker->depth = MAX(waker->depth, stretch->waker ? stretch->waker->depth : 0);
	waker->depth++;
	if (vec_push(&notes->wakers, waker))
		return -ENOMEM;
	return waker->story.stretches_len || note.callers_len ?
		       vec_push(&notes->inner, &waker->story) :
		       0;
}

int window_notes_add(struct window_notes *notes, const struct perf_record *record, u16 type,
		     struct reader body)
{
	if (type == NOTE_STRETCHES)
		return read_stretches(notes, body);
	if (type == NOTE_WATCHED)
		return window_add_watched(notes->trace, &notes->watched, notes->start.watched_size,
					  body);
	if (type == NOTE_STACK)
		return read_stack(notes, record, body);
	if (type != NOTE_WAKER && type != NOTE_CALL && type != NOTE_WINDOW)
		return 0;

	int err = (type == NOTE_WAKER ? read_waker :
		   type == NOTE_CALL  ? read_call :
					read_window)(notes, body);

	notes->spans.len = notes->samples.len = notes->stretches.len = 0;
	notes->bytes = 0;
	if (type != NOTE_WAKER)
		notes->wakers.len = notes->watched.len = 0;
	return err;
}

static int apply_window(struct trace *trace, struct trace_window *window)
{
	const struct note_window *note = &window->note;
	struct trace_thread *thread =
		thread_get(&trace->threads, note->pid, note->tid, note->start_ns);

	if (!thread)
		return -ENOMEM;
	window->thread = thread;
	if (!trace->pt.reference_tsc && window->stretches_len)
		trace->pt.reference_tsc = window->stretches->span.reference_tsc;
	return *note->comm ? thread_rename(thread, note->start_ns, note->comm) : 0;
}

static void set_number(struct trace_window *window, u64 number)
{
	window->note.number = number;
	for (size_t i = 0; i < window->calls_len; i++)
		((struct trace_window *)window->calls)[i].note.number = number;
}

static void drop_replaced(struct window_notes *notes)
{
	struct trace_window *windows = notes->trace->windows.at;
	size_t first = notes->windows_applied, len = first;

	/* Those that have been applied may have been printed, under their numbers. */
	for (size_t i = first; i < notes->trace->windows.len; i++)
		if (windows[i].note.replaces > first && windows[i].note.replaces <= i)
			windows[windows[i].note.replaces - 1].name = NULL;
	for (size_t i = first; i < notes->trace->windows.len; i++) {
		if (!windows[i].name)
			continue;
		if (len != i) {
			windows[len] = windows[i];
			set_number(&windows[len], len + 1);
		}
		len++;
	}
	notes->trace->windows.len = len;
}

int window_notes_apply(struct window_notes *notes)
{
	struct trace *trace = notes->trace;
	int err = 0;

	drop_replaced(notes);
	for (; !err && notes->windows_applied < trace->windows.len; notes->windows_applied++)
		err = apply_window(trace, &trace->windows.at[notes->windows_applied]);
	vec_for_each(window, &notes->inner)
		err = err ?: apply_window(trace, *window);
	notes->inner.len = 0;
	return err;
}
