// SPDX-License-Identifier: GPL-2.0-only
/*
 * Folding and comparing call trees. A tree is written as "f(a9b)": a letter is a call that takes
 * 1 ns of its own, or as many as the number after it says; "." is time off CPU.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "analysis/comparison.h"

#include <cmocka.h>

#define NODES_MAX 64

static const struct function *function_named(char letter)
{
	static struct function functions[128];
	static char names[128][2];
	u8 id = letter;

	names[id][0] = letter;
	functions[id] = (struct function){ .id = id, .name = names[id] };
	return &functions[id];
}

static struct tree parse_tree(const char *text, struct node nodes[NODES_MAX])
{
	struct tree tree = { .nodes = nodes };
	size_t open[NODES_MAX] = { 0 };
	u32 depth = 0;

	while (*text) {
		char symbol = *text++, *end;

		if (symbol == '(') {
			open[depth++] = tree.nodes_len - 1;
		} else if (symbol == ')' && depth) {
			depth--;
			nodes[open[depth]].end_ns = tree.end_ns;
			nodes[open[depth]].size = tree.nodes_len - open[depth];
		} else {
			u64 start_ns = tree.end_ns;

			tree.end_ns += strtoul(text, &end, 10) ?: 1;
			text = end;
			nodes[tree.nodes_len++] = (struct node){
				.start_ns = start_ns,
				.end_ns = tree.end_ns,
				.function = function_named(symbol),
				.size = 1,
				.depth = depth,
				.detail = symbol == '.' ? -1 : 0,
				.kind = symbol == '.' ? NODE_OFF_CPU : NODE_CALL,
			};
		}
	}
	return tree;
}

/* Each entry of @expected is its depth, its name and its count. */
static void expect_outline(enum outline_mode mode, const char *text, const char *expected)
{
	SCOPED(labels_fini) struct labels labels = { .escaping = ESCAPE_TEXT };
	SCOPED(outline_fini) struct outline outline = { .mode = mode, .labels = &labels };
	struct node nodes[NODES_MAX];
	struct tree tree = parse_tree(text, nodes);
	char found[1024] = " ", *end = found;

	assert_int_equal(outline_add(&outline, &tree), 0);
	for (u32 at = 0; (at = outline_next(&outline, at, true));) {
		const struct outline_entry *entry = &outline.entries.at[at];

		end += sprintf(end, " %u%s%" PRIu64, entry->depth, entry->label->text,
			       entry->count);
	}
	assert_string_equal(found + 1, expected);
}

static void rounds_of_a_loop_fold(void **state)
{
	expect_outline(OUTLINE_LOOPS, "f(aaa)", "0f1 1a3");
	expect_outline(OUTLINE_LOOPS, "f(xabababy)", "0f1 1x1 1a3 1b3 1y1");
	expect_outline(OUTLINE_LOOPS, "f(a9a9.a9.a9)", "0f1 1a4 1[off CPU]2");
	expect_outline(OUTLINE_LOOPS, "f(a(b)a(c)a(b))", "0f1 1a3 2b2 2c1");
}

static void order_is_kept_outside_loops(void **state)
{
	expect_outline(OUTLINE_LOOPS, "f(abca)", "0f1 1a1 1b1 1c1 1a1");
	expect_outline(OUTLINE_LOOPS, "f(abbca)", "0f1 1a1 1b2 1c1 1a1");
	expect_outline(OUTLINE_LOOPS, "f(aa.aaa)", "0f1 1a2 1[off CPU]1 1a3");
}

static void paths_add_up_wherever_they_are(void **state)
{
	expect_outline(OUTLINE_PATHS, "f(a(b)c(b)a)f", "0f2 1a2 2b1 1c1 2b1");
}

static void expect_cause(const char *typical, const char *slow, enum cause_kind kind,
			 const char *name, s64 extra_ns, const char *hot_spot)
{
	SCOPED(comparison_fini) struct comparison comparison;
	struct node nodes[SIDES][NODES_MAX];
	struct tree trees[] = { parse_tree(typical, nodes[0]), parse_tree(slow, nodes[1]) };
	s64 explained_ns = 0;

	comparison_init(&comparison, false);
	for (enum side side = 0; side < SIDES; side++)
		assert_int_equal(comparison_add(&comparison, side, &trees[side]), 0);

	const struct outline_entry *entries = comparison.outline.entries.at;
	const struct cause *first = comparison.causes.at;

	assert_int_equal(first->kind, kind);
	assert_string_equal(entries[first->entry].label->text, name);
	assert_int_equal(first->extra_ns, extra_ns);
	assert_string_equal(entries[comparison_hot_spot(&comparison, first)].label->text, hot_spot);
	vec_for_each(cause, &comparison.causes)
		explained_ns += cause->extra_ns;
	assert_int_equal(explained_ns, trees[1].end_ns - trees[0].end_ns);
}

static void new_callee_is_blamed_as_a_whole(void **state)
{
	expect_cause("f(a(b)z)", "f(a(bq(r(.90)s)))", CAUSE_ONE_SIDED, "q", 93, "[off CPU]");
}

static void longer_loop_is_blamed_on_its_count(void **state)
{
	expect_cause("f(a(b9)c)", "f(a(b9)a(b9)a(b9)c5)", CAUSE_COUNT, "a", 20, "b");
}

static void slower_leaf_is_blamed_and_not_its_callers(void **state)
{
	expect_cause("f(a(b)cc)", "f(a(b50)ccc)", CAUSE_SELF, "b", 49, "b");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rounds_of_a_loop_fold),
		cmocka_unit_test(order_is_kept_outside_loops),
		cmocka_unit_test(paths_add_up_wherever_they_are),
		cmocka_unit_test(new_callee_is_blamed_as_a_whole),
		cmocka_unit_test(longer_loop_is_blamed_on_its_count),
		cmocka_unit_test(slower_leaf_is_blamed_and_not_its_callers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
