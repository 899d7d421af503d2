// SPDX-License-Identifier: GPL-2.0-only
/* Derives the BPF programs' settings from a plan. */
#include "attach/demands.h"

#include "base/diag.h"

/* A late tick only costs trace bytes, as the window is trimmed to its deadline. */
#define TICK_MIN_NS 1000000
/* Of the timer that samples wakers, unless the tracer has a rate of its own. */
#define TICK_PERIOD_NS 500000
#define TICKED_TIMEOUT_MAX_NS 1000000000

static int add_attachment(struct demands *demands, const struct attachment *attachment,
			  const struct hook *hook)
{
	struct settings *settings = &demands->settings;

	settings->has_go |= !!(hook->flags & HOOK_GO);
	demands->has_actions |= hook->role == HOOK_ACTION;
	if (attachment->kind < ATTACH_SIGNAL)
		demands->probed_windows |= hook->role == HOOK_ACTION ? -1U : 1U << hook->window;
	switch (attachment->kind) {
	case ATTACH_TRACEPOINT:
		demands->programs.tracepoints = true;
		demands->windows_use_tracepoints |= hook->role != HOOK_ACTION;
		break;
	case ATTACH_KERNEL_ENTRIES:
	case ATTACH_KERNEL_RETURNS:
		demands->programs.kernel_watches = true;
		break;
	case ATTACH_SIGNAL:
		if (settings->signal_hooks_len == MAX_SIGNAL_HOOKS)
			return fail(-EINVAL, "a script can have %d signal probes at most",
				    MAX_SIGNAL_HOOKS);
		settings->signal_hooks[settings->signal_hooks_len++] = attachment->hook;
		break;
	case ATTACH_MANUAL:
		demands->has_manual = true;
		settings->manual_windows |= (hook->role == HOOK_OPEN) << hook->window;
		demands->manual_closes |= (hook->role == HOOK_CLOSE) << hook->window;
		break;
	default:
		demands->programs.kprobes |= attachment->kind != ATTACH_UPROBE;
		demands->programs.watches |= hook->role == HOOK_WATCH;
		demands->programs.finishes |= hook->role == HOOK_FINISH;
		demands->programs.uprobes |= attachment->kind == ATTACH_UPROBE;
		demands->programs.stack_switches |=
			hook->role >= HOOK_PARK && hook->role <= HOOK_READY;
	}
	return 0;
}

int demands_of(const struct plan *plan, struct demands *demands)
{
	struct settings *settings = &demands->settings;
	int err = 0;

	*demands = (struct demands){ .settings.recorder_pid = getpid(),
				     .settings.period_ns = TICK_PERIOD_NS };
	settings->sees_wakers = plan->sees_wakers;
	/* With one CPU, the recorder could not run while a thread spins for it. */
	settings->holds = sysconf(_SC_NPROCESSORS_ONLN) > 1;
	vec_for_each(attachment, &plan->attachments)
		err = err   ?:
			      add_attachment(demands, attachment,
					     &plan->rules.hooks[attachment->hook]);
	for (u32 window = 0; window < plan->rules.windows_len; window++) {
		const struct window_rule *rule = &plan->rules.windows[window];
		u64 tick_ns = MAX(rule->timeout_ns / 4, TICK_MIN_NS);

		demands->probed_windows |= demands->probed_windows >> window & 1 ? rule->calls : 0;
		settings->looks_back |= rule->before_ns != 0;
		settings->may_miss_returns |= rule->leaves_indirectly;
		if (rule->timeout_ns && rule->timeout_ns < TICKED_TIMEOUT_MAX_NS)
			demands->tick_ns = MIN(demands->tick_ns ?: tick_ns, tick_ns);
	}
	demands->programs.ticks = demands->tick_ns;
	return err;
}
