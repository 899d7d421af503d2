// SPDX-License-Identifier: GPL-2.0-only
/* Pairs each watched call's start with its end: by stack pointer, or in the kernel by function. */
#include "drain/watches.h"

/* A frame that is further away is on another stack. */
#define FRAME_REACH (8 << 20)
/* Two probes for the start of one function may be a few instructions apart. */
#define ENTRY_REACH 64

static struct watched_call *innermost(struct open_window *window)
{
	return window->innermost ? &window->watched.at[window->innermost - 1] : NULL;
}

static void end_innermost(struct open_window *window, enum window_end end, u64 retval, u64 time_ns)
{
	struct watched_call *call = innermost(window);

	call->note.end_ns = time_ns;
	call->note.end = end;
	call->note.retval = retval;
	window->innermost = call->outer;
	window->watched_depth--;
}

static void end_unseen(struct open_window *window, u64 time_ns)
{
	innermost(window)->note.is_unsure = true;
	end_innermost(window, END_DETACH, 0, time_ns);
}

/* Whether a thread that is in user space at @frame must have left @call. */
static bool is_below(const struct watched_call *call, u64 frame)
{
	return call && (is_kernel_vaddr(call->note.vaddr) || frame - call->frame - 1 < FRAME_REACH);
}

static bool is_own_call(const struct open_window *window, const struct long_mark *mark)
{
	const struct long_mark *opening = &window->opening;

	return !window->watched.len && mark->frame == opening->frame &&
	       mark->vaddr - (opening->vaddr + opening->distance) + ENTRY_REACH < 2 * ENTRY_REACH &&
	       (!opening->site_kind || mark->vaddr == opening->vaddr + opening->distance);
}

static int add_call(struct windows *windows, struct open_window *window,
		    const struct long_mark *mark, u64 time_ns)
{
	if (window->unwatched || window->watched.len == WATCHED_MAX ||
	    windows->size >= WINDOWS_SIZE_MAX) {
		window->unwatched++;
		return 0;
	}

	struct watched_call call = { { time_ns, .vaddr = mark->vaddr,
				       .depth = window->watched_depth++ },
				     mark->frame,
				     window->innermost };

	memcpy(call.note.args, mark->args, sizeof(call.note.args));
	if (vec_push(&window->watched, call))
		return -ENOMEM;
	window->innermost = window->watched.len;
	window->size += sizeof(call);
	windows->size += sizeof(call);
	return 0;
}

static int enter(struct windows *windows, struct open_window *window, const struct long_mark *mark,
		 u64 time_ns)
{
	bool loops = windows->plan->rules.hooks[mark->head.hook % MAX_HOOKS].flags & HOOK_LOOPS;

	while (!is_kernel_vaddr(mark->vaddr) && is_below(innermost(window), mark->frame))
		end_unseen(window, time_ns);
	/* A call in the same frame is a tail call, unless it is the same function's again. */
	if (window->innermost && innermost(window)->frame == mark->frame &&
	    innermost(window)->note.vaddr == mark->vaddr) {
		if (loops)
			return 0;
		end_unseen(window, time_ns);
	}
	return is_own_call(window, mark) ? 0 : add_call(windows, window, mark, time_ns);
}

static void leave_kernel(struct open_window *window, const struct long_mark *mark, u64 time_ns)
{
	u32 at = window->innermost;

	while (at && window->watched.at[at - 1].note.vaddr != mark->vaddr)
		at = window->watched.at[at - 1].outer;
	while (at && window->innermost != at)
		end_unseen(window, time_ns);
	if (at)
		end_innermost(window, END_RETURN, mark->retval, time_ns);
}

static void leave(struct open_window *window, u64 frame, bool is_unwound, u64 retval, u64 time_ns)
{
	while (is_below(innermost(window), frame)) {
		if (is_unwound)
			end_innermost(window, END_UNWOUND, 0, time_ns);
		else
			end_unseen(window, time_ns);
	}
	while (innermost(window) && innermost(window)->frame == frame)
		end_innermost(window, is_unwound ? END_UNWOUND : END_RETURN, retval, time_ns);
}

int watches_follow(struct windows *windows, const struct long_mark *mark, u64 time_ns)
{
	const struct rules *rules = &windows->plan->rules;
	const struct mark *head = &mark->head;
	int err = 0;

	for (u32 i = 0; !err && i < rules->windows_len; i++) {
		struct open_window *window = windows_get(windows, head->tid, i);
		u32 owner = rules->windows[i].is_call ? rules->windows[i].request : i;

		if (!window)
			continue;
		if (head->type == MARK_ENTER)
			err = owner == head->window ? enter(windows, window, mark, time_ns) : 0;
		else if (is_kernel_vaddr(mark->vaddr))
			leave_kernel(window, mark, time_ns);
		else
			leave(window, mark->frame, head->end == BY_UNWINDING, mark->retval,
			      time_ns);
	}
	return err;
}

void watches_settle(struct open_window *window, struct note_window *note)
{
	u64 end_ns = note_window_trace_end_ns(note);

	if (note->end == END_UNWOUND || (note->flags & WINDOW_HAS_RETVAL))
		leave(window, window->opening.frame, note->end == END_UNWOUND, note->retval,
		      note->end_ns);
	while (window->innermost)
		end_innermost(window, END_DETACH, 0, note->end_ns);
	window->watched.len = vec_partition(&window->watched, call, call->note.start_ns <= end_ns);
	vec_for_each(call, &window->watched) {
		if (call->note.end_ns > end_ns)
			call->note.end = END_DETACH;
		call->note.end_ns = MIN(call->note.end_ns, end_ns);
	}
	note->unwatched = window->unwatched;
}
