/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kinds of probe share while a plan is made. Errors are reported, but for -ENOMEM. */
#pragma once

#include "probe/kernel.h"
#include "probe/plan.h"
#include "probe/site.h"
#include "script/codegen.h"

#define VARIANTS_MAX 16

/* The routine of an event, for probes with these types. */
struct variant {
	struct signature signature;
	bool is_part;
	u32 routine, key;
};

/* How far a script's probes may move without firing in another order. */
struct freedom {
	bool within_function, of_actions, to_callers;
	bool past_stores; /* it reads no memory, so an instruction that is passed may write some */
};

struct planner {
	const struct script *script;
	struct plan *plan;
	struct codegen codegen;
	struct binaries binaries;
	struct kernel_symbols kernel;
	struct parameter closing_result; /* of the current window's only closing probe */
	u32 closers; /* how many closing probes it has */
	struct signature window_signature; /* of all the current window's probes */
	struct variant variants[VARIANTS_MAX]; /* of the current event */
	u32 variants_len;
	VEC(const struct probe *) examined; /* for warnings */
	struct freedom freedom;
	bool returns_in_user_space; /* some window does */
	bool watches_user_space; /* some window does */
	bool opens_in_go; /* some window does */
	bool leaves_indirectly; /* a function of the current window may leave by an indirect jump */
	const struct binary *guessed; /* the last binary for which guesses were planned */
};

/* A probe, and what its hits are for. */
struct use {
	const struct probe *probe;
	const struct script_window *window; /* NULL in an `on` block */
	const struct expr *predicate, *statements, *key;
	struct hook hook; /* its role and window */
	u32 values; /* the USES_ bits of all that is computed from a hit */
	u32 own_values; /* those of the predicate, the key and the statements */
	bool until_return;
	bool is_typed; /* its window computes with types, and so has a judging for each probe */
};

#define use_fail(planner, use, ...) script_fail((planner)->script, (use)->probe->span, __VA_ARGS__)

/* hooks.c: each makes @hook run at one more place, unless it already does. */
int planner_attach(struct planner *planner, struct text_range span, enum attach_kind kind,
		   const char *name, const struct hook *hook);
int planner_attach_site(struct planner *planner, struct text_range span, struct spot spot,
			u64 semaphore_vaddr, const struct hook *hook);
/* Gives the attachment of @hook to many kernel functions, to add their addresses to. */
int planner_attach_many(struct planner *planner, const struct use *use, enum attach_kind kind,
			const struct hook *hook, struct attachment **out);
/* Charges each instruction's price to just one of its hooks. Sort the attachments first. */
int plan_settle_sites(struct plan *plan);
/* Gives the index of a hook equal to @hook. */
int planner_add_hook(struct planner *planner, struct text_range span, const struct hook *hook,
		     u32 *index);
/* The HOOK_ flags of the code at @place. */
u8 hook_flags_at(struct place place);
/* Sets the arguments of @hook for the entry of a function, by its flags. */
void hook_set_call_args(struct hook *hook);

/* routine.c: sets the routines of @hook, for a probe that has @values. */
int planner_set_routine(struct planner *planner, const struct use *use,
			const struct probe_values *values, struct hook *hook);

/* lookup.c: the files that the probe names, else all the target's. */
int planner_find_binaries(struct planner *planner, const struct use *use, binary_vec *found);
/* Gives the entries of the probe's functions. A bare name that the kernel has gives none. */
int planner_find_functions(struct planner *planner, const struct use *use, place_vec *entries);

/* caveats.c */
int planner_warn_of_functions(struct planner *planner, const struct use *use,
			      const place_vec *entries);

/*
 * part.c: if @entry, whose probe is at @site, is the split-off part of another of @entries, adds
 * the probes that keep one call from counting twice, and sets @is_guarded.
 */
int plan_part(struct planner *planner, const struct use *use, const place_vec *entries,
	      struct place entry, struct spot site, bool *is_guarded);

/* outline.c: if the target asks for them, adds one of the function at @entry to the plan. */
int planner_outline(struct planner *planner, struct place entry, const spot_vec *entries,
		    const spot_vec *exits);

int plan_function(struct planner *planner, const struct use *use);
/* unwinders.c: adds the probes that see a call being unwound. */
int plan_unwinders(struct planner *planner);
/* switchers.c and go_scheduler.c: add those that follow fibers and goroutines. */
int plan_switchers(struct planner *planner);
int plan_go_schedulers(struct planner *planner);
int plan_usdt(struct planner *planner, const struct use *use);
int plan_kprobe(struct planner *planner, const struct use *use);
int plan_tracepoint(struct planner *planner, const struct use *use);

/*
 * inlined.c: writes the functions that @name was inlined into as "a, b, c"; "" if there are none.
 * If it has @entries of its own, a large binary is searched only in their units.
 */
void inlined_callers(struct binary *binary, const char *name, const place_vec *entries, char *text,
		     size_t size);
