// SPDX-License-Identifier: GPL-2.0-only
/* Finds functions in DWARF by their addresses. Out of memory, there are none. */
#include "probe/debug.h"

#include <fcntl.h>
#include <gelf.h>

#include "base/table.h"

struct unit_range {
	u64 start, end;
	Dwarf_Die unit;
};

struct module_debug {
	int fd;
	Elf *elf;
	Dwarf *dwarf;
	bool was_opened, has_ranges;
	VEC(struct unit_range) ranges; /* by address */
	struct table
		units; /* those whose functions are in the next, by the address of their entry */
	struct table functions; /* each a Dwarf_Die, by the start of its code */
};

void module_debug_free(struct module_debug *debug)
{
	Dwarf_Die *function;

	for (size_t cursor = 0; (function = table_next(&debug->functions, &cursor));)
		free(function);
	table_fini(&debug->functions);
	table_fini(&debug->units);
	vec_fini(&debug->ranges);
	dwarf_end(debug->dwarf);
	elf_end(debug->elf);
	close_auto(&debug->fd);
	free(debug);
}

static struct module_debug *debug_of(struct module *module)
{
	struct image_section section;

	if (module->debug || !(module->debug = calloc(1, sizeof(*module->debug))))
		return module->debug;

	const char *path = image_section(module->image, ".debug_info", &section) ||
					   image_section(module->image, ".zdebug_info", &section) ?
				   module->path :
				   image_debug_path(module->image);

	elf_version(EV_CURRENT);
	module->debug->fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	module->debug->elf = elf_begin(module->debug->fd, ELF_C_READ_MMAP, NULL);
	return module->debug;
}

u64 debug_size(struct module *module, bool *is_compressed)
{
	struct module_debug *debug = debug_of(module);
	size_t names;

	*is_compressed = false;
	if (!debug || !debug->elf || elf_getshdrstrndx(debug->elf, &names))
		return 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(debug->elf, section));) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(debug->elf, names, header.sh_name) :
					   NULL;

		if (name && (!strcmp(name, ".debug_info") || !strcmp(name, ".zdebug_info"))) {
			*is_compressed = !debug->dwarf &&
					 (name[1] == 'z' || header.sh_flags & SHF_COMPRESSED);
			return header.sh_size;
		}
	}
	return 0;
}

Dwarf *debug_open(struct module *module)
{
	struct module_debug *debug = debug_of(module);

	if (!debug || !debug->elf)
		return NULL;
	if (!debug->was_opened)
		debug->dwarf = dwarf_begin_elf(debug->elf, DWARF_C_READ, NULL);
	debug->was_opened = true;
	return debug->dwarf;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

/* Reads only the first entry of each unit. */
static void index_ranges(struct module_debug *debug)
{
	struct unit_range range;
	Dwarf_CU *unit = NULL;
	Dwarf_Addr base;

	debug->has_ranges = true;
	while (!dwarf_get_units(debug->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL))
		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
			/* The linker moves the ranges of the code that it drops to 0 or 1. */
			if (range.start > 1 && range.start < range.end &&
			    vec_push(&debug->ranges, range))
				break;
	if (debug->ranges.len)
		qsort(debug->ranges.at, debug->ranges.len, sizeof(range), compare_ranges);
}

/* Clang and Go write no .debug_aranges. */
static bool find_unit(struct module_debug *debug, u64 vaddr, Dwarf_Die *unit)
{
	if (dwarf_addrdie(debug->dwarf, vaddr, unit))
		return true;
	if (!debug->has_ranges)
		index_ranges(debug);

	size_t count = vec_partition(&debug->ranges, range, range->start <= vaddr);

	if (!count || vaddr >= debug->ranges.at[count - 1].end)
		return false;
	*unit = debug->ranges.at[count - 1].unit;
	return true;
}

Dwarf_Die debug_unit_root(Dwarf_Die *unit)
{
	Dwarf_Die split;
	u8 type;

	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) ||
	    type != DW_UT_skeleton || !split.cu)
		return *unit;
	return split;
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
	Dwarf_Die unit;

	if (!debug_open(entry.module) || !find_unit(entry.module->debug, entry.vaddr, &unit))
		return false;

	struct module_debug *debug = entry.module->debug;

	if (!table_get(&debug->units, (uintptr_t)unit.addr)) {
		if (table_put(&debug->units, (uintptr_t)unit.addr, debug))
			return false;
		unit = debug_unit_root(&unit);
		dwarf_getfuncs(&unit, add_function, &debug->functions, 0);
	}

	const Dwarf_Die *found = table_get(&debug->functions, entry.vaddr);

	if (found)
		*function = *found;
	return found;
}
