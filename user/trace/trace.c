// SPDX-License-Identifier: GPL-2.0-only
/* What follows from the parts of a trace, and the memory that they live in. */
#include "trace/trace.h"

/* So much of the trace is looked at for timing packets. */
#define SAMPLE_BYTES (256 << 10)

void *trace_allocate(struct trace *trace, size_t size)
{
	void *memory = arena_take(&trace->memory, roundup(size ?: 1, sizeof(u64)));

	return memory ? memset(memory, 0, size) : NULL;
}

const u8 *trace_keep(struct trace *trace, const struct perf_record *record, struct reader part)
{
	if (!record->transient)
		return part.at;

	u8 *copy = trace_allocate(trace, reader_left(&part));
	return copy ? memcpy(copy, part.at, reader_left(&part)) : NULL;
}

static struct block_graph *stream_graph_at(void *stream, bool kernel, u64 time_ns, u64 *until_ns)
{
	u64 ignored_ns = 0;
	const struct code_source *code =
		&stream_thread_at(stream, time_ns, kernel ? &ignored_ns : until_ns)->space->code;

	return code->graph_at(code->context, kernel, time_ns, until_ns);
}

/* A file need not say which timing packets were enabled, so this looks at some of the trace. */
static u64 find_resolution_ns(const struct trace *trace)
{
	struct timing timing = { .is_capture = trace->capture, .timeless = trace->timeless };
	const struct decoder_ops *decoder = trace->decoder;

	vec_for_each(stream, &trace->streams)
		for (size_t i = 0;
		     decoder->survey && i < stream->spans.len && timing.size < SAMPLE_BYTES; i++)
			decoder->survey(&stream->spans.at[i], &timing);
	for (size_t i = 0;
	     decoder->survey && i < trace->windows.len && timing.size < SAMPLE_BYTES / 16; i++) {
		size_t len;
		const struct trace_window *part = window_parts(&trace->windows.at[i], &len);

		if (len && part->stretches_len)
			decoder->survey(&part->stretches->span, &timing);
	}
	return decoder->resolution_ns(&trace->pt, &timing);
}

void trace_complete(struct trace *trace)
{
	vec_for_each(stream, &trace->streams)
		stream->code = (struct code_source){ stream_graph_at, stream };
	trace->spaces.lacks_times = trace->timeless && !trace->spaces.is_flat;
	trace->resolution_ns = trace->decoder ? find_resolution_ns(trace) : trace->period_ns;
}

void trace_fini(struct trace *trace)
{
	spaces_fini(&trace->spaces);
	threads_fini(&trace->threads);
	vec_for_each(stream, &trace->streams)
		vec_fini(&stream->spans);
	vec_fini(&trace->streams);
	vec_fini(&trace->outputs);
	vec_fini(&trace->windows);
	vec_fini(&trace->durations);
	arena_fini(&trace->memory);
	perf_input_free(trace->file);
}

const struct trace_window *trace_window_from(const struct trace *trace, u64 number)
{
	/* Unless some were passed over, their numbers count from 1. */
	size_t at = number - 1 < trace->windows.len &&
				    trace->windows.at[number - 1].note.number == number ?
			    number - 1 :
			    vec_partition(&trace->windows, window, window->note.number < number);

	return at < trace->windows.len ? &trace->windows.at[at] : NULL;
}

const char *trace_window_build_id(const struct trace_window *window,
				  char text[2 * BUILD_ID_MAX + 1])
{
	const struct trace_window *first = window->calls_len ? window->calls : window;
	const struct build_id *id = space_build_id_at(first->thread->space, first->note.trigger_ns,
						      first->note.probe_vaddr);

	*text = '\0';
	if (id)
		build_id_format(id, text);
	return text;
}

/*
 * In a capture of version 1, the first address is the top of the stack, so it is a caller only
 * where the frame is empty. Each later one was read through the frame pointer of the caller before
 * it, if that keeps one.
 */
size_t trace_window_callers(const struct trace_window *window, struct trace_caller *callers,
			    size_t max)
{
	const struct note_window *note = &window->note;
	struct space *space = window->thread->space;
	bool unwound = window->callers_are_unwound;
	bool trusted =
		unwound || note->start == START_USER_CALL || note->start == START_KERNEL_CALL;
	size_t first = 0, len = 0;

	if (!unwound && note->start == START_USER_PROBE) {
		enum frame_kind kind = space_frame_kind(space, note->start_ns, note->probe_vaddr);

		trusted = kind == FRAME_EMPTY || kind == FRAME_POINTER;
		first = kind == FRAME_POINTER;
	}
	for (size_t i = first; trusted && i < note->callers_len && len < max; i++) {
		u64 vaddr;

		memcpy(&vaddr, window->callers + i * sizeof(vaddr), sizeof(vaddr));
		const struct function *function =
			space_function_at(space, note->trigger_ns, vaddr - 1);
		if (!vaddr || function == space->owner->catalog.nowhere->unnamed)
			break;
		/* A kretprobe has put its trampoline in the caller's place. */
		if (space_function_at(space, note->start_ns, vaddr)->roles & ROLE_PROBE)
			break;
		callers[len++] = (struct trace_caller){ vaddr, function };
		trusted = unwound ||
			  space_frame_kind(space, note->start_ns, vaddr - 1) == FRAME_POINTER;
	}
	return len;
}
