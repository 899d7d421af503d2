// SPDX-License-Identifier: GPL-2.0-only
/* Places in the callers of a function: each call itself, and the first branch after it. */
#include "probe/effects.h"
#include "probe/spots.h"

/* Whether @call may also be the spot for its caller's entry, whose probe must fire first. */
static bool may_start_caller(struct place call)
{
	struct instruction instruction;
	struct symbol caller;

	if (!image_find_symbol(call.binary->image, call.vaddr, &caller))
		return true;

	struct place at = { call.binary, caller.vaddr };

	while (at.vaddr < call.vaddr && instruction_decode(at, &instruction) &&
	       !instruction_is_emulated(&instruction))
		at.vaddr = instruction.next_vaddr;
	return at.vaddr == call.vaddr;
}

int spots_at_calls(const place_vec *calls, spot_vec *spots)
{
	struct instruction call;
	u64 target;

	vec_for_each(place, calls) {
		if (!instruction_decode(*place, &call) || !instruction_is_emulated(&call) ||
		    !instruction_target(&call, &target) || may_start_caller(*place)) {
			spots->len = 0;
			return 0;
		}

		struct site site = { SITE_CALL, .distance = target - place->vaddr,
				     .sp = { ARG_REG, PT_SP, .value = -8 },
				     .result = { ARG_REG, PT_IP, .value = CALL_SIZE } };

		if (vec_push(spots, (struct spot){ *place, site }))
			return -ENOMEM;
	}
	return 0;
}

/* The first place from @vaddr on to which a jump of @function leads, or its end. */
static u64 next_label(struct binary *binary, const struct symbol *function, u64 vaddr)
{
	u64 end = function->vaddr + function->size, label = end, target;
	struct instruction instruction;

	for (struct place at = { binary, function->vaddr };
	     at.vaddr < end && instruction_skim(at, &instruction);
	     at.vaddr = instruction.next_vaddr)
		if (instruction_target(&instruction, &target) && target >= vaddr)
			label = MIN(label, target);
	return label;
}

/* Stops short of @label_vaddr, where other paths of the caller would pay for the probe too. */
static bool move_to_branch(struct spot *spot, u64 label_vaddr, bool past_stores)
{
	struct site site = { SITE_AFTER_RETURN };
	struct instruction instruction;
	struct effects effects;

	effects_init(&effects, spot->place, past_stores);
	for (struct place at = spot->place;
	     at.vaddr < label_vaddr && instruction_decode(at, &instruction);
	     at.vaddr = instruction.next_vaddr) {
		if (instruction.info.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE) {
			if (!effects_add(&effects, &instruction))
				return false;
			continue;
		}
		/* The return address must stay on the stack, as proof that this is that call. */
		if (!instruction_is_emulated(&instruction) || effects.lowest_store < 0 ||
		    (effects.has_stored && !past_stores) ||
		    !effects_origin(&effects, PT_SP, &site.sp) ||
		    !effects_origin(&effects, PT_AX, &site.result))
			return false;
		*spot = (struct spot){ at, site };
		return true;
	}
	return false;
}

static bool find_spot_after(struct place call, bool past_stores, struct spot *spot)
{
	struct instruction instruction;
	struct symbol caller;

	if (!instruction_decode(call, &instruction) ||
	    !image_find_symbol(call.binary->image, call.vaddr, &caller))
		return false;
	*spot = (struct spot){ { call.binary, instruction.next_vaddr } };

	u64 label_vaddr = next_label(call.binary, &caller, instruction.next_vaddr);

	return move_to_branch(spot, label_vaddr, past_stores) ||
	       (label_vaddr != spot->place.vaddr && instruction_decode(spot->place, &instruction) &&
		instruction_takes_probe(&instruction));
}

int spots_after_calls(const place_vec *calls, bool past_stores, spot_vec *spots)
{
	struct spot spot;

	vec_for_each(call, calls) {
		if (!find_spot_after(*call, past_stores, &spot)) {
			spots->len = 0;
			return 0;
		}
		if (vec_push(spots, spot))
			return -ENOMEM;
	}
	return 0;
}
