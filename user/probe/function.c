// SPDX-License-Identifier: GPL-2.0-only
/* Plans the uprobes of user functions: at their entries, and wherever their calls may end. */
#include "base/diag.h"
#include "probe/name.h"
#include "probe/planner.h"
#include "probe/spots.h"
#include "probe/types.h"

/* Finding the callers of one takes a pass through the whole binary. */
#define SEARCHED_FUNCTIONS_MAX 8

/* The functions of one probe. */
struct functions {
	struct planner *planner;
	const struct use *use;
	place_vec entries;
	struct exits exits;
	struct place walked; /* the last that was added to `exits` */
	struct place searched; /* the last whose `calls` were looked for */
	place_vec calls;
	VEC(spot_vec) ends; /* of each */
};

static void functions_fini(struct functions *functions)
{
	vec_fini(&functions->entries);
	exits_fini(&functions->exits);
	vec_fini(&functions->calls);
	vec_for_each(ends, &functions->ends)
		vec_fini(ends);
	vec_fini(&functions->ends);
}

static bool is_watch(const struct functions *functions)
{
	return functions->use->hook.role == HOOK_WATCH;
}

static int walk(struct functions *functions, struct place entry)
{
	if (place_is(functions->walked, entry))
		return 0;
	functions->walked = entry;
	functions->exits.returns.len = 0;
	return exits_add(&functions->exits, entry);
}

/* Leaves `calls` empty unless probes there would see every call of @entry. */
static int find_calls(struct functions *functions, struct place entry)
{
	struct symbol function;

	if (place_is(functions->searched, entry))
		return 0;
	functions->searched = entry;
	functions->calls.len = 0;
	if (!functions->planner->freedom.to_callers || !functions->use->until_return ||
	    is_watch(functions) || functions->entries.len > SEARCHED_FUNCTIONS_MAX ||
	    !image_find_symbol(entry.binary->image, entry.vaddr, &function) ||
	    strstr(function.name, ".part."))
		return 0;
	return references_find_calls(entry, &functions->calls);
}

static int attach(struct functions *functions, struct spot spot, enum hook_role role, u8 flags)
{
	struct hook hook = { .role = role, .flags = flags | hook_flags_at(spot.place) };

	if (is_watch(functions))
		hook = (struct hook){ HOOK_WATCH, .flags = hook.flags, .moment = role };
	return planner_attach_site(functions->planner, functions->use->probe->span, spot, 0, &hook);
}

static int attach_each(struct functions *functions, const place_vec *places, enum hook_role role,
		       u8 flags)
{
	int err = 0;

	vec_for_each(place, places)
		err = err ?: attach(functions, (struct spot){ *place }, role, flags);
	return err;
}

static int plan_guesses(struct functions *functions, struct place entry)
{
	SCOPED(place_vec_fini) place_vec returns = { 0 };
	SCOPED(place_vec_fini) place_vec return_addresses = { 0 };
	struct planner *planner = functions->planner;

	/* A pattern may match thousands of functions, and their guesses would be much the same. */
	if (is_glob(functions->use->probe->name) && planner->guessed == entry.binary)
		return 0;

	int err = guesses_find(&planner->binaries, entry, &returns, &return_addresses);

	if (returns.len || return_addresses.len)
		planner->guessed = entry.binary;
	return err								   ?:
		       attach_each(functions, &returns, HOOK_RETURN, HOOK_GUESSED) ?:
		       attach_each(functions, &return_addresses, HOOK_RETURNED, HOOK_GUESSED);
}

static int plan_escapes(struct functions *functions, struct place entry, spot_vec *ends)
{
	SCOPED(place_vec_fini) place_vec return_addresses = { 0 };
	struct hook returned = { .role = HOOK_RETURNED, .flags = hook_flags_at(entry) };
	struct planner *planner = functions->planner;
	const struct use *use = functions->use;
	struct window_plan *window = &planner->plan->windows[use->hook.window];
	int err = callers_find(&planner->binaries, entry, &return_addresses) ?:
			  attach_each(functions, &return_addresses, HOOK_RETURNED, 0);

	vec_for_each(place, &return_addresses)
		err = err ?: vec_push(ends, (struct spot){ *place, { SITE_AFTER_RETURN } });
	if (err || is_watch(functions))
		return err;
	planner->leaves_indirectly = true;
	return planner_add_hook(planner, use->probe->span, &returned, &window->returned_hook) ?:
		       plan_guesses(functions, entry);
}

static size_t count_stepped(const spot_vec *spots)
{
	size_t stepped = 0;

	vec_for_each(spot, spots)
		stepped += !site_is_emulated(spot->place);
	return stepped;
}

/* A return that HOOK_FINISH carries out takes one trap, on every path. */
static bool are_returns_cheaper(const struct functions *functions, const spot_vec *ends)
{
	size_t conditions = 0;

	vec_for_each(end, ends)
		conditions += end->site.condition != 0;
	return functions->planner->binaries.target->can_finish &&
	       (count_stepped(ends) || conditions > 2);
}

static int choose_ends(struct functions *functions, struct place entry, spot_vec *ends,
		       enum hook_role *role)
{
	SCOPED(spot_vec_fini) spot_vec in_callers = { 0 };
	const struct exits *exits = &functions->exits;
	const struct freedom *freedom = &functions->planner->freedom;
	bool may_move = freedom->within_function;
	int err = may_move ? spots_before_returns(exits, freedom->past_stores, ends) : 0;

	if (!may_move || are_returns_cheaper(functions, ends)) {
		ends->len = 0;
		vec_for_each(place, &exits->returns)
			err = err ?: vec_push(ends, (struct spot){ *place });
		return err;
	}
	if (err || exits->escapes || !count_stepped(ends))
		return err;

	err = find_calls(functions, entry) ?:
		      spots_after_calls(&functions->calls, freedom->past_stores, &in_callers);
	/* Nothing says which path is the hot one, so all count alike. */
	if (err || count_stepped(&in_callers) * ends->len >= count_stepped(ends) * in_callers.len)
		return err;
	*role = HOOK_RETURNED;
	ends->len = 0;
	return vec_append(ends, in_callers.at, in_callers.len);
}

static int plan_ends(struct functions *functions, struct place entry, spot_vec *ends)
{
	enum hook_role role = HOOK_RETURN;
	int err = walk(functions, entry) ?: choose_ends(functions, entry, ends, &role);

	functions->planner->watches_user_space |= is_watch(functions);
	functions->planner->returns_in_user_space |= !is_watch(functions);
	vec_for_each(end, ends)
		err = err ?: attach(functions, *end, role, 0);
	return err || !functions->exits.escapes ? err : plan_escapes(functions, entry, ends);
}

/* The registers that hold the arguments in @values. Go has three more for its parameters. */
static u32 live_registers(const struct hook *hook, u32 values)
{
	bool by_name = values & USES_FIELD;
	u32 live = by_name && (hook->flags & HOOK_GO) ? 1 << PT_R9 | 1 << PT_R10 | 1 << PT_R11 : 0;

	for (int i = 0; i < MAX_ARGS; i++)
		live |= (by_name || (values >> i & 1)) << hook->args[i].reg;
	return live;
}

static bool may_move_entry(const struct functions *functions, const struct hook *hook)
{
	const struct freedom *freedom = &functions->planner->freedom;
	const struct use *use = functions->use;

	if (hook->flags & HOOK_32BIT)
		return false;
	if (hook->role == HOOK_ACTION)
		return freedom->of_actions;
	return hook->role != HOOK_CLOSE && freedom->within_function &&
	       (use->until_return || !window_has(use->window, CLAUSE_BEFORE));
}

/* Adds places that cost less than @start, where a call of @entry begins, if there are any. */
static int find_cheap_starts(struct functions *functions, struct place entry, struct place start,
			     const struct hook *hook, spot_vec *starts)
{
	u32 kept = live_registers(hook, USES_ARGS | functions->use->values) |
		   (hook->flags & HOOK_GO ? 1 << PT_R14 : 0);
	struct spot spot = { entry };

	if (!may_move_entry(functions, hook) || site_is_emulated(start))
		return 0;
	if ((hook->flags & HOOK_GO) && spot_at_stack_check(&spot))
		return vec_push(starts, spot);

	int err = walk(functions, entry);

	if (!err && spot_after_entry(&functions->exits, kept,
				     functions->planner->freedom.past_stores, &spot))
		return vec_push(starts, spot);
	return err ?: find_calls(functions, entry) ?: spots_at_calls(&functions->calls, starts);
}

static int refuse_entry(struct functions *functions, struct place entry, struct place start)
{
	const struct use *use = functions->use;
	struct instruction first;

	if (is_glob(use->probe->name)) {
		diag("warning: leaving out %s:0x%" PRIx64 ", which cannot be probed safely",
		     entry.binary->name, entry.vaddr);
		return 0;
	}
	if (instruction_decode(start, &first) && first.may_have_shadow_stack &&
	    first.info.mnemonic == ZYDIS_MNEMONIC_CALL)
		return use_fail(functions->planner, use,
				"%s:0x%" PRIx64
				" is a call, where a probe would kill a program with "
				"a shadow stack: probe the function that it calls",
				entry.binary->name, entry.vaddr);
	return use_fail(functions->planner, use,
			"the code at %s:0x%" PRIx64 " cannot be probed safely: "
			"trace its caller, or use none of its arguments",
			entry.binary->name, entry.vaddr);
}

static int attach_starts(struct functions *functions, struct place entry, const spot_vec *starts,
			 struct hook *hook)
{
	struct planner *planner = functions->planner;
	const struct use *use = functions->use;
	struct probe_types types;
	int err = 0;

	probe_types_init(&types, planner, entry);
	probe_types_add_function(&types, use, hook);
	if (!is_watch(functions))
		err = plan_part(planner, use, &functions->entries, entry, *starts->at, &types.values.is_part) ?:
			      planner_set_routine(planner, use, &types.values, hook);
	vec_for_each(start, starts)
		err = err								      ?:
			      planner_attach_site(planner, use->probe->span, *start, 0, hook) ?:
			      probe_types_add_forms(&types,
						    start->place.vaddr + start->site.distance);
	return err;
}

static int plan_entry(struct functions *functions, struct place entry, const spot_vec *ends)
{
	SCOPED(spot_vec_fini) spot_vec starts = { 0 };
	const struct use *use = functions->use;
	struct hook hook = use->hook;
	struct place start = site_start(entry), settled = start;

	hook.flags |= hook_flags_at(entry);
	hook_set_call_args(&hook);
	functions->planner->opens_in_go |=
		(hook.role == HOOK_OPEN || hook.role == HOOK_JOIN) && (hook.flags & HOOK_GO);

	int err = find_cheap_starts(functions, entry, start, &hook, &starts);

	if (!err && !starts.len) {
		if (!site_settle(&settled, live_registers(&hook, use->values)))
			return refuse_entry(functions, entry, start);
		err = vec_push(&starts, (struct spot){ settled });
	}
	for (; use->until_return && start.vaddr <= settled.vaddr; start.vaddr++)
		if (exits_jump_to(&functions->exits, start))
			hook.flags |= HOOK_LOOPS;
	return err						       ?:
		       attach_starts(functions, entry, &starts, &hook) ?:
		       planner_outline(functions->planner, entry, &starts, ends);
}

int plan_function(struct planner *planner, const struct use *use)
{
	SCOPED(functions_fini)
	struct functions functions = { planner, use, .exits = { &planner->binaries } };
	const place_vec *entries = &functions.entries;
	int err = planner_find_functions(planner, use, &functions.entries);

	if (!err && !entries->len)
		return plan_kprobe(planner, use);
	/* All the exits come first, as one function may jump to another's entry. */
	for (size_t i = 0; !err && i < entries->len; i++) {
		err = vec_push(&functions.ends, (spot_vec){ 0 });
		if (!err && use->until_return)
			err = plan_ends(&functions, entries->at[i], &functions.ends.at[i]);
	}
	for (size_t i = 0; !err && i < entries->len; i++)
		err = plan_entry(&functions, entries->at[i], &functions.ends.at[i]);
	return err ?: planner_warn_of_functions(planner, use, entries);
}

int plan_return_site(struct uprobe_site *site)
{
	SCOPED(binaries_fini) struct binaries binaries = { 0 };
	struct place place;

	int err = binaries_open(&binaries, "", site->path, RANK_NAMED, &place.binary);
	if (err)
		return err;

	if (!binary_is_x86(place.binary) ||
	    !image_offset_to_vaddr(place.binary->image, site->file_off, &place.vaddr) ||
	    !site_starts_instruction(place) || !site_settle(&place, 1 << PT_AX) ||
	    !image_vaddr_to_offset(place.binary->image, place.vaddr, &site->file_off))
		return -EOPNOTSUPP;
	site->site.price = site_is_emulated(place) ? PRICE_EMULATED : PRICE_STEPPED;
	return 0;
}
