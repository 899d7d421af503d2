// SPDX-License-Identifier: GPL-2.0-only
/* Gives each probe the routine for its types. Probes of one event share those that are alike. */
#include "probe/planner.h"

/* Forgets the types of all but @values, which are USES_ bits. */
static struct signature signature_of_uses(const struct signature *signature, u32 values)
{
	struct signature used = { 0 };

	for (int i = 0; i < SIGNATURE_VALUES; i++)
		if (values & (i == SIGNATURE_RESULT ? USES_RETVAL : 1U << i))
			used.values[i] = signature->values[i];
	return used;
}

/* Without types, `keep` and the notes have one routine each, whichever probes the window had. */
static void add_to_window(struct planner *planner, const struct use *use,
			  const struct signature *signature)
{
	struct signature *window = &planner->window_signature, merged = *window;
	bool opens = use->hook.role == HOOK_OPEN;

	signature_merge(&merged, signature);
	for (int i = 0; i < SIGNATURE_VALUES; i++)
		if (i == SIGNATURE_RESULT ? opens == use->window->closes_on_return : opens)
			window->values[i] = merged.values[i];
}

static const struct variant *find_variant(const struct planner *planner,
					  const struct probe_values *values)
{
	for (u32 i = 0; i < planner->variants_len; i++) {
		const struct variant *known = &planner->variants[i];

		if (known->is_part == values->is_part &&
		    !memcmp(&known->signature, &values->signature, sizeof(values->signature)))
			return known;
	}
	return NULL;
}

static int generate(struct planner *planner, const struct use *use,
		    const struct probe_values *values, struct hook *hook)
{
	int err = codegen_hook(&planner->codegen, use->predicate, use->statements, values,
			       &hook->routine);

	return err || !use->key ? err :
				  codegen_key(&planner->codegen, use->key, values, &hook->key);
}

/* The probes that close the window have been planned, and may say what `retval` is. */
static int add_judging(struct planner *planner, const struct use *use, struct probe_values values,
		       struct hook *hook)
{
	if (!use->window->closes_on_return) {
		values.signature.values[SIGNATURE_RESULT] =
			planner->window_signature.values[SIGNATURE_RESULT];
		values.result = planner->closers == 1 && planner->closing_result.type.ops ?
					&planner->closing_result :
					NULL;
	}
	return codegen_judging(&planner->codegen, hook->window, &values, &hook->judging);
}

int planner_set_routine(struct planner *planner, const struct use *use,
			const struct probe_values *probe, struct hook *hook)
{
	struct probe_values values = *probe;

	if (use->window && use->hook.role != HOOK_JOIN)
		add_to_window(planner, use, &probe->signature);
	if (use->hook.role == HOOK_CLOSE) {
		planner->closing_result = probe->result ? *probe->result : (struct parameter){ 0 };
		planner->closers++;
	}

	int err = use->window && use->is_typed ? add_judging(planner, use, values, hook) : 0;

	if (err)
		return err;
	if (use->own_values & USES_TYPES)
		return generate(planner, use, probe, hook);
	values.signature = signature_of_uses(&probe->signature, use->own_values);
	/* The last two variants are reserved for routines that suit any type. */
	if (!find_variant(planner, &values) && planner->variants_len >= VARIANTS_MAX - 2)
		values.signature = (struct signature){ 0 };

	const struct variant *known = find_variant(planner, &values);

	if (known) {
		hook->routine = known->routine;
		hook->key = known->key;
		return 0;
	}

	err = generate(planner, use, &values, hook);
	planner->variants[planner->variants_len++] =
		(struct variant){ values.signature, values.is_part, hook->routine, hook->key };
	return err;
}
