// SPDX-License-Identifier: GPL-2.0-only
/* Plans the uprobes of user functions: at their entries, and wherever their calls may end. */
#include "base/diag.h"
#include "probe/exits.h"
#include "probe/name.h"
#include "probe/planner.h"
#include "probe/types.h"

static u8 flags_at(struct place place)
{
	if (binary_is_32bit(place.binary))
		return HOOK_32BIT;
	return site_is_go(place) ? HOOK_GO : 0;
}

static int attach_each(struct planner *planner, const struct use *use, const place_vec *places,
		       enum hook_role role, u8 flags)
{
	int err = 0;

	for (size_t i = 0; !err && i < places->len; i++) {
		struct hook hook = { .role = role, .flags = flags | flags_at(places->at[i]) };

		err = planner_attach_site(planner, use->probe->span, places->at[i], 0, &hook);
	}
	return err;
}

static int plan_guesses(struct planner *planner, const struct use *use, struct place entry)
{
	SCOPED(place_vec_fini) place_vec returns = { 0 };
	SCOPED(place_vec_fini) place_vec return_addresses = { 0 };

	/* A pattern may match thousands of functions, and their guesses would be much the same. */
	if (is_glob(use->probe->name) && planner->guessed == entry.binary)
		return 0;

	int err = guesses_find(&planner->binaries, entry, &returns, &return_addresses);

	if (returns.len || return_addresses.len)
		planner->guessed = entry.binary;
	return err								      ?:
		       attach_each(planner, use, &returns, HOOK_RETURN, HOOK_GUESSED) ?:
		       attach_each(planner, use, &return_addresses, HOOK_RETURNED, HOOK_GUESSED);
}

static int plan_exits(struct planner *planner, const struct use *use, struct place entry,
		      struct exits *exits)
{
	SCOPED(place_vec_fini) place_vec return_addresses = { 0 };
	struct hook returned = { .role = HOOK_RETURNED, .flags = flags_at(entry) };
	struct window_plan *window = &planner->plan->windows[use->hook.window];

	planner->returns_in_user_space = true;
	exits->returns.len = 0;

	int err = exits_add(exits, entry) ?:
			  attach_each(planner, use, &exits->returns, HOOK_RETURN, 0);
	if (err || !exits->escapes)
		return err;

	planner->leaves_indirectly = true;
	return planner_add_hook(planner, use->probe->span, &returned, &window->returned_hook) ?:
		       callers_find(&planner->binaries, entry, &return_addresses)	      ?:
		       attach_each(planner, use, &return_addresses, HOOK_RETURNED, 0)	      ?:
		       plan_guesses(planner, use, entry);
}

/* The registers that hold the arguments in @values. */
static u32 live_registers(const struct hook *hook, u32 values)
{
	u32 live = 0;

	for (int i = 0; i < MAX_ARGS; i++)
		live |= (values >> i & 1) << hook->args[i].reg;
	return live;
}

static void find_types(const struct use *use, struct place entry, const struct hook *hook,
		       struct signature *signature)
{
	if (!(use->values & (USES_ARGS | USES_RETVAL)))
		return;
	types_from_dwarf(entry, hook, signature);
	types_from_code(entry, hook, use->values, signature);
}

static int plan_entry(struct planner *planner, const struct use *use, const place_vec *entries,
		      struct place entry, const struct exits *exits)
{
	struct probe_values values = { 0 };
	struct hook hook = use->hook;
	struct instruction first;

	hook.flags = flags_at(entry);
	hook_set_call_args(&hook);
	planner->opens_in_go |= hook.role == HOOK_OPEN && (hook.flags & HOOK_GO);

	struct place start = hook.flags & HOOK_GO ? site_after_stack_check(entry) : entry;
	struct place site = start;

	if (!site_settle(&site, live_registers(&hook, use->values)) ||
	    !instruction_decode(site, &first)) {
		if (!is_glob(use->probe->name) && instruction_decode(start, &first) &&
		    first.may_have_shadow_stack && first.info.mnemonic == ZYDIS_MNEMONIC_CALL)
			return use_fail(
				planner, use,
				"%s:0x%" PRIx64
				" is a call, where a probe would kill a program with a shadow stack: probe the function that it calls",
				entry.binary->name, entry.vaddr);
		if (!is_glob(use->probe->name))
			return use_fail(planner, use,
					"the code at %s:0x%" PRIx64 " cannot be probed safely: "
					"trace its caller, or use none of its arguments",
					entry.binary->name, entry.vaddr);
		diag("warning: leaving out %s:0x%" PRIx64 ", which cannot be probed safely",
		     entry.binary->name, entry.vaddr);
		return 0;
	}
	for (; use->until_return && start.vaddr <= site.vaddr; start.vaddr++)
		if (exits_jump_to(exits, start))
			hook.flags |= HOOK_LOOPS;
	if (use->until_return && first.info.mnemonic == ZYDIS_MNEMONIC_RET)
		hook.flags |= HOOK_AT_RETURN;
	find_types(use, entry, &hook, &values.signature);
	return plan_part(planner, use, entries, entry, site, &values.is_part) ?:
		       planner_set_routine(planner, use, &values, &hook)      ?:
		       planner_attach_site(planner, use->probe->span, site, 0, &hook);
}

int plan_function(struct planner *planner, const struct use *use)
{
	SCOPED(exits_fini) struct exits exits = { &planner->binaries };
	SCOPED(place_vec_fini) place_vec entries = { 0 };
	int err = planner_find_functions(planner, use, &entries);

	if (!err && !entries.len)
		return plan_kprobe(planner, use);
	for (size_t i = 0; !err && use->until_return && i < entries.len; i++)
		err = plan_exits(planner, use, entries.at[i], &exits);
	for (size_t i = 0; !err && i < entries.len; i++)
		err = plan_entry(planner, use, &entries, entries.at[i], &exits);
	return err ?: planner_warn_of_functions(planner, use, &entries);
}

/* Newer versions of rustc put the names of their runtime in a crate whose hash varies. */
static bool is_unwinder(const char *symbol, const char *name)
{
	if (symbol[0] == '_' && symbol[1] == 'R' && !strncmp(name, "__rust", 6))
		return strstr(symbol, name);
	return *symbol == *name && !strcmp(symbol, name);
}

static int plan_unwinder(struct planner *planner, struct binary *binary,
			 const struct symbol *symbol)
{
	/* A HOOK_CATCH runs once the stack has been unwound to the frame that catches. */
	static const struct {
		const char *name;
		enum hook_role role;
	} unwinders[] = {
		{ "__cxa_begin_catch", HOOK_CATCH }, { "runtime.deferreturn", HOOK_CATCH },
		{ "longjmp", HOOK_LONGJMP },	     { "siglongjmp", HOOK_LONGJMP },
		{ "__longjmp_chk", HOOK_LONGJMP },   { "__rust_panic_cleanup", HOOK_CATCH },
	};

	for (size_t i = 0; i < ARRAY_SIZE(unwinders); i++) {
		if (!is_unwinder(symbol->name, unwinders[i].name))
			continue;

		struct place site = { binary, symbol->vaddr };
		struct hook hook = { .role = unwinders[i].role, .flags = flags_at(site) };

		if ((hook.role == HOOK_CATCH || !hook.flags) && site_settle(&site, 1 << PT_DI))
			return planner_attach_site(planner, (struct text_range){ 0 }, site, 0,
						   &hook);
	}
	return 0;
}

int plan_unwinders(struct planner *planner)
{
	int err = 0;

	vec_for_each(binary, &planner->binaries.all) {
		size_t len = 0;
		const struct symbol *symbols =
			(*binary)->has_libraries ? image_symbols((*binary)->image, &len) : NULL;

		for (size_t i = 0; !err && i < len; i++)
			err = plan_unwinder(planner, *binary, &symbols[i]);
	}
	return err;
}

int plan_return_site(const char *path, u64 *file_off)
{
	SCOPED(binaries_fini) struct binaries binaries = { 0 };
	struct place site;

	int err = binaries_open(&binaries, "", path, RANK_NAMED, &site.binary);
	if (err)
		return err;

	if (!binary_is_x86(site.binary) ||
	    !image_offset_to_vaddr(site.binary->image, *file_off, &site.vaddr) ||
	    !site_starts_instruction(site) || !site_settle(&site, 1 << PT_AX) ||
	    !image_vaddr_to_offset(site.binary->image, site.vaddr, file_off))
		return -EOPNOTSUPP;
	return 0;
}
