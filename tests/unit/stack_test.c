// SPDX-License-Identifier: GPL-2.0-only
/*
 * Call stacks from made-up steps. A case is a list of steps and the tree that they must give.
 *
 * Each step takes a nanosecond.
 * Trees: `name(children)`, with ? for guessed, ^ for a tail call, ! for unwound, < for continued
 * and > for continues.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "flow/fibers.h"
#include "made_up.h"

/* Returns the time of the last step. */
static u64 follow(struct stack *stack, const char *root, const char *text)
{
	AUTO(free) char *copy = strdup(text);
	SCOPED(parking_fini) struct parking parking = { 0 };
	u64 time_ns = 0;

	stack->parking = &parking;
	assert_int_equal(stack_init(stack), 0);
	if (root)
		stack_enter(stack, made_up_place(root)->function, true,
			    made_up_place("outside+5")->vaddr);
	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		struct step step = made_up_step(item);

		step.time_ns = ++time_ns;
		stack_feed(stack, &step, 1);
	}
	stack_close(stack, 0);
	assert_int_equal(stack->err, 0);
	stack_fini(stack);
	stack->parking = NULL;
	return time_ns;
}

/* Prints the subtree at @node, and adds its functions' own time to @self_ns. Returns their sum. */
static u64 print_node(FILE *out, const struct node *node, u64 *self_ns)
{
	static const char *const kinds[] = { [NODE_INTERRUPT] = "irq",
					     [NODE_SIGNAL] = "signal",
					     [NODE_SYSCALL] = "syscall",
					     [NODE_GAP] = "gap" };
	u64 inner_ns = 0, last_ns = node->start_ns;

	fputs(node->kind == NODE_CALL ? node->function->name : kinds[node->kind], out);
	for (int bit = 0; bit < 5; bit++)
		if (node->flags >> bit & 1)
			fputc("?^!<>"[bit], out);
	for (const struct node *child = node + 1; child < node + node->size; child += child->size) {
		assert_int_equal(child->depth, node->depth + 1);
		assert_true(child->start_ns >= last_ns && child->end_ns <= node->end_ns);
		last_ns = child->end_ns;
		fputc(child == node + 1 ? '(' : ' ', out);
		inner_ns += print_node(out, child, self_ns);
	}
	fputs(node->size > 1 ? ")" : "", out);
	if (node->kind == NODE_CALL)
		self_ns[node->function->id] += node->end_ns - node->start_ns - inner_ns;
	return node->kind == NODE_CALL || node->kind == NODE_GAP ? node->end_ns - node->start_ns :
								   inner_ns;
}

/* Checks the tree, and that the tallies of the same steps agree with it. */
static void expect_in(const char *root, const char *steps, const char *expected)
{
	SCOPED(node_log_fini) struct node_log log = { 0 };
	SCOPED(tallies_fini) struct tallies tallies = { 0 };
	u64 self_ns[MADE_UP_FUNCTIONS] = { 0 };
	struct tree tree;
	char text[1024] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	made_up_forget();
	follow(&(struct stack){ .log = &log }, root, steps);

	u64 end_ns = follow(&(struct stack){ .tallies = &tallies }, root, steps);

	assert_int_equal(node_log_finish(&log, &tree), 0);
	for (size_t i = 0; i < tree.nodes_len; i += tree.nodes[i].size) {
		fputs(i ? " " : "", out);
		print_node(out, &tree.nodes[i], self_ns);
	}
	fclose(out);
	assert_string_equal(text, expected);
	for (size_t id = 0; id < tallies.by_id.len; id++) {
		assert_int_equal(tallies.by_id.at[id].self_ns, self_ns[id]);
		assert_int_equal(tallies.by_id.at[id].active, 0);
		assert_in_range(tallies.by_id.at[id].total_ns, self_ns[id], end_ns);
	}
}

static void expect(const char *steps, const char *expected)
{
	expect_in(NULL, steps, expected);
}

static void tail_calls_are_children(void **state)
{
	expect("begin main, call main+5>a, jmp a+9>b, jmp b+9>c, ret c+1>main+5, call main+10>d",
	       "main(a(b^(c^)) d)");
}

static void cold_parts_belong_to_their_function(void **state)
{
	expect("begin f, jmp f+5>f.cold, call f.cold+5>g, ret g+1>f.cold+5, jmp f.cold+9>f+7,"
	       "call f+12>h",
	       "f(g h)");
}

static void a_stripped_cold_part_in_a_recursion_unwinds_nothing(void **state)
{
	expect("begin f, jmp f+5>lib+0x40+3, call lib+0x40+9>f, jmp f+5>lib+0x40+3,"
	       "jmp lib+0x40+20>f+7, ret f+8>lib+0x40+9, call lib+0x40+14>g",
	       "f(lib+0x40^(f(lib+0x40^) g))");
}

static void stubs_and_thunks_are_hidden(void **state)
{
	expect("begin main, call main+5>a@plt, jmp a@plt+6>a, jmp a+9>b@plt, jmp b@plt+6>b,"
	       "jmp b+5>return_thunk, ret return_thunk+1>main+5, call main+10>c",
	       "main(a(b^) c)");
	expect("begin main, call main+5>retpoline, call retpoline+5>retpoline+6,"
	       "ret retpoline+11>a, jmp a+5>retpoline, call retpoline+5>retpoline+6,"
	       "ret retpoline+11>a+20, ret a+21>main+5, call main+10>b",
	       "main(a b)");
}

static void returns_reveal_the_callers_of_a_trace_that_starts_mid_stack(void **state)
{
	expect("sync f+3, ret f+4>g+5, call g+9>g, ret g+1>g+9", "g?(f? g)");
	expect("sync f+3, call f+9>g, ret g+1>f+9, ret f+10>f+20, ret f+21>main+5, call main+10>h",
	       "main?(f?(f?(g)) h)");
}

static void longjmp_lands_in_the_frame_that_called_setjmp(void **state)
{
	expect("begin f, call f+5>setjmp, ret setjmp+1>f+5, call f+10>f, call f+15>longjmp,"
	       "jmp longjmp+9>f+5, call f+20>g",
	       "f(setjmp f!(longjmp!) g)");
}

static void a_signal_nests_in_what_it_interrupts(void **state)
{
	expect("begin f, stop f+3, begin handler, ret handler+1>restorer, end restorer+9,"
	       "begin f+3, call f+9>g",
	       "f(irq signal(handler syscall) g)");
	expect("begin f, irq f+3>k_entry, call k_entry+5>k_work, ret k_work+1>k_entry+5,"
	       "iret k_entry+9>handler, call handler+5>siglongjmp, jmp siglongjmp+9>f+1, call f+9>g",
	       "f(irq(k_entry(k_work)) signal!(handler!(siglongjmp!)) g)");
}

static void a_restarted_system_call_is_no_signal(void **state)
{
	expect("begin f, end f+2, begin f, end f+2, begin f+2", "f(syscall syscall)");
}

static void the_stack_recovers_after_a_gap(void **state)
{
	expect("begin main, call main+5>a, call a+5>b, gap, sync x+3, ret x+4>y+5, ret y+6>a+10,"
	       "ret a+11>main+5, call main+10>c",
	       "main(a(b!(gap y?(x?))) c)");
}

static void a_window_ends_with_its_root(void **state)
{
	expect_in("f", "begin f, jmp f+5>g, ret g+1>outside+5, call outside+10>h", "f(g^)");
	expect_in("f", "begin f, call f+5>_Unwind_Raise, jmp _Unwind_Raise+9>far+7, call far+12>h",
		  "f!(_Unwind_Raise!)");
}

static void fibers_in_one_function_keep_their_own_callers(void **state)
{
	expect("begin a, call a+5>work, call work+5>swap, ret swap+9>b, call b+5>work,"
	       "call work+5>swap, ret swap+9>work+5, ret work+6>a+5",
	       "a>(work>(swap>)) b>(work>(swap>)) a<(work<)");
}

static void a_return_corrects_the_choice_of_fiber(void **state)
{
	expect("begin a, call a+5>work, call work+5>swap, ret swap+9>b, call b+5>work,"
	       "call work+5>swap, ret swap+9>c, call c+5>swap, ret swap+9>work+5, ret work+6>b+5,"
	       "call b+10>swap, ret swap+9>work+5, ret work+6>a+5",
	       "a>(work>(swap>)) b>(work>(swap>)) c>(swap>) b<>(work< swap>) a<(work<)");
}

static void a_fiber_that_was_never_parked_gets_guessed_callers(void **state)
{
	expect("begin a, call a+5>work, call work+5>swap, ret swap+9>b, call b+5>swap,"
	       "ret swap+9>work+5, ret work+6>c+5, call c+10>g",
	       "a>(work>(swap>)) b>(swap>) c?<(work< g)");
}

static void the_scheduler_is_not_part_of_a_goroutine(void **state)
{
	expect("begin a, call a+5>runtime.mcall, call runtime.mcall+5>schedule, call schedule+5>gogo,"
	       "jmp gogo+9>b, call b+5>runtime.mcall, call runtime.mcall+5>schedule,"
	       "call schedule+5>gogo, jmp gogo+9>a+5, call a+10>g",
	       "a>(runtime.mcall>(schedule(gogo))) b>(runtime.mcall>(schedule(gogo))) a<(g)");
}

static void endless_tail_calls_and_recursion_stay_bounded(void **state)
{
	SCOPED(tallies_fini) struct tallies tallies = { 0 };
	SCOPED(stack_fini) struct stack stack = { .tallies = &tallies };
	struct step jumps[] = { made_up_step("jmp a+5>b"), made_up_step("jmp b+5>a") };
	struct step call = made_up_step("call a+9>a");

	assert_int_equal(stack_init(&stack), 0);
	stack_enter(&stack, made_up_place("a")->function, false, 0);
	for (int i = 0; i < 1000; i++)
		stack_feed(&stack, jumps, ARRAY_SIZE(jumps));
	assert_in_range(stack_depth(&stack), 2, 40);
	for (int i = 0; i < 1000000; i++)
		stack_feed(&stack, &call, 1);
	assert_in_range(stack_depth(&stack), 500000, 600000);
	assert_int_equal(tallies.by_id.at[made_up_place("a")->function->id].calls, 1001001);
}

static void a_tree_too_large_for_the_heap_is_whole(void **state)
{
	SCOPED(node_log_fini) struct node_log log = { 0 };
	SCOPED(stack_fini) struct stack stack = { .log = &log };
	struct step steps[] = { made_up_step("call a+5>b"), made_up_step("ret b+1>a+5") };
	const size_t calls = 1100000;
	struct tree tree = { 0 };

	assert_int_equal(stack_init(&stack), 0);
	stack_enter(&stack, made_up_place("a")->function, false, 0);
	for (size_t i = 1; i <= calls; i++) {
		steps[0].time_ns = steps[1].time_ns = i;
		stack_feed(&stack, steps, ARRAY_SIZE(steps));
	}
	stack_close(&stack, 0);
	assert_int_equal(stack.err, 0);
	assert_int_equal(node_log_finish(&log, &tree), 0);
	assert_true(log.spilled);
	assert_int_equal(tree.nodes->size, calls + 1);
	for (size_t i = 1; i <= calls; i++)
		assert_true(tree.nodes[i].start_ns == i && tree.nodes[i].depth == 1);
}

static void a_wait_is_whole_although_an_event_precedes_its_end(void **state)
{
	struct thread_event events[] = { { 20, .kind = THREAD_SWITCH_OUT },
					 { 500, .kind = THREAD_SWITCH_IN } };
	struct trace_thread thread = { .events = { events, ARRAY_SIZE(events) } };
	struct step steps[] = { made_up_step("begin f"), made_up_step("end f+5"),
				made_up_step("event"), made_up_step("begin f+5") };
	SCOPED(tallies_fini) struct tallies tallies = { 0 };
	SCOPED(stack_fini) struct stack stack = { &tallies, .thread = &thread };

	steps[1].time_ns = 10;
	steps[2].time_ns = steps[3].time_ns = 510;
	assert_int_equal(stack_init(&stack), 0);
	stack_feed(&stack, steps, ARRAY_SIZE(steps));
	assert_int_equal(tallies.off_cpu_ns, 480);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tail_calls_are_children),
		cmocka_unit_test(cold_parts_belong_to_their_function),
		cmocka_unit_test(a_stripped_cold_part_in_a_recursion_unwinds_nothing),
		cmocka_unit_test(stubs_and_thunks_are_hidden),
		cmocka_unit_test(returns_reveal_the_callers_of_a_trace_that_starts_mid_stack),
		cmocka_unit_test(longjmp_lands_in_the_frame_that_called_setjmp),
		cmocka_unit_test(a_signal_nests_in_what_it_interrupts),
		cmocka_unit_test(a_restarted_system_call_is_no_signal),
		cmocka_unit_test(the_stack_recovers_after_a_gap),
		cmocka_unit_test(a_window_ends_with_its_root),
		cmocka_unit_test(fibers_in_one_function_keep_their_own_callers),
		cmocka_unit_test(a_return_corrects_the_choice_of_fiber),
		cmocka_unit_test(a_fiber_that_was_never_parked_gets_guessed_callers),
		cmocka_unit_test(the_scheduler_is_not_part_of_a_goroutine),
		cmocka_unit_test(endless_tail_calls_and_recursion_stay_bounded),
		cmocka_unit_test(a_tree_too_large_for_the_heap_is_whole),
		cmocka_unit_test(a_wait_is_whole_although_an_event_precedes_its_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
