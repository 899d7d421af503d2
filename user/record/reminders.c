// SPDX-License-Identifier: GPL-2.0-only
/* Goes through the open windows after each round, and asks the BPF programs to end some. */
#include "record/reminders.h"

/* A window that only the recorder has held open for so many rounds has lost its closing mark. */
#define REMINDERS_MAX 100
#define GOES_ON (-1)

static bool is_orphan(const struct processes *processes, const struct open_window *window)
{
	const struct traced_process *process =
		window->tid & MADE_UP_TID ? processes_find(processes, window->opening.head.pid) :
					    NULL;

	return window->is_orphan || (process && process->gone_ns);
}

static int end_of(const struct windows *windows, const struct open_window *window,
		  const struct programs *programs, u64 now_ns)
{
	const struct window_rule *rule = window_rule(windows, window);
	const struct open_window *request = windows_request_of(windows, window);

	if (rule->is_call && (!request || request->end_ns))
		return BY_DETACH;
	if (now_ns - window->start_ns <= rule->timeout_ns)
		return GOES_ON;
	if (rule->is_request && rule->awaits_end && window->remind_ns &&
	    programs->shared->open_requests > CROWDED_REQUESTS)
		return BY_GIVING_UP;
	return now_ns >= window->remind_ns ? BY_DEADLINE : GOES_ON;
}

void reminders_send(struct windows *windows, struct programs *programs,
		    const struct processes *processes, u64 now_ns)
{
	struct open_window *stale = NULL;
	size_t cursor = 0;

	for (struct open_window *window; (window = table_next(&windows->open, &cursor));) {
		int end = is_orphan(processes, window) ? BY_EXIT :
							 end_of(windows, window, programs, now_ns);
		u64 due_ns = window->start_ns + window_rule(windows, window)->timeout_ns;

		if (end == GOES_ON)
			continue;
		/* Ask ever less often: thousands of windows may await their end for ever. */
		if (programs_end_windows(programs, window->tid, 1 << window->opening.head.window,
					 end))
			window->remind_ns = end == BY_DEADLINE ? now_ns + (now_ns - due_ns) / 4 :
								 window->remind_ns;
		else if (++window->reminders > REMINDERS_MAX)
			stale = window;
	}
	if (stale)
		windows_drop(windows, stale);
}
