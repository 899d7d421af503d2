// SPDX-License-Identifier: GPL-2.0-only
/* Random programs: folding their steps, and condensing their trees, must change no sum. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "code/fold.h"
#include "flow/condense.h"
#include "flow/fibers.h"
#include "made_up.h"
#include "pt_rig.h"

#define DEPTH_MAX 300
#define SWITCH_EVERY_NS 20000

static const char *const names[] = { "a", "b", "c", "d", "lib+0x40", "lib+0x80", "longjmp" };

struct program {
	u64 seed;
	u32 depth_max;
	u32 oddities; /* how many steps in 1,000 are gaps, interrupts, tail calls and the like */
	step_vec steps;
	const char *running;
	size_t depth;
	struct caller {
		const char *name;
		u32 offset;
	} callers[DEPTH_MAX];
};

static void program_fini(struct program *program)
{
	vec_fini(&program->steps);
}

static __attribute__((format(printf, 2, 3))) void add(struct program *program, const char *format,
						      ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *rest = text, *item; (item = strsep(&rest, ","));) {
		struct step step = made_up_step(item);
		const step_vec *steps = &program->steps;

		step.insns = 1 + rig_random(&program->seed, 9);
		step.time_ns = (steps->len ? steps->at[steps->len - 1].time_ns : 1) +
			       rig_random(&program->seed, 9);
		assert_int_equal(vec_push(&program->steps, step), 0);
	}
}

static void add_oddity(struct program *program, const char *from, const char *to)
{
	switch (rig_random(&program->seed, 10)) {
	case 0:
		return add(program, "gap, sync %s+7", program->running = to);
	case 1:
		return add(program, "jmp %s+9>%s+7", from, program->running = to);
	case 2:
		return add(program, "jcc %s+9>%s+7", from, program->running = to);
	case 3:
		return add(program, "jmp %s+9>x@plt, jmp x@plt+6>%s", from, program->running = to);
	case 4:
		return add(program, "jmp %s+9>%s", from, program->running = to);
	case 5:
		return add(program, "jcc %s+9>a.cold, jmp a.cold+5>%s+7", from, from);
	case 6:
		return add(program, "stop %s+3, event, begin %s+3", from, from);
	case 7:
		return add(program, "end %s+3, begin %s+3", from, from);
	case 8:
		return add(program,
			   "irq %s+3>k_e, call k_e+5>k_f, ret k_f+1>k_e+5, iret k_e+9>%s+3", from,
			   from);
	default:
		program->depth = 0;
		return add(program, "leave %s+3, begin %s", from, program->running = to);
	}
}

static void add_step(struct program *program)
{
	const char *from = program->running;
	const char *to = names[rig_random(&program->seed, ARRAY_SIZE(names))];
	u32 choice = rig_random(&program->seed, 10), offset = 20 + choice % 2;

	if (rig_random(&program->seed, 1000) < program->oddities) {
		add_oddity(program, from, to);
	} else if (!choice) {
		add(program, "jmp %s+9>%s+7", from, from);
	} else if (choice < 6 && program->depth < program->depth_max) {
		program->callers[program->depth++] = (struct caller){ from, offset };
		add(program, choice == 1 ? "call %s+%u>x@plt, jmp x@plt+6>%s" : "call %s+%u>%s",
		    from, offset, program->running = to);
	} else {
		struct caller caller = program->depth ? program->callers[--program->depth] :
							(struct caller){ to, offset };

		add(program, "ret %s+1>%s+%u", from, program->running = caller.name, caller.offset);
	}
}

static void run(struct program *program, size_t steps)
{
	add(program, "begin %s", program->running = "a");
	while (program->steps.len < steps)
		add_step(program);
}

static u64 next_event_ns(const void *context, u64 time_ns)
{
	return roundup(time_ns + 1, SWITCH_EVERY_NS);
}

/* Folds @program in random pieces, and returns how many steps were left. */
static size_t feed_folded(struct stack *stack, struct program *program)
{
	SCOPED(folder_fini) struct folder folder = { .next_event_ns = next_event_ns };
	size_t left = 0;

	for (size_t done = 0; done < program->steps.len;) {
		size_t end = done + 1 + rig_random(&program->seed, 3000);
		call_sums_vec sums = { 0 };
		step_vec steps = { 0 };

		folder_start(&folder, &steps, &sums);
		while (done < MIN(end, program->steps.len))
			fold_step(&folder, &program->steps.at[done++]);
		assert_int_equal(folder_finish(&folder), 0);
		left += stack_feed(stack, steps.at, steps.len);
		vec_fini(&steps);
		vec_fini(&sums);
	}
	return left;
}

static size_t tally(struct program *program, bool folds, struct tallies *tallies)
{
	SCOPED(parking_fini) struct parking parking = { 0 };
	SCOPED(stack_fini) struct stack stack = { tallies, .parking = &parking };

	assert_int_equal(stack_init(&stack), 0);

	size_t fed = folds ? feed_folded(&stack, program) :
			     stack_feed(&stack, program->steps.at, program->steps.len);

	stack_close(&stack, 0);
	assert_int_equal(stack.err, 0);
	return fed;
}

static void folded_steps_give_the_same_profile(void **state)
{
	for (u32 seed = 0; seed < 200; seed++) {
		SCOPED(program_fini)
		struct program program = { seed, seed % 4 ? 8 : DEPTH_MAX, seed };
		SCOPED(tallies_fini) struct tallies plain = { 0 }, folded = { 0 };

		run(&program, 5000);

		size_t all = tally(&program, false, &plain), left = tally(&program, true, &folded);

		/* The seed is also the share of oddities. With few, nearly all steps must fold. */
		assert_true(seed != 1 || left < all / 10);
		assert_int_equal(folded.used.len, plain.used.len);
		vec_for_each(id, &plain.used)
			assert_memory_equal(&folded.by_id.at[*id], &plain.by_id.at[*id],
					    offsetof(struct tally, last_end_ns));
	}
}

static void a_condensed_tree_has_the_sums_of_the_whole(void **state)
{
	SCOPED(program_fini) struct program program = { 1, 3 };
	SCOPED(tallies_fini) struct tallies whole = { 0 };
	SCOPED(node_log_fini) struct node_log log = { 0 };
	SCOPED(stack_fini) struct stack stack = { .log = &log };
	SCOPED(condenser_fini) struct condenser condenser = { 0 };
	u64 calls[MADE_UP_FUNCTIONS] = { 0 }, self_ns[MADE_UP_FUNCTIONS] = { 0 };
	struct tree tree;

	add(&program, "begin main");
	while (program.steps.len < 1000000) {
		program.callers[program.depth++] = (struct caller){ "main", 5 };
		add(&program, "call main+5>%s", program.running = "a");
		while (program.depth)
			add_step(&program);
	}
	tally(&program, false, &whole);
	assert_int_equal(stack_init(&stack), 0);
	for (size_t done = 0; done < program.steps.len; condenser_tend(&condenser, &stack))
		done += stack_feed(&stack, program.steps.at + done,
				   MIN(1001, program.steps.len - done));
	stack_close(&stack, 0);
	assert_true(condenser_finish(&condenser, &stack));
	assert_int_equal(node_log_finish(&log, &tree) ?: stack.err, 0);
	/* main, a, and two levels of any function. */
	assert_int_equal(tree.nodes->size, 2 + 7 + 7 * 7);
	for (const struct node *node = tree.nodes; node < tree.nodes + tree.nodes_len; node++) {
		calls[node->function->id] += 1 + node->repeats;
		self_ns[node->function->id] += node_own_ns(node);
	}
	vec_for_each(id, &whole.used) {
		assert_int_equal(calls[*id], whole.by_id.at[*id].calls);
		assert_int_equal(self_ns[*id], whole.by_id.at[*id].self_ns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(folded_steps_give_the_same_profile),
		cmocka_unit_test(a_condensed_tree_has_the_sums_of_the_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
