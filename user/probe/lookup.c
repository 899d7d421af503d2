// SPDX-License-Identifier: GPL-2.0-only
/* Finds the user functions that a probe names, or says why there are none. */
#include "base/diag.h"
#include "probe/name.h"
#include "probe/planner.h"

#define FUNCTIONS_MAX 2048

struct lookup {
	struct planner *planner;
	const struct use *use;
	place_vec *entries;
	bool as_glob;
	u32 ignored_flags; /* of symbols */
};

int planner_find_binaries(struct planner *planner, const struct use *use, binary_vec *found)
{
	struct binaries *binaries = &planner->binaries;
	const char *file = use->probe->file;
	int err = file ? binaries_find(binaries, file, found) : binaries_add_target(binaries);

	if (file && err == -ENOENT)
		return use_fail(
			planner, use, "cannot find the file %s%s", file,
			strchr(file, '/') ?
				"" :
			use->probe->kind == PROBE_USDT ?
				": write usdt:FILE:PROVIDER:NAME, as `ptsnap list 'usdt:*'` does" :
				": give its path");
	if (file && err == -ENOEXEC)
		return use_fail(planner, use, "%s is not an ELF program or library", file);
	for (size_t i = 0; !err && !file && i < binaries->all.len; i++)
		if (binaries->all.at[i]->rank != RANK_NAMED && binary_is_x86(binaries->all.at[i]))
			err = vec_push(found, binaries->all.at[i]);
	for (size_t i = 0; !err && i < found->len; i++)
		if (!binary_is_x86(found->at[i]))
			return use_fail(planner, use, "%s is not x86 code", found->at[i]->path);
	return err;
}

static int add_symbol(const struct lookup *lookup, struct binary *binary,
		      const struct symbol *symbol, enum name_match match)
{
	struct place entry = { binary, symbol->vaddr };
	SCOPED(place_vec_fini) place_vec variants = { 0 };

	if (lookup->entries->len >= FUNCTIONS_MAX)
		return use_fail(lookup->planner, lookup->use,
				"this matches more than %d functions: narrow the pattern",
				FUNCTIONS_MAX);
	if (match != MATCH_WHOLE && lookup->use->values & USES_ARGS &&
	    !places_hold(lookup->entries, entry))
		diag("warning: the compiler made %s, and may have dropped or moved its arguments",
		     symbol->name);
	if (match == MATCH_PART && lookup->use->values & USES_RETVAL &&
	    !places_hold(lookup->entries, entry))
		diag("warning: the compiler made %s, and may have left its result to its callers",
		     symbol->name);
	if (!(symbol->flags & SYMBOL_IFUNC))
		return places_add(lookup->entries, entry);

	int err = site_add_variants(entry, &variants);

	if (!err && !variants.len && !lookup->as_glob)
		return use_fail(
			lookup->planner, lookup->use,
			"%s is an IFUNC whose choices are not known: name the implementation",
			symbol->name);
	for (size_t i = 0; !err && i < variants.len; i++)
		err = places_add(lookup->entries, variants.at[i]);
	return err;
}

/* A wrapper calls the function that it wraps, and so counts only where it is all there is. */
static int search_binary(const struct lookup *lookup, struct binary *binary)
{
	size_t len, before = lookup->entries->len;
	const struct symbol *symbols = image_symbols(binary->image, &len);
	struct name_sieve sieve;
	bool has_wrapper = false;
	int err = 0;

	name_sieve_init(&sieve, lookup->use->probe->name);
	for (int pass = 0; pass < 1 + has_wrapper && lookup->entries->len == before; pass++) {
		for (size_t i = 0; !err && i < len; i++) {
			if (symbols_walk(symbols, len, i)->flags &
				    (SYMBOL_PLT | lookup->ignored_flags) ||
			    !name_sieve_passes(&sieve, symbols[i].name) ||
			    (lookup->as_glob && symbol_whole_name_len(&symbols[i])))
				continue;

			enum name_match match = name_match(lookup->use->probe->name,
							   lookup->as_glob, symbols[i].name);

			has_wrapper |= match == MATCH_WRAPPER;
			if (match > MATCH_WRAPPER || (match && pass))
				err = add_symbol(lookup, binary, &symbols[i], match);
		}
	}
	return err;
}

/*
 * Names such as operator* and main.(*T).f are tried as they stand before they are globs. An
 * exported function hides the private ones of other libraries.
 */
static int search_rank(struct lookup *lookup, const binary_vec *binaries, enum binary_rank rank)
{
	const struct probe *probe = lookup->use->probe;
	bool may_hide = !probe->file && rank != RANK_EXECUTABLE;
	int err = 0;

	for (int pass = !may_hide; pass < 2 + is_glob(probe->name) && !lookup->entries->len;
	     pass++) {
		lookup->ignored_flags = pass ? 0 : SYMBOL_LOCAL;
		lookup->as_glob = pass == 2;
		for (size_t i = 0; !err && i < binaries->len; i++)
			if (probe->file || binaries->at[i]->rank == rank)
				err = search_binary(lookup, binaries->at[i]);
	}
	return err;
}

static int find_address(const struct lookup *lookup, const binary_vec *binaries)
{
	const struct use *use = lookup->use;
	struct place place = { binaries->len ? binaries->at[0] : NULL };
	struct symbol function;
	char *end;

	place.vaddr = strtoull(use->probe->name, &end, 16);
	if (*end || !place.binary)
		return use_fail(lookup->planner, use, "write an address as FILE:0xADDRESS");
	if (!image_find_symbol(place.binary->image, place.vaddr, &function))
		return use_fail(
			lookup->planner, use,
			"no function of %s holds this address (give it as nm or objdump does)",
			place.binary->name);
	if (!site_starts_instruction(place))
		return use_fail(lookup->planner, use, "this address is inside an instruction");
	if (use->until_return && place.vaddr != function.vaddr)
		return use_fail(lookup->planner, use,
				"a window that ends with a call needs the start of a function, "
				"here 0x%" PRIx64,
				function.vaddr);
	return vec_push(lookup->entries, place);
}

static bool is_searched_first(const struct use *use, const struct binary *binary)
{
	return use->probe->file || binary->rank == RANK_EXECUTABLE;
}

static int check_inlined(const struct lookup *lookup, const binary_vec *binaries)
{
	const char *name = lookup->use->probe->name;
	char callers[512] = "";

	for (size_t i = 0; !*callers && !is_glob(name) && i < binaries->len; i++)
		if (is_searched_first(lookup->use, binaries->at[i]))
			inlined_callers(binaries->at[i], name, lookup->entries, callers,
					sizeof(callers));
	if (!*callers)
		return 0;
	script_report(lookup->planner->script, lookup->use->probe->span,
		      "%s has no code of its own: it was inlined into %s", name, callers);
	diag_hint("trace a caller instead, or build it with __attribute__((noinline))");
	return -EINVAL;
}

static int report_missing(const struct lookup *lookup, const binary_vec *binaries)
{
	const struct probe *probe = lookup->use->probe;
	struct suggestions near = { .wanted = probe->name };
	const struct binary *first = binaries->at[0];
	struct image_section section;

	vec_for_each(binary, binaries) {
		size_t len;
		const struct symbol *symbols = image_symbols((*binary)->image, &len);

		if ((*binary)->rank < first->rank)
			first = *binary;
		for (size_t i = 0; i < len; i++)
			if (!(symbols[i].flags & SYMBOL_PLT) &&
			    (is_searched_first(lookup->use, *binary) ||
			     !(symbols[i].flags & SYMBOL_LOCAL)))
				suggestions_offer(&near, symbols[i].name);
	}
	script_report(lookup->planner->script, probe->span, "there is no function '%s' in %s%s",
		      probe->name, first->name, probe->file ? "" : " or its libraries");
	if (suggestions_report(&near))
		return -EINVAL;
	if (!image_section(first->image, ".symtab", &section) && !image_debug_path(first->image))
		diag_hint("%s is stripped: install its debug symbols, or write FILE:0xADDRESS",
			  first->name);
	if (!probe->file)
		diag_hint(
			"for a library loaded later, or a program that a script starts, write FILE:%s",
			probe->name);
	diag_hint("`ptsnap list '*' %s` shows its functions", first->path);
	return -EINVAL;
}

int planner_find_functions(struct planner *planner, const struct use *use, place_vec *entries)
{
	SCOPED(binary_vec_fini) binary_vec binaries = { 0 };
	struct lookup lookup = { planner, use, entries };
	const struct probe *probe = use->probe;

	int err = planner_find_binaries(planner, use, &binaries);
	if (err)
		return err;

	if (!strncmp(probe->name, "0x", 2))
		return find_address(&lookup, &binaries);
	if (!binaries.len && probe->kind != PROBE_FUNCTION)
		return use_fail(planner, use,
				"there is no program to look in: write uprobe:FILE:%s",
				probe->name);
	err = search_rank(&lookup, &binaries, RANK_EXECUTABLE);
	if (!err && !entries->len && !probe->file)
		err = search_rank(&lookup, &binaries, RANK_LIBRARY);
	if (!err && !entries->len && !probe->file) {
		binaries.len = 0;
		err = binaries_add_arguments(&planner->binaries)	     ?:
			      planner_find_binaries(planner, use, &binaries) ?:
			      search_rank(&lookup, &binaries, RANK_ARGUMENT);
	}
	if (err || entries->len || !binaries.len)
		return err;

	err = check_inlined(&lookup, &binaries);
	if (err || (probe->kind == PROBE_FUNCTION && kernel_has(&planner->kernel, probe->name)))
		return err;
	return report_missing(&lookup, &binaries);
}
