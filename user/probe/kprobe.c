// SPDX-License-Identifier: GPL-2.0-only
/* Plans probes on kernel functions. The kernel's stacks do not move, so a kretprobe is safe. */
#include <stdio.h>

#include "base/diag.h"
#include "probe/name.h"
#include "probe/planner.h"
#include "probe/types.h"

#define FUNCTIONS_MAX 128
#define WATCHED_FUNCTIONS_MAX 2048

typedef VEC(const struct kernel_function *) function_vec;

static void function_vec_fini(function_vec *functions)
{
	vec_fini(functions);
}

static int report_missing(struct planner *planner, const struct use *use)
{
	struct suggestions near = { .wanted = use->probe->name };

	script_report(planner->script, use->probe->span, "the kernel has no function '%s'",
		      use->probe->name);
	vec_for_each(function, &planner->kernel.functions)
		suggestions_offer(&near, function->name);
	if (!suggestions_report(&near))
		diag_hint("it may have been inlined, or be in a module that is not loaded");
	if (use->probe->kind == PROBE_FUNCTION)
		diag_hint(
			"with no command or process to look in, write a user function as FILE:FUNC");
	return -EINVAL;
}

/* Whether ftrace's list @traceable, which may be empty, leaves room for a probe on @name. */
static bool is_traceable(const byte_vec *traceable, const char *name)
{
	size_t len = strlen(name);
	const char *text = (const char *)traceable->at;

	if (!traceable->len)
		return true;
	for (const char *at = text; (at = strstr(at, name)); at++)
		if ((at == text || at[-1] == '\n') && strchr(" \n", at[len]))
			return true;
	return false;
}

/* A glob leaves out what cannot be probed; a name fails on it. */
static int find_functions(struct planner *planner, const struct use *use, enum name_match least,
			  function_vec *found)
{
	SCOPED(byte_vec_fini) byte_vec traceable = { 0 };
	const char *pattern = use->probe->name, *refusal = NULL;
	u32 max = use->hook.role == HOOK_WATCH ? WATCHED_FUNCTIONS_MAX : FUNCTIONS_MAX;
	bool as_glob = is_glob(pattern);

	if (as_glob && sysfile_read_all(planner->binaries.target->tracefs_fd,
					"available_filter_functions", &traceable))
		traceable.len = 0;
	vec_for_each(function, &planner->kernel.functions) {
		if (name_match(pattern, as_glob, function->name) < least)
			continue;

		const char *reason = kernel_function_refusal(function);

		refusal = reason ?: refusal;
		if (reason || !is_traceable(&traceable, function->name))
			continue;
		if (found->len == max)
			return use_fail(
				planner, use,
				"this matches more than %u kernel functions: narrow the pattern",
				max);
		if (vec_push(found, function))
			return -ENOMEM;
	}
	if (refusal && !found->len)
		return use_fail(planner, use, "cannot probe %s: %s", pattern, refusal);
	return 0;
}

static int plan_one(struct planner *planner, const struct use *use, const function_vec *all,
		    const struct kernel_function *function)
{
	struct hook hook = use->hook, returned = { .role = HOOK_RETURNED };
	struct text_range span = use->probe->span;
	const char *name = function->name;
	struct probe_types types;
	char address[24];

	/* The kernel refuses a name that several functions have, so those go by address. */
	snprintf(address, sizeof(address), "0x%" PRIx64, function->vaddr);
	vec_for_each(other, all)
		if (*other != function && function->vaddr &&
		    !strcmp((*other)->name, function->name))
			name = address;

	hook_set_call_args(&hook);
	probe_types_init(&types, planner, (struct place){ 0 });
	probe_types_add_kernel_function(&types, function, &hook);

	int err = planner_set_routine(planner, use, &types.values, &hook);
	if (err)
		return err;

	if (use->probe->kind == PROBE_KRETPROBE)
		return planner_attach(planner, span, ATTACH_KRETPROBE, name, &hook);
	err = planner_attach(planner, span, ATTACH_KPROBE, name, &hook) ?:
		      probe_types_add_forms(&types, function->vaddr);
	if (!err && use->until_return)
		err = planner_attach(planner, span, ATTACH_KRETPROBE, name, &returned);
	return err;
}

static int add_watched(struct planner *planner, const struct use *use, enum attach_kind kind,
		       const struct hook *hook, u64 vaddr)
{
	struct attachment *attachment;
	int err = planner_attach_many(planner, use, kind, hook, &attachment);

	if (err)
		return err;
	vec_for_each(known, &attachment->vaddrs)
		if (*known == vaddr)
			return 0;
	return vec_push(&attachment->vaddrs, vaddr);
}

/* To set and remove a kprobe for each of hundreds of functions would take minutes. */
static int plan_watch(struct planner *planner, const struct use *use,
		      const struct kernel_function *function)
{
	struct hook entry = use->hook, end = { HOOK_WATCH, .moment = HOOK_RETURNED };
	struct probe_types types;

	hook_set_call_args(&entry);
	probe_types_init(&types, planner, (struct place){ 0 });
	probe_types_add_kernel_function(&types, function, &entry);
	return add_watched(planner, use, ATTACH_KERNEL_ENTRIES, &entry, function->vaddr)       ?:
		       add_watched(planner, use, ATTACH_KERNEL_RETURNS, &end, function->vaddr) ?:
		       probe_types_add_forms(&types, function->vaddr);
}

/* Unlike part.c, this has no code to read, to tell a direct call of a part from its head's. */
static void warn_of_parts(const struct planner *planner, const char *name)
{
	vec_for_each(function, &planner->kernel.functions)
		if (name_match(name, false, function->name) == MATCH_PART)
			diag("warning: some calls of %s go straight to %s: add kprobe:%s to see them",
			     name, function->name, function->name);
}

int plan_kprobe(struct planner *planner, const struct use *use)
{
	SCOPED(function_vec_fini) function_vec found = { 0 };
	int err = kernel_symbols_read(&planner->kernel);

	if (err && err != -ENOMEM)
		return fail_errno(err, "cannot read /proc/kallsyms");
	err = err ?: find_functions(planner, use, MATCH_CLONE, &found);
	if (!err && found.len && !is_glob(use->probe->name))
		warn_of_parts(planner, use->probe->name);
	if (!err && !found.len)
		err = find_functions(planner, use, MATCH_PART, &found);
	if (!err && !found.len)
		return report_missing(planner, use);
	for (size_t i = 0; !err && i < found.len; i++)
		err = use->hook.role == HOOK_WATCH ? plan_watch(planner, use, found.at[i]) :
						     plan_one(planner, use, &found, found.at[i]);
	return err;
}
