// SPDX-License-Identifier: GPL-2.0-only
/* Walks a script, and hands each probe to the planner of its kind. */
#include <stdio.h>

#include "base/diag.h"
#include "probe/planner.h"

static int plan_signal(struct planner *planner, const struct use *use)
{
	struct probe_values values = { .signature = { { declared_type(4, true),
							declared_type(8, true) } } };
	struct hook hook = use->hook;

	hook.signal = use->probe->signal;
	hook.args[0] = (struct arg){ ARG_REG, PT_DI };
	hook.args[1] = (struct arg){ ARG_REG, PT_SI };
	return planner_set_routine(planner, use, &values, &hook) ?:
		       planner_attach(planner, use->probe->span, ATTACH_SIGNAL, NULL, &hook);
}

static int plan_probe(struct planner *planner, const struct use *use)
{
	switch (use->probe->kind) {
	case PROBE_USDT:
		return plan_usdt(planner, use);
	case PROBE_KPROBE:
	case PROBE_KRETPROBE:
		return plan_kprobe(planner, use);
	case PROBE_TRACEPOINT:
		return plan_tracepoint(planner, use);
	case PROBE_SIGNAL:
		return plan_signal(planner, use);
	case PROBE_MANUAL:
		if (use->is_typed)
			return use_fail(planner, use,
					"'manual' has no types: give it a window of its own");
		return planner_attach(planner, use->probe->span, ATTACH_MANUAL, NULL, &use->hook);
	default:
		return plan_function(planner, use);
	}
}

static u32 values_of(const struct expr *statements)
{
	u32 values = 0;

	for (; statements; statements = statements->next)
		values |= statements->uses;
	return values;
}

static int plan_event(struct planner *planner, const struct event *event, struct use use)
{
	int err = 0;

	use.predicate = event->predicate;
	use.key = event->key;
	use.own_values = values_of(use.predicate) | values_of(use.key) | values_of(use.statements);
	use.values |= use.own_values;
	planner->variants_len = 0;
	for (use.probe = event->probes; !err && use.probe; use.probe = use.probe->next) {
		if (use.key && use.hook.role != HOOK_CLOSE) {
			use.until_return = probe_is_function(use.probe);
			use.hook.flags = use.until_return * HOOK_ADDS_CALL;
		}
		err = plan_probe(planner, &use);
	}
	return err;
}

static int plan_window(struct planner *planner, u32 index)
{
	const struct script_window *window = &planner->script->windows[index];
	struct window_plan *plan = &planner->plan->windows[index];
	struct use close = { .window = window, .hook = { HOOK_CLOSE, index } };
	struct use open = { .window = window,
			    .hook = { HOOK_OPEN, index },
			    .values = values_of(window->keep),
			    .until_return = window->closes_on_return };
	struct use watch = { .window = window,
			     .hook = { HOOK_WATCH, index, .moment = HOOK_OPEN },
			     .until_return = true };

	plan->name = strdup(window->name);
	if (!plan->name)
		return -ENOMEM;
	for (u32 i = 0; i < window->notes_len; i++) {
		snprintf(plan->note_names[i], sizeof(plan->note_names[i]), "%s",
			 window->notes[i].name);
		open.values |= window->notes[i].value->uses;
	}
	close.values = open.values & USES_RETVAL;
	if (!window->closes_on_return)
		open.values &= ~USES_RETVAL;
	open.is_typed = open.values & USES_TYPES;
	planner->closers = 0;
	planner->leaves_indirectly = false;
	planner->window_signature = (struct signature){ 0 };
	codegen_window(&planner->codegen);

	int err = plan_event(planner, &window->close, close) ?:
			  plan_event(planner, &window->open, open);

	for (const struct event *join = window->joins; !err && join; join = join->next)
		err = plan_event(planner, join,
				 (struct use){ .window = window, .hook = { HOOK_JOIN, index } });
	err = err ?: plan_event(planner, &window->watch, watch);
	if (!err && !open.is_typed)
		err = codegen_judging(
			&planner->codegen, index,
			&(struct probe_values){ .signature = planner->window_signature },
			&planner->plan->rules.windows[index].judging);
	planner->plan->rules.windows[index].leaves_indirectly = planner->leaves_indirectly;
	return err;
}

/*
 * At one place, `on` blocks run first, then what closes windows, then what opens them. A call may
 * begin and return at one place, and the instruction itself comes last. A watched call lies inside
 * its window.
 */
static int attach_rank(const struct plan *plan, const struct attachment *attachment)
{
	static const u8 ranks[] = {
		[HOOK_ACTION] = 0,  [HOOK_CLOSE] = 1,  [HOOK_RETURNED] = 1, [HOOK_CATCH] = 1,
		[HOOK_LONGJMP] = 1, [HOOK_PARK] = 1,   [HOOK_READY] = 1,    [HOOK_OPEN] = 2,
		[HOOK_JOIN] = 3,    [HOOK_RETURN] = 4, [HOOK_RESUME] = 5,   [HOOK_FINISH] = 6
	};
	const struct hook *hook = &plan->rules.hooks[attachment->hook];
	int step = hook->role != HOOK_WATCH  ? 3 * ranks[hook->role] :
		   hook->moment == HOOK_OPEN ? 3 * ranks[HOOK_JOIN] + 1 :
					       3 * ranks[hook->moment] - 1;
	int rank = step * MAX_HOOKS + attachment->hook;

	/* The kernel runs the handlers of a uprobe or kprobe from the newest to the oldest. */
	return attachment->kind <= ATTACH_KRETPROBE ? -rank : rank;
}

static int compare_attachments(const void *a, const void *b, void *plan)
{
	return attach_rank(plan, a) - attach_rank(plan, b);
}

static int gather_tracepoint_hooks(struct plan *plan)
{
	vec_for_each(attachment, &plan->attachments) {
		struct attachment *first = plan->attachments.at;
		u32 len = 0;

		if (attachment->kind != ATTACH_TRACEPOINT)
			continue;
		while (first->kind != ATTACH_TRACEPOINT ||
		       strcmp(first->name, attachment->name) != 0)
			first++;
		while (first->cookie >> len * COOKIE_BITS)
			len++;
		if (len == MAX_TRACEPOINT_HOOKS)
			return fail(-EINVAL, "the script uses the tracepoint %s more than %d times",
				    first->name, MAX_TRACEPOINT_HOOKS);
		first->cookie |= (attachment->hook + 1ULL) << len * COOKIE_BITS;
		plan->rules.tracepoint_hooks = MAX(plan->rules.tracepoint_hooks, len + 1);
	}
	return 0;
}

static bool has_address(const struct event *event)
{
	for (const struct probe *probe = event->probes; probe; probe = probe->next)
		if (probe->name && !strncmp(probe->name, "0x", 2))
			return true;
	return false;
}

/* A closing probe, the trigger of a look-back and a probe at an address stay where they are. */
static struct freedom freedom_of(const struct script *script)
{
	bool has_addresses = false, has_ends = false;
	u32 values = 0;

	for (const struct action *action = script->actions; action; action = action->next) {
		has_addresses |= has_address(&action->event);
		values |= values_of(action->event.predicate) | values_of(action->statements);
	}
	for (u32 i = 0; i < script->windows_len; i++) {
		const struct script_window *window = &script->windows[i];

		/* An address in a `close return` window is always a function's start. */
		has_addresses |= (has_address(&window->open) && !window->closes_on_return) ||
				 has_address(&window->close);
		has_ends |= window->close.probes || window_has(window, CLAUSE_BEFORE);
		for (const struct event *join = window->joins; join; join = join->next)
			values |= values_of(join->predicate) | values_of(join->key);
		values |= values_of(window->open.predicate) | values_of(window->open.key) |
			  (window_find_use(window, USES_MEMORY | USES_FIELD) ? USES_MEMORY : 0);
	}
	return (struct freedom){ !has_addresses, !has_addresses && !has_ends,
				 !has_addresses && !has_ends && !script->actions,
				 !(values & (USES_MEMORY | USES_FIELD)) };
}

static void planner_fini(struct planner *planner)
{
	binaries_fini(&planner->binaries);
	kernel_symbols_fini(&planner->kernel);
	codegen_fini(&planner->codegen);
	vec_fini(&planner->examined);
}

int plan_new(const struct script *script, const struct plan_target *target, struct plan **out)
{
	AUTO(plan_free) struct plan *plan = calloc(1, sizeof(*plan));
	if (!plan)
		return -ENOMEM;

	SCOPED(planner_fini)
	struct planner planner = {
		script, plan, { script, &plan->rules, plan->note_forms }, { .target = target }
	};
	int err = 0;

	plan->sees_wakers = !target->ignores_wakers;
	planner.freedom = freedom_of(script);
	planner.binaries.is_any_process = !target->command && !target->pids_len;
	for (const struct action *action = script->actions; !err && action; action = action->next)
		err = plan_event(&planner, &action->event,
				 (struct use){ .statements = action->statements });
	for (u32 i = 0; !err && i < script->windows_len; i++)
		err = plan_window(&planner, i);
	codegen_calls(&planner.codegen);
	if (!err && (planner.returns_in_user_space || planner.watches_user_space))
		err = plan_unwinders(&planner);
	if (!err && planner.returns_in_user_space)
		err = plan_switchers(&planner);
	if (!err && planner.opens_in_go)
		err = plan_go_schedulers(&planner);
	if (err)
		return err;

	if (plan->attachments.len)
		qsort_r(plan->attachments.at, plan->attachments.len, sizeof(*plan->attachments.at),
			compare_attachments, plan);
	err = plan_settle_sites(plan) ?: gather_tracepoint_hooks(plan);
	if (!err)
		*out = TAKE(plan);
	return err;
}

static void free_forms(struct plan *plan)
{
	struct call_forms *forms;

	for (size_t cursor = 0; (forms = table_next(&plan->forms, &cursor));) {
		form_fini(&forms->parameters);
		form_fini(&forms->result);
	}
	table_fini_owned(&plan->forms);
	for (u32 i = 0; i < plan->rules.judgings_len; i++)
		for (u32 note = 0; note < MAX_NOTES; note++)
			form_fini(&plan->note_forms[i][note]);
}

void plan_free(struct plan *plan)
{
	free_forms(plan);
	vec_for_each(attachment, &plan->attachments) {
		vec_for_each(site, &attachment->sites)
			free(site->path);
		vec_fini(&attachment->sites);
		vec_fini(&attachment->vaddrs);
		free(attachment->name);
	}
	vec_fini(&plan->attachments);
	vec_for_each(file, &plan->files)
		free(file->path);
	vec_fini(&plan->files);
	vec_for_each(outline, &plan->outlines) {
		free(outline->name);
		free(outline->sites);
	}
	vec_fini(&plan->outlines);
	for (int i = 0; i < MAX_SCRIPT_WINDOWS; i++)
		free(plan->windows[i].name);
	free(plan);
}
