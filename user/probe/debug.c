// SPDX-License-Identifier: GPL-2.0-only
/* Finds functions in DWARF by their addresses. Out of memory, there are none. */
#include "probe/debug.h"

void function_index_fini(struct function_index *index)
{
	table_fini_owned(&index->functions);
	table_fini(&index->units);
}

static int add_function(Dwarf_Die *function, void *functions)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
		if (table_get(functions, start))
			continue;

		Dwarf_Die *copy = malloc(sizeof(*copy));

		if (!copy || table_put(functions, start, copy)) {
			free(copy);
			return DWARF_CB_ABORT;
		}
		*copy = *function;
	}
	return DWARF_CB_OK;
}

bool debug_find_function(struct place entry, Dwarf_Die *function)
{
	struct function_index *debug = &entry.binary->debug;
	struct image *image = entry.binary->image;
	Dwarf_Die unit;

	if (!image_dwarf(image, false) || !image_dwarf_unit(image, entry.vaddr, &unit))
		return false;
	if (!table_get(&debug->units, (uintptr_t)unit.addr)) {
		if (table_put(&debug->units, (uintptr_t)unit.addr, debug))
			return false;
		unit = dwarf_unit_root(&unit);
		dwarf_getfuncs(&unit, add_function, &debug->functions, 0);
	}

	const Dwarf_Die *found = table_get(&debug->functions, entry.vaddr);

	if (found)
		*function = *found;
	return found;
}
