// SPDX-License-Identifier: GPL-2.0-only
/* Captures: windows, saved code and counts, in files that are whole, cut, growing or wrong. */
#include "perf_file.h"

#define PID 7
#define BASE 0x400000

static struct perf_file *start(void **state, u32 version)
{
	struct perf_file *file = *state;
	struct note_start note = { version, .gate = "kfunc", .sizes = NOTE_SIZES,
				   .waker_size = sizeof(struct note_waker) };

	file->pid = file->tid = PID;
	perf_file_start(file);
	perf_file_note(file, NOTE_START, &note, sizeof(note), "", 0);
	return file;
}

static void add_image(struct perf_file *file, u32 id, u64 size, const char *name, const char *code)
{
	struct note_image image = { id, SAVED_MEMORY, size, .name_size = strlen(name) + 1 };
	struct note_image_bytes bytes = { id, strlen(code) };
	struct note_mapping mapping = { PID, id, file->time_ns, BASE, size };

	perf_file_note(file, NOTE_IMAGE, &image, sizeof(image), name, image.name_size);
	perf_file_note(file, NOTE_IMAGE_BYTES, &bytes, sizeof(bytes), code, bytes.size);
	perf_file_note(file, NOTE_MAPPING, &mapping, sizeof(mapping), "", 0);
}

/* Three stretches: "first", one without trace, and one that claims @claimed bytes of "second". */
static void add_window(struct perf_file *file, u64 number, u64 claimed)
{
	u64 now = number * 100;
	struct note_stretch stretches[] = { { now, now + 1, 5 },
					    { now + 2, now + 3 },
					    { now + 4, now + 5, claimed } };
	struct note_window window = { number,		PID,	       PID, now, now + 5,
				      .comm = "server", .name_size = 2 };

	perf_file_trace(file, 0, "first", 5);
	perf_file_trace(file, 0, "second", 6);
	perf_file_note(file, NOTE_STRETCHES, stretches, sizeof(stretches), "", 0);
	perf_file_note(file, NOTE_WINDOW, &window, sizeof(window), "f", 2);
}

static void add_counts(struct perf_file *file, struct note_counts counts)
{
	perf_file_note(file, NOTE_COUNTS, &counts, sizeof(counts), "", 0);
}

static void a_window_has_its_stretches_thread_and_code(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION);

	add_image(file, 1, 1 << 20, "jit", "code");
	perf_file_note(file, 999, "a later release's note", 22, "", 0);
	add_window(file, 1, 6);
	add_counts(file, (struct note_counts){ 9, 3, 1, 2, 0, .final = true });

	const struct trace *trace = perf_file_open(file);
	const struct trace_window *window = trace->windows.at;
	assert_string_equal(file->messages, "");
	assert_int_equal(trace->windows.len, 1);
	assert_int_equal(trace->trace_bytes, 11);
	assert_string_equal(trace->gate, "kfunc");
	assert_string_equal(window->name, "f");
	assert_string_equal(thread_comm(window->thread, 100), "server");
	assert_int_equal(window->stretches[1].span.size, 0);
	assert_int_equal(window->stretches[2].span.size, 6);
	assert_memory_equal(window->stretches[2].span.bytes, "second", 6);
	assert_int_equal(perf_file_code_at(file, PID, 100, BASE + 1), 'o');
	assert_int_equal(perf_file_code_at(file, PID, 100, BASE + 0x10000), -1);
}

static void structures_may_be_longer_or_shorter_than_ours(void **state)
{
	struct perf_file *file = *state;
	struct note_start note = { CAPTURE_VERSION, .sizes = NOTE_SIZES };
	struct {
		struct note_window known;
		u64 later, caller;
		char value_name[32], value_text[4], name[4];
	} window = { { 1, PID, PID, 100, 105, .callers_len = 1, .values_len = 1, .name_size = 4 },
		     -1,
		     BASE,
		     "size",
		     "123",
		     "foo" };
	struct {
		struct note_stretch known;
		u64 later;
	} stretches[] = { { { 100, 101 }, -1 }, { { 104, 105 }, -1 } };

	note.sizes.window += sizeof(u64);
	note.sizes.stretch += sizeof(u64);
	note.sizes.value = 36;
	perf_file_start(file);
	perf_file_note(file, NOTE_START, &note, sizeof(note), "later", 6);
	perf_file_note(file, NOTE_STRETCHES, stretches, sizeof(stretches), "", 0);
	perf_file_note(file, NOTE_WINDOW, &window, sizeof(window), "", 0);

	const struct trace_window *read = perf_file_open(file)->windows.at;
	assert_string_equal(read->name, "foo");
	assert_string_equal(values_find(read->values, VALUE_NOTE, "size") ?: "", "123");
	assert_memory_equal(read->callers, &window.caller, sizeof(u64));
	assert_int_equal(read->stretches_len, 2);
	assert_int_equal(read->stretches[1].note.start_ns, 104);
}

static void add_perf_map(struct perf_file *file, u32 id, const char *text)
{
	struct note_image image = { id, SAVED_PERF_MAP, strlen(text), .name_size = 1 };
	struct note_image_bytes bytes = { id, strlen(text) };

	perf_file_note(file, NOTE_IMAGE, &image, sizeof(image), "", 1);
	perf_file_note(file, NOTE_IMAGE_BYTES, &bytes, sizeof(bytes), text, bytes.size);
}

static void the_parts_of_a_perf_map_add_up(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION);

	add_image(file, 1, 4096, "//anon", "code");
	add_perf_map(file, 2, "400000 2 first\n400002 2 old\n");
	add_perf_map(file, 3, "400002 2 second\n");
	add_window(file, 1, 6);
	perf_file_open(file);
	assert_string_equal(perf_file_name_at(file, PID, 100, BASE + 1), "first");
	assert_string_equal(perf_file_name_at(file, PID, 100, BASE + 2), "second");
}

static void a_cut_at_any_byte_leaves_the_whole_windows(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION);
	size_t opens_from = file->bytes.len, ends[3];

	for (u64 i = 0; i < ARRAY_SIZE(ends); i++) {
		add_counts(file, (struct note_counts){ 9, 2 * i + 2, i, i });
		add_window(file, i + 1, 6);
		ends[i] = file->bytes.len;
	}
	add_counts(file, (struct note_counts){ 9, 6, 3, 3, .final = true });

	/* First as after a kill -9, with no size in the header; then as after a partial copy. */
	for (int round = 0; round < 2; round++, perf_file_finish(file)) {
		for (size_t size = 0; size < file->bytes.len; size++) {
			int err = perf_file_open_part(file, size, (struct trace_options){ 0 });

			assert_non_null(strstr(file->messages, "was cut"));
			assert_int_equal(!err, size >= opens_from);
			if (err)
				continue;

			const struct trace *trace = file->trace;
			const struct note_counts *counts = &trace->counts;
			assert_true(trace->cut);
			assert_int_equal(trace->windows.len,
					 (size >= ends[0]) + (size >= ends[1]) + (size >= ends[2]));
			assert_int_equal(counts->kept, trace->windows.len);
			assert_int_equal(counts->opened,
					 counts->kept + counts->discarded + counts->lost);
		}
	}
}

static void a_growing_file_is_read_as_it_grows(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION);
	size_t size = file->bytes.len;

	add_image(file, 1, 16, "first", "a");
	add_window(file, 1, 6);
	size_t first_end = file->bytes.len;
	file->time_ns = 150;
	add_image(file, 2, 16, "second", "b");
	for (u64 number = 2; number <= 20; number++)
		add_window(file, number, 6);
	assert_int_equal(perf_file_open_part(file, size, (struct trace_options){ .growing = true }),
			 0);

	while (size++ < file->bytes.len) {
		perf_file_beside(file, "data", file->bytes.at, size);
		assert_int_equal(trace_refresh(file->trace), 0);
		if (size == first_end)
			assert_int_equal(perf_file_code_at(file, PID, 100, BASE), 'a');
	}
	assert_int_equal(file->trace->windows.len, 20);
	assert_int_equal(file->trace->trace_bytes, 20 * 11);
	assert_int_equal(perf_file_code_at(file, PID, 200, BASE), 'b');
	assert_string_equal(file->messages, "");
}

static void a_stretch_longer_than_its_trace_is_marked(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION);

	add_window(file, 1, UINT64_MAX);

	const struct trace_stretch *stretch = &perf_file_open(file)->windows.at->stretches[2];
	assert_int_equal(stretch->span.size, 8);
	assert_true(stretch->note.flags & STRETCH_LOST_AFTER);
}

/* The decoder takes that time for "never". */
static void a_window_at_the_end_of_the_clock_is_not_read(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION);
	struct note_stretch stretch = { 200, UINT64_MAX };
	struct note_window window = { 2, PID, PID, 200, UINT64_MAX, .name_size = 2 };

	add_window(file, 1, 6);
	perf_file_note(file, NOTE_STRETCHES, &stretch, sizeof(stretch), "", 0);
	perf_file_note(file, NOTE_WINDOW, &window, sizeof(window), "f", 2);
	assert_int_equal(perf_file_open(file)->windows.len, 1);
	assert_non_null(strstr(file->messages, "ptsnap: "));
}

static void an_image_of_absurd_size_has_no_code(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION);

	add_image(file, 1, UINT64_MAX, "huge", "code");
	add_window(file, 1, 6);
	perf_file_open(file);
	assert_int_equal(perf_file_code_at(file, PID, 100, BASE), -1);
}

static void code_is_never_taken_from_a_path(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION);
	const char *path = perf_file_beside(file, "program", "on disk", 7);

	add_image(file, 1, 4096, path, "");
	perf_file_mmap(file, BASE, 4096, 0, path, NULL);
	add_window(file, 1, 6);
	perf_file_open(file);
	assert_int_equal(perf_file_code_at(file, PID, 100, BASE), -1);
}

/* Each names the one before it twice, and the first names itself. */
static void add_chain_of_wakers(struct perf_file *file, u32 len)
{
	for (u32 number = 1; number <= len; number++) {
		struct note_stretch stretches[] = { { 100, 101, .waker = MAX(number - 1, 1) },
						    { 102, 103, .waker = number - 1 } };
		struct note_waker waker = { 100, 104, .pid = PID, .tid = PID + number };

		perf_file_note(file, NOTE_STRETCHES, stretches, sizeof(stretches), "", 0);
		perf_file_note(file, NOTE_WAKER, &waker, sizeof(waker), "", 0);
	}

	struct note_stretch stretch = { 100, 101, .waker = len };
	struct note_window window = { 1, PID, PID, 100, 105, .name_size = 2 };

	perf_file_note(file, NOTE_STRETCHES, &stretch, sizeof(stretch), "", 0);
	perf_file_note(file, NOTE_WINDOW, &window, sizeof(window), "f", 2);
}

static void wakers_form_no_cycle_and_no_long_chain(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION);
	u32 depth = 0;

	add_chain_of_wakers(file, WAKER_DEPTH_MAX);
	add_chain_of_wakers(file, WAKER_DEPTH_MAX + 1);

	const struct trace *trace = perf_file_open(file);

	for (const struct trace_waker *waker = trace->windows.at[0].stretches->waker; waker;
	     waker = waker->story.stretches->waker) {
		assert_int_equal(waker->note.tid, PID + WAKER_DEPTH_MAX - depth++);
		assert_null(waker->story.stretches[1].waker);
	}
	assert_int_equal(depth, WAKER_DEPTH_MAX);
	assert_null(trace->windows.at[1].stretches->waker);
}

static void a_later_version_is_refused(void **state)
{
	struct perf_file *file = start(state, CAPTURE_VERSION + 1);

	assert_int_equal(perf_file_open_part(file, file->bytes.len, (struct trace_options){ 0 }),
			 -ENOTSUP);
	assert_non_null(strstr(file->messages, "version 4"));
}

static void any_word_may_be_absurd(void **state)
{
	static const u64 absurd[] = { 0, INT64_MAX, UINT64_MAX, UINT64_MAX - 7, 1ULL << 39 };
	struct perf_file *file = start(state, CAPTURE_VERSION);

	add_image(file, 1, 4096, "jit", "code");
	add_window(file, 1, 6);
	perf_file_finish(file);
	for (size_t at = 0; at + 8 <= file->bytes.len; at += 4) {
		u64 saved;

		memcpy(&saved, file->bytes.at + at, 8);
		for (size_t i = 0; i < ARRAY_SIZE(absurd); i++) {
			memcpy(file->bytes.at + at, &absurd[i], 8);
			if (perf_file_open_part(file, file->bytes.len, (struct trace_options){ 0 }))
				assert_non_null(strstr(file->messages, "ptsnap: "));
			else
				assert_in_range(file->trace->trace_bytes, 0, file->bytes.len);
		}
		memcpy(file->bytes.at + at, &saved, 8);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		perf_file_test(a_window_has_its_stretches_thread_and_code),
		perf_file_test(structures_may_be_longer_or_shorter_than_ours),
		perf_file_test(the_parts_of_a_perf_map_add_up),
		perf_file_test(a_cut_at_any_byte_leaves_the_whole_windows),
		perf_file_test(a_growing_file_is_read_as_it_grows),
		perf_file_test(a_stretch_longer_than_its_trace_is_marked),
		perf_file_test(a_window_at_the_end_of_the_clock_is_not_read),
		perf_file_test(an_image_of_absurd_size_has_no_code),
		perf_file_test(code_is_never_taken_from_a_path),
		perf_file_test(wakers_form_no_cycle_and_no_long_chain),
		perf_file_test(a_later_version_is_refused),
		perf_file_test(any_word_may_be_absurd),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
