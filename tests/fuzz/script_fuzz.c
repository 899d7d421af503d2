// SPDX-License-Identifier: GPL-2.0-only
/* Any text is refused, or lowers to routines that keep to the contract of bpf/rules.h. */
#include <assert.h>

#include "probe/name.h"
#include "script/codegen.h"
#include "script/script.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static struct field some_fields[] = {
	{ "fd", FIELD_INTEGER, 16, 4, true },
	{ "count", FIELD_INTEGER, 20, 8 },
	{ "comm", FIELD_ARRAY, 28, 16, .is_text = true },
	{ "filename", FIELD_DYNAMIC, 44, 4, .is_text = true },
	{ "name", FIELD_RELATIVE, 48, 4, .is_text = true },
};
static const field_vec fields = { some_fields, ARRAY_SIZE(some_fields) };
/* One value of each kind: declared, inferred, of several types, and unknown. */
static const struct probe_values values = {
	&fields,
	{ { { 1 << READ_S32, true },
	    { 1 << READ_U64, true },
	    { 1 << READ_S32 | 1 << READ_U32 },
	    { 1 << READ_S8 | 1 << READ_U16 | 1 << READ_S64, true } } },
};

static int growth_of(const struct op *op)
{
	if (op->code >= OP_ADD)
		return op->immediate ? 0 : -1;
	if (op->code == OP_POP || op->code == OP_JUMP_IF_ZERO)
		return -1;
	return op->code < OP_LOAD;
}

/* Every path must reach each op with the same depth, and the end with one value. */
static void check_routine(const struct rules *rules, u32 pc)
{
	int depths[MAX_OPS + 1];

	if (!pc)
		return;
	memset(depths, -1, sizeof(depths));
	for (depths[pc] = 0; rules->ops[pc].code != OP_END; pc++) {
		const struct op *op = &rules->ops[pc];
		int depth = depths[pc] + growth_of(op);
		bool jumps = op->code == OP_JUMP || op->code == OP_JUMP_IF_ZERO;
		u32 next[] = { op->code == OP_JUMP ? op->index : pc + 1,
			       jumps ? op->index : pc + 1 };

		assert(depths[pc] >= 0 && depth >= 0 && depth <= MAX_STACK);
		for (size_t i = 0; i < ARRAY_SIZE(next); i++) {
			assert(next[i] > pc && next[i] < rules->ops_len);
			assert(depths[next[i]] < 0 || depths[next[i]] == depth);
			depths[next[i]] = depth;
		}
	}
	assert(depths[pc] == 1);
}

static void lower_event(struct codegen *codegen, const struct event *event,
			const struct expr *statements)
{
	u32 routine;

	if (!codegen_hook(codegen, event->predicate, statements, &values, &routine))
		check_routine(codegen->rules, routine);
	if (event->key && !codegen_key(codegen, event->key, &values, &routine))
		check_routine(codegen->rules, routine);
	for (const struct probe *probe = event->probes; probe; probe = probe->next) {
		struct suggestions near = { .wanted = probe->name };

		assert(name_match(probe->name, false, probe->name) == MATCH_WHOLE);
		name_match(probe->name, true, "_ZN3BoxIiElsEi.isra.0");
		name_match("*a", true, probe->name + (*probe->name == '_'));
		suggestions_offer(&near, "app::handle_request");
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO(script_free) struct script *script = NULL;
	static struct rules rules;

	if (script_parse("fuzz", (const char *)data, size, &script))
		return 0;

	struct codegen codegen = { script, memset(&rules, 0, sizeof(rules)) };

	for (const struct action *action = script->actions; action; action = action->next)
		lower_event(&codegen, &action->event, action->statements);
	for (u32 i = 0; i < script->windows_len; i++) {
		lower_event(&codegen, &script->windows[i].open, NULL);
		lower_event(&codegen, &script->windows[i].close, NULL);
		for (const struct event *join = script->windows[i].joins; join; join = join->next)
			lower_event(&codegen, join, NULL);
		if (codegen_window(&codegen, &values))
			continue;
		check_routine(&rules, rules.windows[i].keep);
		for (u32 j = 0; j < rules.windows[i].notes_len; j++)
			check_routine(&rules, rules.windows[i].notes[j].routine);
	}
	return 0;
}
