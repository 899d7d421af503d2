// SPDX-License-Identifier: GPL-2.0-only
/* Finds in DWARF the functions that another was inlined into. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdio.h>

#include "probe/name.h"
#include "probe/planner.h"

#define DEPTH_MAX 128
#define CALLERS_MAX 8

struct search {
	struct image *image;
	const char *name;
	u64 callers[CALLERS_MAX + 1];
	size_t len;
};

static bool is_wanted(const struct search *search, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *linkage_name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	if (linkage_name)
		return name_match(search->name, false, linkage_name);

	/* A function that is private to its file has only a name, without scopes in C++. */
	const char *name = dwarf_diename(die);

	return name && (!strcmp(name, search->name) || !strcmp(name, name_last_part(search->name)));
}

static void add_caller(struct search *search, Dwarf_Die *instance)
{
	Dwarf_Addr base, start, end;
	struct symbol caller;

	if (dwarf_ranges(instance, 0, &base, &start, &end) <= 0 ||
	    !image_find_symbol(search->image, start, &caller))
		return;
	for (size_t i = 0; i < search->len; i++)
		if (search->callers[i] == caller.vaddr)
			return;
	search->callers[search->len++] = caller.vaddr;
}

static void search_children(struct search *search, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == DEPTH_MAX || dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine && is_wanted(search, &die))
			add_caller(search, &die);
		else
			search_children(search, &die, depth + 1);
	} while (search->len <= CALLERS_MAX && !dwarf_siblingof(&die, &die));
}

void inlined_callers(const struct module *module, const char *name, char *text, size_t size)
{
	struct search search = { module->image, name };
	struct image_section section;
	const char *path = image_section(module->image, ".debug_info", &section) ?
				   module->path :
				   image_debug_path(module->image);
	AUTO(close) int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;

	while (dwarf && search.len <= CALLERS_MAX &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL))
		search_children(&search, &root, 0);
	dwarf_end(dwarf);

	*text = '\0';
	for (size_t i = 0, len = 0; i < search.len && len < size; i++) {
		struct symbol caller = { .name = "" };

		image_find_symbol(module->image, search.callers[i], &caller);

		AUTO(free) char *demangled = symbol_demangle(caller.name, false);

		len += snprintf(text + len, size - len, "%s%s", i ? ", " : "",
				i == CALLERS_MAX ? "and more" :
				demangled	 ?:
						   caller.name);
	}
}
