// SPDX-License-Identifier: GPL-2.0-only
/*
 * Walks back from each return instruction to the last branch on each way there. A way that has none
 * in reach, as when it comes from a call, gets a probe that is stepped, but only that way does.
 */
#include "probe/effects.h"
#include "probe/spots.h"

/* A conditional jump also traps when it does not lead out, so many would cost more than a step. */
#define CONDITIONS_MAX 6
#define LOOP_SEARCH_MAX 4096
#define INSTRUCTION_SIZE_MAX 15

struct search {
	const struct exits *exits;
	bool past_stores;
	spot_vec *spots;
	u32 conditions;
	int err;
};

/* Whether @jump may come again in one call, and so trap any number of times. */
static bool is_in_loop(struct search *search, struct place jump)
{
	SCOPED(place_vec_fini) place_vec pending = { 0 };
	SCOPED(table_fini) struct table seen = { 0 };
	struct instruction instruction;
	int err = vec_push(&pending, jump);

	while (!err && pending.len) {
		struct place at = pending.at[--pending.len], target = at;

		if ((seen.len && at.vaddr == jump.vaddr) || seen.len == LOOP_SEARCH_MAX)
			return true;
		if (table_get(&seen, at.vaddr) || !exits_visited(search->exits, at) ||
		    !instruction_skim(at, &instruction))
			continue;
		err = table_put(&seen, at.vaddr, search);
		if (!err && instruction.info.mnemonic != ZYDIS_MNEMONIC_CALL &&
		    instruction_target(&instruction, &target.vaddr))
			err = vec_push(&pending, target);
		if (!err && !instruction_ends_run(&instruction))
			err = vec_push(&pending,
				       (struct place){ at.binary, instruction.next_vaddr });
	}
	search->err = search->err ?: err;
	return err;
}

/* Fills in @site for a probe at @probed, if the code runs straight from @from_vaddr to a return. */
static bool describe(const struct search *search, struct place probed, u64 from_vaddr,
		     struct site *site)
{
	struct place at = { probed.binary, from_vaddr };
	struct instruction instruction;
	struct effects effects;

	effects_init(&effects, at, search->past_stores);
	effects.start_vaddr = probed.vaddr;
	for (;; at.vaddr = instruction.next_vaddr) {
		if (!instruction_decode(at, &instruction))
			return false;
		if (instruction.info.mnemonic == ZYDIS_MNEMONIC_RET)
			break;
		if (!effects_add(&effects, &instruction))
			return false;
	}
	return effects_value(&effects, PT_SP, &site->sp) && site->sp.kind == ARG_REG &&
	       effects_value(&effects, PT_AX, &site->result) &&
	       (!site_is_go(probed) || effects_keep(&effects, 1 << PT_R14));
}

static bool add(struct search *search, struct spot spot)
{
	search->err = search->err ?: vec_push(search->spots, spot);
	return true;
}

/* Adds a probe on @instruction, which itself is on the straight way to a return. */
static bool add_on_way(struct search *search, struct binary *binary,
		       const struct instruction *instruction)
{
	struct spot spot = { { binary, instruction->vaddr },
			     { SITE_BEFORE_RETURN, .distance = instruction->info.length } };

	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_RET)
		return add(search, (struct spot){ spot.place });

	bool is_nop = instruction->info.mnemonic == ZYDIS_MNEMONIC_NOP;

	return instruction_takes_probe(instruction) &&
	       describe(search, spot.place, is_nop ? instruction->next_vaddr : instruction->vaddr,
			&spot.site) &&
	       add(search, spot);
}

/* Adds a probe on the jump at @place, for when it leads to @to_vaddr. */
static bool add_on_jump(struct search *search, struct place place, u64 to_vaddr, bool is_taken)
{
	struct spot spot = { place, { SITE_BEFORE_RETURN, .distance = to_vaddr - place.vaddr } };
	struct instruction jump;

	if (!instruction_decode(place, &jump) || !instruction_is_emulated(&jump) ||
	    !describe(search, place, to_vaddr, &spot.site))
		return false;
	if (instruction_condition(&jump)) {
		if (++search->conditions > CONDITIONS_MAX || is_in_loop(search, place))
			return false;
		spot.site.condition = instruction_condition(&jump) ^ !is_taken;
	}
	return add(search, spot);
}

/* How many of the function's instructions run on into @place. Gives the last of them. */
static int find_before(const struct exits *exits, struct place place, struct instruction *before)
{
	struct instruction instruction;
	int found = 0;

	for (u64 size = 1; size <= INSTRUCTION_SIZE_MAX; size++) {
		struct place at = { place.binary, place.vaddr - size };

		if (exits_visited(exits, at) && instruction_decode(at, &instruction) &&
		    instruction.next_vaddr == place.vaddr && !instruction_ends_run(&instruction)) {
			*before = instruction;
			found++;
		}
	}
	return found;
}

static bool cover(struct search *search, struct binary *binary, const struct instruction *at,
		  u32 depth);

static bool cover_ways_to(struct search *search, struct place place, u32 depth)
{
	const struct exits *exits = search->exits;
	struct instruction before;
	struct symbol function;
	int befores = find_before(exits, place, &before);

	/* A function that is reached by a tail call may have a probe of its own. */
	if (befores > 1 || depth == EFFECTS_LEN_MAX || exits_may_enter(exits, place) ||
	    !image_find_symbol(place.binary->image, place.vaddr, &function) ||
	    function.vaddr == place.vaddr)
		return false;
	for (size_t i = 0; exits_jump_to(exits, place) && i < exits->jumps.len; i++) {
		const struct jump *jump = &exits->jumps.at[i];

		if (jump->to_vaddr == place.vaddr && jump->from.binary == place.binary &&
		    !add_on_jump(search, jump->from, place.vaddr, true))
			return false;
	}
	if (!befores)
		return true;
	if (instruction_condition(&before))
		return add_on_jump(search, (struct place){ place.binary, before.vaddr },
				   place.vaddr, false);
	return before.info.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE &&
	       cover(search, place.binary, &before, depth + 1);
}

/* Adds probes that see each call that comes to @at, unless it fails. */
static bool cover(struct search *search, struct binary *binary, const struct instruction *at,
		  u32 depth)
{
	size_t first = search->spots->len;
	u32 conditions = search->conditions;

	if (!instruction_is_emulated(at) &&
	    cover_ways_to(search, (struct place){ binary, at->vaddr }, depth))
		for (size_t i = first; i < search->spots->len; i++)
			if (site_is_emulated(search->spots->at[i].place))
				return true;
	search->spots->len = first;
	search->conditions = conditions;
	return add_on_way(search, binary, at);
}

int spots_before_returns(const struct exits *exits, bool past_stores, spot_vec *spots)
{
	struct search search = { exits, past_stores, spots };
	struct instruction instruction;

	vec_for_each(place, &exits->returns) {
		if (!binary_is_32bit(place->binary) && instruction_decode(*place, &instruction))
			cover(&search, place->binary, &instruction, 0);
		else
			add(&search, (struct spot){ *place });
	}
	return search.err;
}
