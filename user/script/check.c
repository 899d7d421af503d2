// SPDX-License-Identifier: GPL-2.0-only
/* Checks that a window's clauses go together, and that each value exists where it is used. */
#include "script/parser.h"

#define USES_PARAMETERS (USES_ARGS | USES_FIELD)

static u32 values_at(const struct probe *probe)
{
	switch (probe->kind) {
	case PROBE_KRETPROBE:
		return USES_RETVAL;
	case PROBE_TRACEPOINT:
		return USES_FIELD;
	case PROBE_SIGNAL:
		return 3; /* the number and the fault address */
	case PROBE_MANUAL:
		return 0;
	case PROBE_USDT:
		return USES_ARGS;
	default:
		return USES_PARAMETERS;
	}
}

/* The values that every probe of @event has. */
static u32 values_of(const struct event *event)
{
	u32 values = event->probes ? ~0U : 0;

	for (const struct probe *probe = event->probes; probe; probe = probe->next)
		values &= values_at(probe);
	return values;
}

static int check_uses(const struct script *script, const struct expr *expr, u32 available)
{
	const struct expr *value = expr_find_use(expr, ~(available | USES_MEMORY | USES_TYPES));
	const char *reason = "functions and USDT probes have arg0 to arg5, signals have arg0 and "
			     "arg1, and tracepoints have args.NAME";

	if (!value)
		return 0;
	if (value->uses & USES_RETVAL)
		reason = "it is known at a kretprobe, and to 'keep' and 'note' after a return";
	else if (value->uses & USES_DURATION)
		reason = "it is known only as a window closes: use it in 'keep' or 'note'";
	else if (value->uses & USES_FIELD)
		reason = "functions have parameters, and tracepoints have fields as they fire; an "
			 "'on' block can save one in a @variable";
	return script_fail(script, value->span, "there is no %.*s here: %s",
			   RANGE_TEXT(script, value->span), reason);
}

static int check_returns(const struct script *script, const struct script_window *window)
{
	const struct expr *value = window_has(window, CLAUSE_AT) ?
					   window_find_use(window, USES_DURATION | USES_RETVAL) :
					   NULL;

	if (value && window_has(window, CLAUSE_AFTER))
		return script_fail(script, value->span,
				   "with %.*s, the window looks back from the end of the call: "
				   "leave out 'after'",
				   RANGE_TEXT(script, value->span));
	for (const struct probe *probe = window->open.probes; probe; probe = probe->next) {
		if (!window->closes_on_return || probe_is_function(probe))
			continue;
		if (value)
			return script_fail(
				script, value->span,
				"only a call has a %.*s, and %.*s is a moment: look back "
				"from a function, or choose events with a /predicate/",
				RANGE_TEXT(script, value->span), RANGE_TEXT(script, probe->span));
		return script_fail(script, probe->span,
				   "only a function returns: close this window with a probe, "
				   "or use 'for TIME'");
	}
	return 0;
}

static int check_ranking(const struct script *script, const struct script_window *window)
{
	for (enum clause clause = CLAUSE_SLOWEST; clause <= CLAUSE_ABOVE; clause++) {
		bool is_fixed = window_has(window, CLAUSE_FOR) || window_has(window, CLAUSE_AFTER);

		for (const struct probe *probe = window->open.probes; probe; probe = probe->next)
			is_fixed |= window_has(window, CLAUSE_AT) && !probe_is_function(probe);
		if (window_has(window, clause) && is_fixed)
			return script_fail(
				script, window->given[clause],
				"'%s' compares durations, and these windows all have one "
				"length: end them at a return or a probe",
				clause_names[clause]);
	}
	return 0;
}

static int check_clauses(const struct script *script, const struct script_window *window)
{
	static const enum clause conflicts[][2] = {
		{ CLAUSE_OPEN, CLAUSE_AT },	  { CLAUSE_AT, CLAUSE_CLOSE },
		{ CLAUSE_AT, CLAUSE_FOR },	  { CLAUSE_OPEN, CLAUSE_BEFORE },
		{ CLAUSE_OPEN, CLAUSE_AFTER },	  { CLAUSE_CLOSE, CLAUSE_FOR },
		{ CLAUSE_SLOWEST, CLAUSE_COUNT }, { CLAUSE_AT, CLAUSE_WATCH },
	};
	bool looks_back = window_has(window, CLAUSE_AT);

	for (size_t i = 0; i < ARRAY_SIZE(conflicts); i++)
		if (window_has(window, conflicts[i][0]) && window_has(window, conflicts[i][1]))
			return script_fail(script, window->given[conflicts[i][1]],
					   "'%s' does not go with '%s'",
					   clause_names[conflicts[i][1]],
					   clause_names[conflicts[i][0]]);
	if (looks_back && window_has(window, CLAUSE_TIMEOUT))
		return script_fail(script, window->given[CLAUSE_TIMEOUT],
				   "'timeout' does not go with 'at'");
	if (looks_back && !window_has(window, CLAUSE_BEFORE))
		return script_fail(script, window->given[CLAUSE_AT],
				   "'at' needs 'before TIME': how far to look back");
	if (!looks_back && !window_has(window, CLAUSE_CLOSE) && !window_has(window, CLAUSE_FOR))
		return script_fail(script, window->given[CLAUSE_OPEN],
				   "'open' needs 'close return', 'close PROBE' or 'for TIME'");
	if (looks_back != window_has(&script->windows[0], CLAUSE_AT))
		return script_fail(script, window->given[looks_back ? CLAUSE_AT : CLAUSE_OPEN],
				   "a script cannot mix 'at' windows with 'open' windows");
	for (const struct probe *probe = window->watch.probes; probe; probe = probe->next)
		if (!probe_is_function(probe))
			return script_fail(
				script, probe->span,
				"'watch' shows calls, and this is a moment: watch a function");
	return check_ranking(script, window) ?: check_returns(script, window);
}

/* A manual probe comes from outside, and no thread of the target is there to compute anything. */
static int check_manual(const struct script *script, const struct event *event, bool computes)
{
	for (const struct probe *probe = event->probes; probe; probe = probe->next)
		if (probe->kind == PROBE_MANUAL && (computes || event->predicate || event->key))
			return script_fail(
				script, probe->span,
				"'manual' only opens and closes windows, with no predicate or key");
	return 0;
}

static int check_key(const struct script *script, const struct script_window *window,
		     const struct event *event)
{
	if (event->probes && window->open.key && !event->key)
		return script_fail(script, event->probes->span,
				   "this needs 'key EXPR' too, to say which request it is about");
	if (event->key && !window->open.key)
		return script_fail(script, event->key->span,
				   "'open' needs 'key EXPR' too, to give each request its key");
	return check_uses(script, event->key, values_of(event));
}

static int check_join(const struct script *script, const struct script_window *window,
		      const struct event *join)
{
	if (!window->open.key && !join->key)
		return script_fail(
			script, join->probes->span,
			"'join' adds a call to a request: give it and 'open' a 'key EXPR'");
	for (const struct probe *probe = join->probes; probe; probe = probe->next)
		if (!probe_is_function(probe))
			return script_fail(
				script, probe->span,
				"'join' adds a call, and this is a moment: join a function");
	return check_key(script, window, join) ?:
						 check_uses(script, join->predicate, USES_PARAMETERS);
}

static int check_request(const struct script *script, const struct script_window *window)
{
	if (window_has(window, CLAUSE_AT) && (window->open.key || window->joins))
		return script_fail(script, window->given[CLAUSE_AT],
				   "a look-back is one thread's: use 'open' with 'key' and 'join'");

	int err = check_key(script, window, &window->open) ?:
			  check_key(script, window, &window->close);

	for (const struct event *join = window->joins; !err && join; join = join->next)
		err = check_join(script, window, join);
	return err;
}

static int check_values(const struct script *script, const struct script_window *window)
{
	u32 at_open = values_of(&window->open), at_probe = values_of(&window->close);
	u32 at_close = (at_open == USES_PARAMETERS ? at_open : at_open & USES_ARGS) |
		       USES_DURATION |
		       (window->closes_on_return ? USES_RETVAL : at_probe & USES_RETVAL);
	int err = check_manual(script, &window->open, false)			?:
			  check_manual(script, &window->close, false)		?:
			  check_request(script, window)				?:
			  check_uses(script, window->open.predicate, at_open)	?:
			  check_uses(script, window->close.predicate, at_probe) ?:
			  check_uses(script, window->keep, at_close);

	for (u32 i = 0; !err && i < window->notes_len; i++) {
		const struct expr *note = window->notes[i].value;

		err = check_uses(script, note,
				 note->uses & (USES_RETVAL | USES_DURATION) ? at_close : at_open);
	}
	return err;
}

static int check_variables(const struct script *script, const struct variables *variables)
{
	for (u32 i = 0; i < variables->len; i++)
		if (!variables->at[i].is_set)
			return script_fail(script, variables->at[i].name,
					   "%.*s is never set by an 'on' block",
					   RANGE_TEXT(script, variables->at[i].name));
	return 0;
}

static int check_action(const struct script *script, const struct action *action)
{
	if (action->event.key)
		return script_fail(script, action->event.key->span,
				   "only 'open', 'join' and 'close' take a key");

	u32 values = values_of(&action->event);
	int err = check_manual(script, &action->event, true) ?:
			  check_uses(script, action->event.predicate, values);

	for (const struct expr *store = action->statements; !err && store; store = store->next)
		err = check_uses(script, store, values);
	return err;
}

int script_check(const struct script *script)
{
	int err = 0;

	for (const struct action *action = script->actions; !err && action; action = action->next)
		err = check_action(script, action);
	for (u32 i = 0; !err && i < script->windows_len; i++) {
		const struct script_window *window = &script->windows[i];

		for (u32 j = 0; j < i; j++)
			if (!strcmp(script->windows[j].name, window->name))
				return script_fail(script, window->span,
						   "there is already a window named '%s'",
						   window->name);
		err = check_clauses(script, window)	   ?:
			      check_values(script, window) ?:
							     check_durations(script, window);
	}
	return err						 ?:
		       check_variables(script, &script->globals) ?:
		       check_variables(script, &script->locals);
}
