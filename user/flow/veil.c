// SPDX-License-Identifier: GPL-2.0-only
/* Finds where probes begin and end in the steps of a window. */
#include "flow/veil.h"

#include "flow/frames.h"

#define PROGRAM_PREFIX "bpf_prog_"

static void lower(struct veil *veil, enum veil_state state)
{
	veil->now = (struct veil_level){ state };
}

void veil_init(struct veil *veil, const struct trace_window *window, bool kernel,
	       const struct function *function)
{
	*veil = (struct veil){ .window = &window->note, .kernel = kernel, .function = function };
	switch (window->note.start) {
	case START_USER_CALL:
	case START_USER_PROBE:
		lower(veil, VEIL_UNTIL_USER);
		break;
	case START_KERNEL_CALL:
	case START_KERNEL_PROBE:
		lower(veil, VEIL_UNTIL_FUNCTION);
		break;
	case START_ANYWHERE:
		lower(veil, kernel ? VEIL_UNTIL_PROGRAM : VEIL_LIFTED);
		break;
	default:
		break;
	}
}

/* Only a BPF program starts a stretch. */
void veil_break(struct veil *veil)
{
	bool owes_return = veil->now.owes_return && !veil->preempted.state;

	if (!veil->kernel || veil->now.state == VEIL_UNTIL_USER)
		return;
	lower(veil, veil->now.state == VEIL_UNTIL_FUNCTION && !veil->preempted.state ?
			    VEIL_UNTIL_FUNCTION :
			    VEIL_UNTIL_PROGRAM);
	veil->now.owes_return = owes_return;
}

static bool is_machinery(const struct block *block)
{
	return block_owner(block)->roles & ROLE_PROBE;
}

static bool is_breakpoint(const struct step *step)
{
	return is_kernel_vaddr(step->next) && !strcmp(step->to->function->name, "asm_exc_int3");
}

/* Lowers the veil if @step enters a probe, and leaves of it only the instructions before that. */
static void watch(struct veil *veil, struct step *step)
{
	if (step->kind == STEP_ASYNC && (step->flags & STEP_PROBE)) {
		lower(veil, VEIL_UNTIL_USER);
		step->kind = STEP_END;
		step->value = 0;
	} else if (step->kind <= STEP_JUMP && is_machinery(step->to)) {
		lower(veil, VEIL_UNTIL_RETURN);
		veil->now.owes_return = step->kind != STEP_CALL;
		step->kind = STEP_COUNT;
	} else if ((step->kind == STEP_ASYNC || step->kind == STEP_FAR_CALL) &&
		   is_breakpoint(step)) {
		lower(veil, VEIL_UNTIL_RETURN);
		veil->now.traps = 1;
		step->kind = STEP_COUNT;
	}
}

/* Whether @step, which is not inside a call or a trap that began under the veil, lifts it. */
static bool leaves_probe(struct veil *veil, const struct step *step)
{
	if (veil->now.state == VEIL_UNTIL_FUNCTION)
		return block_owner(step->to) == veil->function;
	if (!strncmp(step->to->function->name, PROGRAM_PREFIX, strlen(PROGRAM_PREFIX))) {
		veil->now.state = VEIL_UNTIL_RETURN;
		return false;
	}
	if (veil->now.state != VEIL_UNTIL_RETURN || is_machinery(step->to))
		return false;
	if (step->kind == STEP_JUMP)
		return !step->to->is_entry && !(step->to->function->roles & ROLE_HIDDEN) &&
		       !step->to->function->parent;
	return step->kind == STEP_RETURN || step->kind == STEP_FAR_RETURN;
}

/* Keeps count of the calls and traps under the veil. Returns whether @step is outside them all. */
static bool surfaces(struct veil *veil, const struct step *step)
{
	if (step->kind == STEP_ASYNC || step->kind == STEP_FAR_CALL) {
		veil->now.traps++;
	} else if (step->kind == STEP_FAR_RETURN && step->to->vaddr != step->next) {
		veil->now.traps -= !!veil->now.traps;
		return !veil->now.traps && !veil->now.depth && step->next &&
		       !is_machinery(step->to) && veil->now.state != VEIL_UNTIL_PROGRAM;
	} else if (veil->now.traps) {
		return false;
	} else if (step->kind == STEP_CALL) {
		veil->now.depth++;
	} else if (step->kind == STEP_RETURN && veil->now.depth) {
		veil->now.depth--;
	} else {
		return !veil->now.depth;
	}
	return false;
}

/* Follows a step in the kernel, and returns whether it leaves the last probe. */
static bool leaves_probes(struct veil *veil, const struct step *step)
{
	if (!surfaces(veil, step) || !leaves_probe(veil, step)) {
		if (step->kind == STEP_CALL && !strcmp(step->to->function->name, "__schedule"))
			veil->preempted = veil->now;
		return false;
	}
	if (!veil->preempted.state || block_owner(step->to) == veil->function ||
	    strcmp(block_owner(step->to)->name, "__schedule") != 0)
		return true;
	veil->now = veil->preempted;
	veil->preempted.state = VEIL_LIFTED;
	return false;
}

/* Returns whether @step lifts the veil, and if so makes it say only where the thread goes on. */
static bool lifts(struct veil *veil, struct step *step)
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
		if (step->time_ns < veil->window->start_ns &&
		    step->to->vaddr != veil->window->probe_vaddr)
			return false;
		kind = veil->now.state == VEIL_UNTIL_USER ? STEP_BEGIN : step->kind;
	} else if (veil->now.state != VEIL_UNTIL_USER && leaves_probes(veil, step)) {
		kind = veil->now.owes_return && step->kind == STEP_RETURN ? STEP_RETURN : STEP_SYNC;
	} else {
		return false;
	}
	*step = (struct step){ .kind = kind,
			       .detail = kind == step->kind ? step->detail : 0,
			       .flags = step->flags,
			       .time_ns = step->time_ns,
			       .next = kind == step->kind ? step->next : 0,
			       .to = step->to };
	return true;
}

size_t veil_filter(struct veil *veil, struct step **steps, size_t len)
{
	struct step *end = *steps + len, *kept = *steps;

	for (struct step *step = *steps; step < end; step++) {
		if (veil->now.state != VEIL_LIFTED) {
			if (!lifts(veil, step))
				continue;
			veil->now = veil->preempted = (struct veil_level){ VEIL_LIFTED };
		} else if (veil->kernel) {
			watch(veil, step);
		}
		/* Without the kernel, the veil is never lowered again. */
		if (!veil->kernel) {
			*steps = step;
			return end - step;
		}
		*kept++ = *step;
	}
	return kept - *steps;
}
