/* SPDX-License-Identifier: GPL-2.0-only */
/* The open windows, and the trace that each holds until its verdict. */
#pragma once

#include "base/table.h"
#include "drain/tracer.h"
#include "probe/plan.h"

/* Trace past these limits, of one window and of all that are open, becomes a gap. */
#define WINDOW_SIZE_MAX (64 << 20)
#define WINDOWS_SIZE_MAX (1 << 30)

/* Return addresses, innermost first. */
struct callers {
	u32 serial; /* of their window */
	u32 len;
	u64 at[MAX_CALLERS];
};

struct open_window {
	struct long_mark opening;
	u64 start_ns;
	u32 tid; /* that has it now, which may be a made-up one; see PARKED_TID */
	u64 resumed_vaddr; /* the probe_vaddr of its next stretch */
	struct callers callers;
	bool damaged, full;
	bool is_unsure; /* its call may have returned before it was seen to end */
	u32 reminders; /* the rounds in which it was due, and the BPF programs no longer had it */
	VEC(struct note_stretch) stretches;
	byte_vec bytes;
	size_t size; /* of both */
};

struct windows {
	const struct plan *plan;
	struct table open; /* by thread and window */
	struct table early_callers; /* that have come before their opening, by the same */
	size_t size;
};

/* Room for what a kept_window points to. */
struct window_details {
	struct kept_window kept;
	struct note_value values[MAX_NOTES];
};

int windows_open(struct windows *windows, const struct long_mark *opening, u64 time_ns);
/* Gives the window @index of thread @tid, which may be about to open, its callers. */
int windows_set_callers(struct windows *windows, u32 tid, u32 index, const struct callers *callers);
int window_add(struct windows *windows, struct open_window *window, const struct stretch *stretch);
/* Adds @stretch to every window that its thread has open. */
int windows_add(struct windows *windows, const struct stretch *stretch);
/* The window that @closing ends, or NULL if its opening was lost. */
struct open_window *windows_find(const struct windows *windows, const struct mark *closing);
void windows_drop(struct windows *windows, struct open_window *window);
/* Follows a MARK_MOVE. */
int windows_move(struct windows *windows, const struct long_mark *mark);
void windows_damage_all(struct windows *windows);
void windows_fini(struct windows *windows);

static inline bool looks_back_from_return(const struct window_rule *rule)
{
	return rule->before_ns && rule->closes_on_return;
}

/* A window that is open `for` a time ends in the same way, but as it was meant to. */
static inline bool window_timed_out(const struct window_rule *rule, const struct mark *closing)
{
	return closing->end == BY_TIMEOUT && rule->has_close;
}

static inline u64 window_trigger_ns(const struct window_rule *rule,
				    const struct open_window *window, u64 end_ns)
{
	return looks_back_from_return(rule) ? end_ns : window->start_ns;
}

/* When @window ended, given its closing mark and that mark's time. */
u64 window_end_ns(const struct open_window *window, const struct long_mark *closing, u64 time_ns);
/* Describes @window for the capture. The result points into it, and into the plan. */
void window_describe(const struct plan *plan, struct open_window *window,
		     const struct long_mark *closing, u64 end_ns, struct window_details *details);
