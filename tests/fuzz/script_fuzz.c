// SPDX-License-Identifier: GPL-2.0-only
/* Any text is refused, or lowers to routines that keep to the contract of bpf/rules.h. */
#include <assert.h>

#include "probe/name.h"
#include "script/codegen.h"
#include "script/script.h"
#include "types/btf_types.h"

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
static struct probe_values values = {
	&fields,
	{ { { 1 << READ_S32, true },
	    { 1 << READ_U64, true },
	    { 1 << READ_S32 | 1 << READ_U32 },
	    { 1 << READ_S8 | 1 << READ_U16 | 1 << READ_S64, true } } },
};

static bool find_type(void *btf, struct type_name name, struct datatype *out)
{
	return btf_find_datatype(btf, name, out);
}

static bool find_enumerator(void *btf, const char *name, s64 *value)
{
	return btf_find_enumerator(btf, name, value);
}

/* The probe is also at `struct s *f(struct s *s, int fd, enum state state, struct s copy)`. */
static void add_types(void)
{
	static const struct arg args[MAX_ARGS] = { { ARG_REG, PT_DI }, { ARG_REG, PT_SI } };
	static struct prototype prototype;
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int name = btf__add_array(btf, number, btf__add_int(btf, "char", 1, BTF_INT_SIGNED), 8);
	int ratio = btf__add_float(btf, "double", 8), state = btf__add_enum(btf, "state", 4);

	btf__add_enum_value(btf, "RUNNING", 5);

	int pointer = btf__add_ptr(btf, (int)btf__type_cnt(btf) + 1),
	    s = btf__add_struct(btf, "s", 32);

	btf__add_field(btf, "next", pointer, 0, 0);
	btf__add_field(btf, "name", name, 64, 0);
	btf__add_field(btf, "ratio", ratio, 128, 0);
	btf__add_field(btf, "state", state, 192, 0);
	btf__add_field(btf, "bias", number, 227, 7);

	int type = btf__add_func_proto(btf, pointer);

	btf__add_func_param(btf, "s", pointer);
	btf__add_func_param(btf, "fd", number);
	btf__add_func_param(btf, "state", state);
	btf__add_func_param(btf, "copy", s);
	btf_read_prototype(btf,
			   btf__type_by_id(btf, btf__add_func(btf, "f", BTF_FUNC_GLOBAL, type)),
			   &prototype);
	assert(prototype.len == 4);
	values.function = "f";
	values.prototype = &prototype;
	values.args = args;
	values.result = &prototype.result;
	values.finder = (struct type_finder){ find_type, find_enumerator, btf };
}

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

	if (!values.prototype)
		add_types();
	if (script_parse("fuzz", (const char *)data, size, &script))
		return 0;

	SCOPED(codegen_fini) struct codegen codegen = { script, memset(&rules, 0, sizeof(rules)) };

	for (const struct action *action = script->actions; action; action = action->next)
		lower_event(&codegen, &action->event, action->statements);
	for (u32 i = 0; i < script->windows_len; i++) {
		lower_event(&codegen, &script->windows[i].open, NULL);
		lower_event(&codegen, &script->windows[i].close, NULL);
		for (const struct event *join = script->windows[i].joins; join; join = join->next)
			lower_event(&codegen, join, NULL);
		codegen_window(&codegen);
		if (codegen_judging(&codegen, i, &values, &rules.windows[i].judging))
			continue;

		const struct judging *judging = &rules.judgings[rules.windows[i].judging];

		check_routine(&rules, judging->keep);
		for (u32 j = 0; j < rules.windows[i].notes_len; j++) {
			check_routine(&rules, judging->notes[j].routine);
			check_routine(&rules, judging->notes[j].length);
		}
	}
	return 0;
}
