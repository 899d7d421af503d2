// SPDX-License-Identifier: GPL-2.0-only
/*
 * GCC may split a function into a head and a part, `f.part.0`, and inline the head into callers,
 * which then call the part directly. So both are probed. A call that comes to the part through the
 * head has been seen already: a probe on the head's way there tells the part's probe to let it
 * pass.
 */
#include "base/diag.h"
#include "probe/name.h"
#include "probe/planner.h"

/* The symbol at @entry without its compiler's suffixes, to be freed; or NULL. */
static char *source_symbol(struct place entry, enum name_match *match)
{
	struct symbol function;
	char *name = image_find_symbol(entry.binary->image, entry.vaddr, &function) ?
			     strdup(function.name) :
			     NULL;

	*match = name ? name_cut_suffixes(name) : MATCH_NONE;
	return name;
}

static int add_jumps(struct place head, u64 size, struct place part, place_vec *jumps)
{
	struct instruction instruction;
	u64 target;

	for (struct place at = head;
	     at.vaddr - head.vaddr < size && instruction_decode(at, &instruction);
	     at.vaddr = instruction.next_vaddr)
		if ((instruction.info.mnemonic == ZYDIS_MNEMONIC_JMP ||
		     instruction.info.mnemonic == ZYDIS_MNEMONIC_CALL) &&
		    instruction_address(&instruction, 0, &target) && target == part.vaddr &&
		    instruction_takes_probe(&instruction) && places_add(jumps, at))
			return -ENOMEM;
	return 0;
}

/* Adds the jumps and calls to @part in the heads among @entries, and in their cold code. */
static int find_jumps(const place_vec *entries, struct place part, place_vec *jumps)
{
	enum name_match match;
	AUTO(free) char *name = source_symbol(part, &match);
	size_t len = 0;
	const struct symbol *symbols =
		match == MATCH_PART ? image_symbols(part.binary->image, &len) : NULL;

	for (size_t i = 0; i < len; i++) {
		struct place head = { part.binary, symbols[i].vaddr };
		bool is_cold = strstr(symbols[i].name, ".cold");

		if (strncmp(symbols[i].name, name, strlen(name)) != 0 ||
		    !strchr(".@", symbols[i].name[strlen(name)]) ||
		    strstr(symbols[i].name, ".part."))
			continue;
		if ((is_cold ? entries->len > 1 : places_hold(entries, head)) &&
		    add_jumps(head, symbols[i].size, part, jumps))
			return -ENOMEM;
	}
	return 0;
}

int plan_part(struct planner *planner, const struct use *use, const place_vec *entries,
	      struct place entry, struct spot site, bool *is_guarded)
{
	SCOPED(place_vec_fini) place_vec jumps = { 0 };
	struct hook leaving = { HOOK_ACTION }, arriving = { HOOK_ACTION };
	struct text_range span = use->probe->span;

	int err = find_jumps(entries, entry, &jumps);

	*is_guarded = jumps.len;
	if (err || !jumps.len)
		return err;

	err = codegen_part(&planner->codegen, span, &leaving.routine, &arriving.routine);
	vec_for_each(jump, &jumps)
		err = err   ?:
			      planner_attach_site(planner, span, (struct spot){ *jump }, 0,
						  &leaving);
	/* Actions run in the order in which their hooks were added, and before all others. */
	return err ?: planner_attach_site(planner, span, site, 0, &arriving);
}
