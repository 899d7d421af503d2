/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kinds of probe share while a plan is made. Errors are reported, but for -ENOMEM. */
#pragma once

#include "probe/kernel.h"
#include "probe/plan.h"
#include "probe/site.h"
#include "script/codegen.h"

struct planner {
	const struct script *script;
	struct plan *plan;
	struct codegen codegen;
	struct modules modules;
	struct kernel_symbols kernel;
	field_vec open_fields; /* of the current window's first opening tracepoint */
	bool returns_in_user_space; /* some window does */
};

/* A probe, and what its hits are for. */
struct use {
	const struct probe *probe;
	const struct script_window *window; /* NULL in an `on` block */
	const struct expr *predicate, *statements;
	struct hook hook; /* its role, window and, unless that reads fields, routine */
	u32 values; /* the USES_ bits of all that is computed from a hit */
	bool until_return;
};

#define use_fail(planner, use, ...) script_fail((planner)->script, (use)->probe->span, __VA_ARGS__)

/* hooks.c: each makes @hook run at one more place, unless it already does. */
int planner_attach(struct planner *planner, struct span span, enum attach_kind kind,
		   const char *name, const struct hook *hook);
int planner_attach_site(struct planner *planner, struct span span, struct place place,
			u64 semaphore_vaddr, const struct hook *hook);
/* Gives the index of a hook equal to @hook. */
int planner_add_hook(struct planner *planner, struct span span, const struct hook *hook,
		     u32 *index);
/* Sets the arguments of @hook for the entry of a function, by its flags. */
void hook_set_call_args(struct hook *hook);

/* lookup.c: the files that the probe names, else all the target's. */
int planner_find_modules(struct planner *planner, const struct use *use, module_vec *found);
/* Gives the entries of the probe's functions. A bare name that the kernel has gives none. */
int planner_find_functions(struct planner *planner, const struct use *use, place_vec *entries);

int plan_function(struct planner *planner, const struct use *use);
/* Adds the probes that see a call being unwound. */
int plan_unwinders(struct planner *planner);
int plan_usdt(struct planner *planner, const struct use *use);
int plan_kprobe(struct planner *planner, const struct use *use);
int plan_tracepoint(struct planner *planner, const struct use *use);

/*
 * inlined.c: writes the functions that @name was inlined into as "a, b, c"; "" if there are none.
 */
void inlined_callers(const struct module *module, const char *name, char *text, size_t size);
