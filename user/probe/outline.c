// SPDX-License-Identifier: GPL-2.0-only
/* Puts into words where a function's probes are, and counts the traps that a call takes. */
#include <stdio.h>

#include "probe/planner.h"

#define NAMED_SITES_MAX 6

static enum price price_at(const struct planner *planner, struct place place)
{
	s32 distance;

	return site_is_emulated(place) || (planner->binaries.target->can_finish &&
					   site_can_be_finished(place, &distance)) ?
		       PRICE_EMULATED :
		       PRICE_STEPPED;
}

static void print_function(FILE *out, struct place place, struct symbol *function)
{
	AUTO(free) char *demangled = NULL;

	if (image_find_symbol(place.binary->image, place.vaddr, function) && *function->name) {
		demangled = symbol_demangle(function->name, false);
		fputs(demangled ?: function->name, out);
	} else {
		fputs(place.binary->name, out);
		function->vaddr = 0;
	}
}

/* Both ways of a conditional jump may lead out. */
static bool is_repeated(const spot_vec *spots, const struct spot *spot)
{
	for (const struct spot *earlier = spots->at; earlier < spot; earlier++)
		if (place_is(earlier->place, spot->place))
			return true;
	return false;
}

static void print_spots(FILE *out, const struct planner *planner, struct place entry,
			const spot_vec *spots)
{
	for (size_t i = 0; i < MIN(spots->len, NAMED_SITES_MAX); i++) {
		struct place place = spots->at[i].place;
		struct symbol function = { 0 };
		struct instruction instruction;

		if (is_repeated(spots, &spots->at[i]))
			continue;
		fputs(i ? ", " : " ", out);
		if (place.binary != entry.binary ||
		    !image_find_symbol(place.binary->image, place.vaddr, &function) ||
		    function.vaddr != entry.vaddr)
			print_function(out, place, &function);
		fprintf(out, "+0x%" PRIx64 " (%s%s)", place.vaddr - function.vaddr,
			instruction_decode(place, &instruction) ?
				ZydisMnemonicGetString(instruction.info.mnemonic) :
				"?",
			price_at(planner, place) == PRICE_STEPPED ? ", stepped" : "");
	}
	if (spots->len > NAMED_SITES_MAX)
		fprintf(out, " and %zu more", spots->len - NAMED_SITES_MAX);
}

/* A call leaves by one of @exits. On its way it may pass any that has a condition. */
static void count_traps(const struct planner *planner, struct place start, const spot_vec *exits,
			struct outline *outline)
{
	bool has_price[PRICES] = { 0 }, is_shared = false;

	outline->fewest[price_at(planner, start)]++;
	outline->most[price_at(planner, start)]++;
	vec_for_each(exit, exits) {
		enum price price = price_at(planner, exit->place);

		if (is_repeated(exits, exit))
			continue;
		if (place_is(exit->place, start))
			is_shared = true;
		else if (exit->site.condition)
			outline->most[price]++;
		else
			has_price[price] = true;
	}
	if (exits->len && !is_shared)
		outline->fewest[has_price[PRICE_EMULATED] ||
						outline->most[PRICE_EMULATED] >
							outline->fewest[PRICE_EMULATED] ?
					PRICE_EMULATED :
					PRICE_STEPPED]++;
	if (has_price[PRICE_STEPPED] || has_price[PRICE_EMULATED])
		outline->most[has_price[PRICE_STEPPED] ? PRICE_STEPPED : PRICE_EMULATED]++;
}

int planner_outline(struct planner *planner, struct place entry, const spot_vec *entries,
		    const spot_vec *exits)
{
	struct plan *plan = planner->plan;
	struct symbol function;
	size_t name_size, sites_size;

	if (!planner->binaries.target->wants_outlines)
		return 0;
	if (vec_push(&plan->outlines, (struct outline){ 0 }))
		return -ENOMEM;

	struct outline *outline = &plan->outlines.at[plan->outlines.len - 1];
	AUTO(fclose) FILE *name = open_memstream(&outline->name, &name_size);
	AUTO(fclose) FILE *sites = open_memstream(&outline->sites, &sites_size);

	if (!name || !sites)
		return -ENOMEM;
	print_function(name, entry, &function);
	if (function.vaddr != entry.vaddr)
		fprintf(name, "+0x%" PRIx64, entry.vaddr - function.vaddr);
	fputs("begins at", sites);
	print_spots(sites, planner, entry, entries);
	fputs(exits->len ? "; ends at" : "", sites);
	print_spots(sites, planner, entry, exits);
	count_traps(planner, entries->at->place, exits, outline);
	return fflush(name) || fflush(sites) ? -ENOMEM : 0;
}
