// SPDX-License-Identifier: GPL-2.0-only
/* Times from samples, judged against a made-up program whose true times are known. */
#include "perf_file.h"

#include "base/sysfile.h"
#include "code/function.h"
#include "load/load.h"
#include "report/report.h"
#include "sampler/sample.h"
#include "sampler/samples.h"
#include "save/notes.h"
#include "text/text.h"

#define PID 7
#define BASE 0x400000
#define US 1000ULL
#define MS 1000000ULL
#define PERIOD_NS (500 * US)

enum function_id { ROOT, PARSE, RENDER, INTERPRETED, OPTIMISED, FUNCTIONS };

static const char perf_map[] = "400000 10 root\n400010 10 parse\n400020 10 render\n"
			       "400030 10 JS:~f a.js:1:1\n400040 10 JS:*f a.js:1:1\n";

/* The program runs on a clock that ticks once in each period, anywhere in it. */
struct program {
	struct notes *notes;
	unsigned int seed;
	u64 now_ns, tick_ns;
	bool loses_samples;
	struct kept_window window;
	struct note_stretch stretches[4];
};

static void set_timer(struct program *program)
{
	program->tick_ns =
		(program->tick_ns / PERIOD_NS + 1) * PERIOD_NS + rand_r(&program->seed) % PERIOD_NS;
}

static struct program start(const struct perf_file *file, unsigned int seed)
{
	struct capture_origin origin = {
		.start = { .period_ns = PERIOD_NS },
		.attr = { PERF_TYPE_SOFTWARE, .sample_type = PERF_SAMPLE_PERIOD |
							     PERF_SAMPLE_CALLCHAIN |
							     PERF_SAMPLE_RAW },
	};
	struct program program = { .seed = seed, .now_ns = PERIOD_NS };
	int fd = open(file->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(notes_new(fd, false, &origin, 1, &program.notes), 0);

	u32 image = notes_image(program.notes, 0, (struct note_image){ 0, SAVED_MEMORY }, "//anon");

	notes_mapping(program.notes, (struct note_mapping){ PID, image, 1, BASE, 4096 });
	notes_whole_image(program.notes, PID, SAVED_PERF_MAP, "", perf_map, strlen(perf_map));
	set_timer(&program);
	return program;
}

static struct note_stretch *last_stretch(struct program *program)
{
	return &program->stretches[program->window.stretches_len - 1];
}

static void enter_cpu(struct program *program)
{
	program->window.stretches_len++;
	*last_stretch(program) = (struct note_stretch){ program->now_ns, .syscall = -1 };
}

static void enter_root(struct program *program)
{
	program->window = (struct kept_window){
		{ 0, PID, PID, program->now_ns, .trigger_ns = program->now_ns,
		  .probe_vaddr = BASE },
		.name = "root",
		.stretches = program->stretches,
	};
	enter_cpu(program);
}

static void take_sample(struct program *program, enum function_id function, u64 time_ns, u16 flags)
{
	u64 chain[] = { PERF_CONTEXT_USER, BASE + 16 * function, BASE + function };

	notes_sample(program->notes, &program->window.note,
		     &(struct kept_sample){
			     time_ns, 0, PERIOD_NS, { -1, flags }, chain, ARRAY_SIZE(chain) });
	last_stretch(program)->size++;
}

/* Outside a window, @function is ROOT. */
static void run(struct program *program, enum function_id function, u64 ns)
{
	for (program->now_ns += ns; program->tick_ns < program->now_ns; set_timer(program))
		if (function && program->loses_samples)
			last_stretch(program)->flags |= STRETCH_LOST_AFTER;
		else if (function)
			take_sample(program, function, program->tick_ns, 0);
}

static void sleep_in(struct program *program, enum function_id function, u64 ns)
{
	take_sample(program, function, program->now_ns, SAMPLE_OFF_CPU);
	last_stretch(program)->end_ns = program->now_ns;
	last_stretch(program)->flags |= STRETCH_LEFT_CPU;
	run(program, ROOT, ns);
	enter_cpu(program);
}

static void leave_root(struct program *program)
{
	last_stretch(program)->end_ns = program->window.note.end_ns = program->now_ns;
	notes_window(program->notes, &program->window);
}

static void finish(struct program *program, struct perf_file *file)
{
	assert_int_equal(notes_flush(program->notes, (struct note_counts){ .final = true }), 0);
	notes_free(program->notes);
	trace_free(TAKE(file->trace));
	assert_int_equal(trace_open(&(struct trace_options){ file->path }, &file->trace), 0);
}

static u64 total_ns(const struct perf_file *file, const char *name)
{
	struct profile profile = { 0 };
	u64 ns = 0;

	assert_int_equal(
		flow_profile(file->trace, &(struct selection){ .adds_up = true }, &profile), 0);
	vec_for_each(function, &profile.functions)
		ns += strcmp(function->function->name, name) ? 0 : function->total_ns;
	profile_fini(&profile);
	return ns;
}

static int add_kinds(void *ns_by_kind, const struct tree *tree)
{
	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len; node++)
		((u64 *)ns_by_kind)[node->kind] += node->end_ns - node->start_ns;
	return 0;
}

static u64 kind_ns(const struct perf_file *file, enum node_kind kind)
{
	u64 ns[NODE_EVENT + 1] = { 0 };

	assert_int_equal(flow_trees(file->trace, &(struct selection){ 0 }, add_kinds, ns), 0);
	return ns[kind];
}

#define assert_near(value, truth, error) \
	assert_in_range(value, (truth) - (error), (truth) + (error))

static void parts_add_up_to_the_window_and_waits_are_exact(void **state)
{
	for (unsigned int seed = 0; seed < 50; seed++) {
		struct program program = start(*state, seed);

		enter_root(&program);
		run(&program, PARSE, 20 * MS + 1);
		sleep_in(&program, PARSE, 7 * MS + 2);
		run(&program, RENDER, 30 * MS + 4);
		leave_root(&program);
		finish(&program, *state);
		assert_int_equal(total_ns(*state, "root"), 57 * MS + 7);
		assert_int_equal(total_ns(*state, "parse") + total_ns(*state, "render"),
				 57 * MS + 7);
		assert_int_equal(kind_ns(*state, NODE_OFF_CPU), 7 * MS + 2);
		assert_near(total_ns(*state, "render"), 30 * MS, PERIOD_NS);
	}
}

static void windows_shorter_than_a_period_still_add_up_to_the_truth(void **state)
{
	struct program program = start(*state, 1);

	for (int i = 0; i < 20000; i++) {
		enter_root(&program);
		run(&program, PARSE, 10 * US);
		run(&program, RENDER, 30 * US);
		leave_root(&program);
		run(&program, ROOT, 60 * US);
	}
	finish(&program, *state);
	assert_int_equal(total_ns(*state, "root"), 800 * MS);
	assert_near(total_ns(*state, "parse"), 200 * MS, 20 * MS);
	assert_near(total_ns(*state, "render"), 600 * MS, 20 * MS);
}

static void the_time_of_lost_samples_goes_to_a_gap(void **state)
{
	struct program program = start(*state, 1);

	enter_root(&program);
	run(&program, PARSE, 10 * MS);
	program.loses_samples = true;
	run(&program, RENDER, 40 * MS);
	program.loses_samples = false;
	run(&program, PARSE, 10 * MS);
	leave_root(&program);
	finish(&program, *state);
	assert_near(kind_ns(*state, NODE_GAP), 40 * MS, 2 * PERIOD_NS);
	assert_near(total_ns(*state, "parse"), 20 * MS, 2 * PERIOD_NS);
}

static const char *text_of(struct perf_file *file, int (*print)(const struct report *))
{
	const char *path = perf_file_beside(file, "text", "", 0);
	struct writer out;

	assert_int_equal(writer_open(&out, path, 0), 0);
	assert_int_equal(print(&(struct report){ file->trace, .out = &out }), 0);
	assert_int_equal(writer_close(&out), 0);
	assert_int_equal(sysfile_read(AT_FDCWD, path, file->messages, sizeof(file->messages)), 0);
	return file->messages;
}

static int print_diff(const struct report *report)
{
	return report_diff(report, 1, 2);
}

static int print_tree(const struct report *report)
{
	return report_tree(report, &(struct show_options){ ALL_NODES });
}

/* Two windows of 200 rounds. The second is longer: each of its calls of render() by @extra_ns. */
static const char *diff_of(struct perf_file *file, unsigned int seed, u64 extra_ns)
{
	struct program program = start(file, seed);

	for (int window = 0; window < 2; window++) {
		enter_root(&program);
		for (int round = 0; round < 200; round++) {
			run(&program, PARSE, 130 * US);
			run(&program, RENDER, 170 * US + window * extra_ns);
		}
		leave_root(&program);
	}
	finish(&program, file);
	return text_of(file, print_diff);
}

static void diff_finds_a_cause_and_never_takes_noise_for_one(void **state)
{
	for (unsigned int seed = 0; seed < 200; seed++) {
		assert_non_null(strstr(diff_of(*state, seed, 1), "no cause stands out"));
		assert_non_null(strstr(diff_of(*state, seed, 300 * US), "%  render: "));
		assert_null(strstr(diff_of(*state, seed, 300 * US), "parse"));
	}
}

static void diff_matches_a_javascript_function_across_its_tiers(void **state)
{
	struct program program = start(*state, 1);

	for (int window = 0; window < 2; window++) {
		enter_root(&program);
		run(&program, window ? OPTIMISED : INTERPRETED, 100 * MS);
		run(&program, RENDER, 10 * MS + window * 50 * MS);
		leave_root(&program);
	}
	finish(&program, *state);
	assert_non_null(strstr(text_of(*state, print_diff), "%  render: "));
	assert_null(strstr(text_of(*state, print_diff), "JS:"));
}

static void a_goroutine_waits_where_it_was_parked_though_the_probe_was_preempted(void **state)
{
	/* The recorder keeps no stretch after the preemption, or one, or more. */
	for (int preemptions = 0; preemptions < 3; preemptions++) {
		struct program program = start(*state, 1);

		enter_root(&program);
		take_sample(&program, RENDER, program.now_ns, SAMPLE_OFF_CPU);
		for (int i = 0; i < preemptions; i++) {
			last_stretch(&program)->flags |= STRETCH_PREEMPTED;
			sleep_in(&program, PARSE, MS);
		}
		if (!preemptions)
			take_sample(&program, PARSE, program.now_ns, SAMPLE_OFF_CPU);
		last_stretch(&program)->end_ns = program.now_ns;
		last_stretch(&program)->flags |= STRETCH_LEFT_CPU | STRETCH_PARKED;
		run(&program, ROOT, 20 * MS);
		enter_cpu(&program);
		leave_root(&program);
		finish(&program, *state);
		assert_int_equal(total_ns(*state, "render"), 20 * MS);
		assert_int_equal(total_ns(*state, "parse"), preemptions * MS);
	}
}

/* 300 watched calls of parse(), each sampled just before its probe; then one that is not watched.
 */
static void call_past_the_limit(struct perf_file *file, u64 unwatched_ns)
{
	struct program program = start(file, 1);

	enter_root(&program);
	for (int i = 0; i < 300; i++) {
		take_sample(&program, PARSE, program.now_ns, 0);
		run(&program, ROOT, 100 * US);

		struct note_watched call = { program.now_ns, program.now_ns + MS,
					     BASE + 16 * PARSE };

		run(&program, PARSE, MS);
		notes_watched(program.notes, call, (struct values){ 0 });
	}
	run(&program, PARSE, unwatched_ns);
	program.window.note.unwatched = 1;
	leave_root(&program);
	finish(&program, file);
}

static void samples_add_no_calls_among_the_watched_ones(void **state)
{
	call_past_the_limit(*state, 0);
	assert_int_equal(total_ns(*state, "parse"), 300 * MS);
	assert_non_null(strstr(text_of(*state, print_tree), " 300 ms    parse x 300"));
}

static void a_row_with_an_unwatched_call_is_an_estimate(void **state)
{
	call_past_the_limit(*state, 20 * MS);
	assert_near(total_ns(*state, "parse"), 320 * MS, PERIOD_NS);
	assert_non_null(strstr(text_of(*state, print_tree), "~320 ms    parse"));
	assert_non_null(strstr(text_of(*state, print_tree), " 1 more call not watched"));
}

static void a_stack_that_reaches_its_root_past_missing_frames_counts_as_a_gap(void **state)
{
	for (u64 frame = FRAME_MISSING; frame <= FRAME_SIGNAL; frame++) {
		struct program program = start(*state, 1);
		struct {
			struct sample sample;
			u64 frame;
		} held = { { program.now_ns, .user_len = 1, .root_depths = { 1 } }, frame };

		enter_root(&program);
		program.window.note.end_ns = program.now_ns;
		program.window.bytes = (const u8 *)&held;
		last_stretch(&program)->size = sizeof(held);
		assert_true(samples_save(&program.window, PERIOD_NS, program.notes, NULL) > 0);
		assert_int_equal(program.window.has_gaps, frame == FRAME_MISSING);
		notes_free(program.notes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		perf_file_test(parts_add_up_to_the_window_and_waits_are_exact),
		perf_file_test(windows_shorter_than_a_period_still_add_up_to_the_truth),
		perf_file_test(the_time_of_lost_samples_goes_to_a_gap),
		perf_file_test(
			a_goroutine_waits_where_it_was_parked_though_the_probe_was_preempted),
		perf_file_test(samples_add_no_calls_among_the_watched_ones),
		perf_file_test(a_row_with_an_unwatched_call_is_an_estimate),
		perf_file_test(a_stack_that_reaches_its_root_past_missing_frames_counts_as_a_gap),
		perf_file_test(diff_matches_a_javascript_function_across_its_tiers),
		perf_file_test(diff_finds_a_cause_and_never_takes_noise_for_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
