// SPDX-License-Identifier: GPL-2.0-only
/* Finds where probes begin and end in the steps of a window. */
#include "flow/probe_filter.h"

#include "flow/frames.h"

#define PROGRAM_PREFIX "bpf_prog_"

static void lower(struct probe_filter *filter, enum probe_filter_state state)
{
	filter->now = (struct probe_filter_level){ state };
}

void probe_filter_init(struct probe_filter *filter, const struct trace_window *window, bool kernel,
		       const struct function *function)
{
	*filter = (struct probe_filter){ .window = &window->note,
					 .kernel = kernel,
					 .function = function };
	switch (window->note.start) {
	case START_USER_CALL:
	case START_USER_PROBE:
		lower(filter, FILTER_UNTIL_USER);
		break;
	case START_KERNEL_CALL:
	case START_KERNEL_PROBE:
		lower(filter, FILTER_UNTIL_FUNCTION);
		break;
	case START_ANYWHERE:
	case START_EVENT:
		lower(filter, kernel ? FILTER_UNTIL_PROGRAM : FILTER_OFF);
		filter->is_opening = window->note.start == START_EVENT;
		break;
	default:
		break;
	}
}

/* Only a BPF program starts a stretch. */
void probe_filter_break(struct probe_filter *filter)
{
	bool owes_return = filter->now.owes_return && !filter->preempted.state;

	if (!filter->kernel || filter->now.state == FILTER_UNTIL_USER)
		return;
	lower(filter, filter->now.state == FILTER_UNTIL_FUNCTION && !filter->preempted.state ?
			      FILTER_UNTIL_FUNCTION :
			      FILTER_UNTIL_PROGRAM);
	filter->now.owes_return = owes_return;
}

static bool is_machinery(const struct block *block)
{
	return block_owner(block)->roles & ROLE_PROBE;
}

static bool is_breakpoint(const struct step *step)
{
	return is_kernel_vaddr(step->next) && !strcmp(step->to->function->name, "asm_exc_int3");
}

/* Starts to drop steps if @step enters a probe, and keeps only its instructions before that. */
static void watch(struct probe_filter *filter, struct step *step)
{
	if (step->kind == STEP_ASYNC && (step->flags & STEP_PROBE)) {
		lower(filter, FILTER_UNTIL_USER);
		step->kind = STEP_END;
		step->value = 0;
	} else if (step->kind <= STEP_JUMP && is_machinery(step->to)) {
		lower(filter, FILTER_UNTIL_RETURN);
		filter->now.owes_return = step->kind != STEP_CALL;
		step->kind = STEP_COUNT;
	} else if ((step->kind == STEP_ASYNC || step->kind == STEP_FAR_CALL) &&
		   is_breakpoint(step)) {
		lower(filter, FILTER_UNTIL_RETURN);
		filter->now.traps = 1;
		filter->now.is_breakpoint = true;
		step->kind = STEP_COUNT;
	}
}

/* Whether @step, which is at the probe's own depth of calls and traps, leaves the probe. */
static bool leaves_probe(struct probe_filter *filter, const struct step *step)
{
	if (filter->now.state == FILTER_UNTIL_FUNCTION)
		return block_owner(step->to) == filter->function;
	if (!strncmp(step->to->function->name, PROGRAM_PREFIX, strlen(PROGRAM_PREFIX))) {
		filter->now.state = FILTER_UNTIL_RETURN;
		return false;
	}
	if (filter->now.state != FILTER_UNTIL_RETURN || is_machinery(step->to))
		return false;
	if (step->kind == STEP_JUMP)
		return !step->to->is_entry && !(step->to->function->roles & ROLE_HIDDEN) &&
		       !step->to->function->parent;
	return step->kind == STEP_RETURN || step->kind == STEP_FAR_RETURN;
}

/* A context switch and ftrace's return, too, make calls only to feed the return predictor. */
static bool never_returns(const struct block *callee)
{
	const char *name = callee->function->name;

	return (callee->function->roles & ROLE_NEVER_RETURNS) ||
	       (!callee->is_entry &&
		(!strcmp(name, "__switch_to_asm") || !strcmp(name, "return_to_handler")));
}

/* Counts the calls and traps made inside a probe. Returns whether @step is outside them all. */
static bool surfaces(struct probe_filter *filter, const struct step *step)
{
	if (step->kind == STEP_ASYNC || step->kind == STEP_FAR_CALL) {
		filter->now.traps++;
	} else if (step->kind == STEP_FAR_RETURN && step->to->vaddr != step->next) {
		/* The end of an interrupt inside the probe is not the probe's own. */
		bool is_own = filter->now.traps == filter->now.is_breakpoint;

		filter->now.traps -= !!filter->now.traps;
		return (is_own || filter->now.state == FILTER_UNTIL_FUNCTION) &&
		       !filter->now.traps && !filter->now.depth && step->next &&
		       !is_machinery(step->to) && filter->now.state != FILTER_UNTIL_PROGRAM;
	} else if (filter->now.traps) {
		return false;
	} else if (step->kind == STEP_CALL) {
		filter->now.depth += !never_returns(step->to);
	} else if (step->kind == STEP_RETURN && filter->now.depth) {
		filter->now.depth--;
	} else {
		return !filter->now.depth;
	}
	return false;
}

/* Where the kernel counts the depth of calls, they lead to the padding before a function. */
static bool enters_scheduler(const struct step *step)
{
	const char *name = step->to->function->name;

	return (step->to->is_entry && !strcmp(name, "__schedule")) ||
	       !strcmp(name, "__pfx___schedule");
}

/* Follows a step in the kernel, and returns whether it leaves the last probe. */
static bool leaves_probes(struct probe_filter *filter, const struct step *step)
{
	if (!surfaces(filter, step) || !leaves_probe(filter, step)) {
		if (enters_scheduler(step))
			filter->preempted = filter->now;
		return false;
	}
	if ((!filter->preempted.state && !filter->is_opening) ||
	    block_owner(step->to) == filter->function ||
	    strcmp(block_owner(step->to)->name, "__schedule") != 0)
		return true;
	/* The opening probe may have been preempted before the trace began. */
	filter->now = filter->preempted.state ? filter->preempted :
						(struct probe_filter_level){ FILTER_UNTIL_PROGRAM };
	filter->preempted.state = FILTER_OFF;
	return false;
}

/* Returns whether @step leaves the probes. If so, it is cut down to where the thread goes on. */
static bool lifts(struct probe_filter *filter, struct step *step)
{
	if (step->kind == STEP_GAP) {
		step->insns = 0;
		return true;
	}
	if (step->kind == STEP_RUN || step->kind == STEP_END || step->kind > STEP_SYNC)
		return false;

	enum step_kind kind;

	if (!is_kernel_vaddr(step->to->vaddr)) {
		/* A stretch that was cut out of a longer trace may start a little early. */
		if (step->time_ns < filter->window->start_ns &&
		    step->to->vaddr != note_window_trap_vaddr(filter->window))
			return false;
		kind = filter->now.state == FILTER_UNTIL_USER ? STEP_BEGIN : step->kind;
	} else if (filter->now.state != FILTER_UNTIL_USER && leaves_probes(filter, step)) {
		kind = filter->now.owes_return && step->kind == STEP_RETURN ? STEP_RETURN :
									      STEP_SYNC;
	} else {
		return false;
	}
	*step = (struct step){ .kind = kind,
			       .detail = kind == step->kind ? step->detail : 0,
			       .flags = step->flags | STEP_AFTER_PROBE,
			       .time_ns = step->time_ns,
			       .next = kind == step->kind ? step->next : 0,
			       .to = step->to };
	return true;
}

size_t probe_filter_apply(struct probe_filter *filter, struct step **steps, size_t len)
{
	struct step *end = *steps + len, *kept = *steps;

	for (struct step *step = *steps; step < end; step++) {
		if (filter->now.state != FILTER_OFF) {
			if (!lifts(filter, step))
				continue;
			filter->now = filter->preempted = (struct probe_filter_level){ FILTER_OFF };
			filter->is_opening = false;
		} else if (filter->kernel) {
			watch(filter, step);
		}
		/* Unless the kernel is traced, no later probe is in the trace. */
		if (!filter->kernel) {
			*steps = step;
			return end - step;
		}
		*kept++ = *step;
	}
	return kept - *steps;
}
