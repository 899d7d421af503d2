// SPDX-License-Identifier: GPL-2.0-only
/* Finds in DWARF the functions that another was inlined into. */
#include <stdio.h>

#include "probe/debug.h"
#include "probe/name.h"
#include "probe/planner.h"

#define DEPTH_MAX 128
#define CALLERS_MAX 8

/* What a mere warning may cost, in bytes of entries: to walk, and to decompress. */
#define WALKED_MAX (2 << 20)
#define COMPRESSED_MAX (6 << 20)

struct search {
	struct image *image;
	const char *name;
	char *word; /* a substring of the DW_AT_name of each function that matches `name` */
	u64 callers[CALLERS_MAX + 1];
	size_t len;
};

static void search_fini(struct search *search)
{
	free(search->word);
}

static struct search search_of(const struct binary *binary, const char *name)
{
	const char *last = name_last_part(name);

	return (struct search){ binary->image, name, strndup(last, strcspn(last, "*?(<[ ")) };
}

static bool is_wanted(const struct search *search, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	Dwarf_Attribute attribute;

	if (!name || (search->word && *search->name != '_' && !strstr(name, search->word)))
		return false;

	const char *linkage_name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	/* A function that is private to its file has only a name, without scopes in C++. */
	return linkage_name ? name_answers(search->name, linkage_name) :
			      name_answers(search->name, name) ||
				      !strcmp(name, name_last_part(search->name));
}

/* Code that is inlined into a probed function lies within its window. */
static void add_caller(struct search *search, Dwarf_Die *instance)
{
	Dwarf_Addr base, start, end;
	struct symbol caller;

	if (dwarf_ranges(instance, 0, &base, &start, &end) <= 0 ||
	    !image_find_symbol(search->image, start, &caller))
		return;

	AUTO(free) char *name = strdup(caller.name);

	if (!name)
		return;
	name_cut_suffixes(name);
	if (name_answers(search->name, name))
		return;
	for (size_t i = 0; i < search->len; i++)
		if (search->callers[i] == caller.vaddr)
			return;
	search->callers[search->len++] = caller.vaddr;
}

static void search_children(struct search *search, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == DEPTH_MAX || search->len > CALLERS_MAX || dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine && is_wanted(search, &die))
			add_caller(search, &die);
		else
			search_children(search, &die, depth + 1);
	} while (search->len <= CALLERS_MAX && !dwarf_siblingof(&die, &die));
}

static void search_all_units(struct search *search, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;

	while (dwarf && search->len <= CALLERS_MAX &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL)) {
		root = dwarf_unit_root(&root);
		search_children(search, &root, 0);
	}
}

/* A function has an abstract origin if it is also inlined in its unit, or is a clone. */
static void search_own_units(struct search *search, const struct binary *binary,
			     const place_vec *entries)
{
	Dwarf_Die function, unit, last = { 0 };
	Dwarf_Off walked = 0, end;

	vec_for_each(entry, entries) {
		if (walked > WALKED_MAX)
			break;
		if (entry->binary != binary || !debug_find_function(*entry, &function) ||
		    !dwarf_diecu(&function, &unit, NULL, NULL) || unit.addr == last.addr)
			continue;
		if (dwarf_hasattr(&function, DW_AT_abstract_origin))
			search_children(search, &unit, 0);
		last = unit;

		Dwarf_Off start = dwarf_dieoffset(&unit) - dwarf_cuoffset(&unit);

		if (!dwarf_nextcu(dwarf_cu_getdwarf(unit.cu), start, &end, NULL, NULL, NULL, NULL))
			walked += end - start;
	}
}

static void write_callers(const struct search *search, char *text, size_t size)
{
	*text = '\0';
	for (size_t i = 0, len = 0; i < search->len && len < size; i++) {
		struct symbol caller = { .name = "" };

		image_find_symbol(search->image, search->callers[i], &caller);

		AUTO(free) char *demangled = symbol_demangle(caller.name, false);

		len += snprintf(text + len, size - len, "%s%s", i ? ", " : "",
				i == CALLERS_MAX ? "and more" :
				demangled	 ?:
						   caller.name);
	}
}

void inlined_callers(struct binary *binary, const char *name, const place_vec *entries, char *text,
		     size_t size)
{
	SCOPED(search_fini) struct search search = search_of(binary, name);
	bool is_compressed;
	u64 dwarf_size = image_dwarf_size(binary->image, &is_compressed);

	if (!entries->len || dwarf_size <= WALKED_MAX)
		search_all_units(&search, image_dwarf(binary->image, false));
	else if (!is_compressed || dwarf_size <= COMPRESSED_MAX)
		search_own_units(&search, binary, entries);
	write_callers(&search, text, size);
}
