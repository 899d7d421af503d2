// SPDX-License-Identifier: GPL-2.0-only
/* Finds types and enumerators by name, with a walk: not every compiler writes an index. */
#include "types/dwarf_types.h"

#include <stdio.h>

/* The namespaces and classes around an entry, from the innermost. */
struct scope {
	const char *name;
	const struct scope *outer;
};

struct search {
	const char *name;
	enum type_keyword keyword;
	bool is_whole; /* the name has all its scopes */
	bool of_enumerator;
	Dwarf_Die found, parent;
};

static bool is_named(const struct search *search, const struct scope *scope)
{
	size_t left = strlen(search->name);

	for (; scope; scope = scope->outer) {
		size_t len = strlen(scope->name);

		if (len > left || memcmp(search->name + left - len, scope->name, len) != 0)
			return false;
		left -= len;
		if (!left)
			return !search->is_whole || !scope->outer;
		if (left < 2 || memcmp(search->name + left - 2, "::", 2) != 0)
			return false;
		left -= 2;
	}
	return false;
}

static bool is_struct_tag(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_wanted_kind(const struct search *search, Dwarf_Die *die, int tag)
{
	if (search->of_enumerator)
		return tag == DW_TAG_enumerator;
	if (is_struct_tag(tag))
		return search->keyword != KEYWORD_ENUM && !dwarf_hasattr(die, DW_AT_declaration);
	if (tag == DW_TAG_enumeration_type)
		return search->keyword != KEYWORD_STRUCT;
	return !search->keyword && (tag == DW_TAG_typedef || tag == DW_TAG_base_type);
}

static bool search_in(struct search *search, Dwarf_Die *parent, const struct scope *outer,
		      int depth)
{
	Dwarf_Die die;

	if (depth == TYPE_DEPTH_MAX || dwarf_child(parent, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);
		bool is_wanted = is_wanted_kind(search, &die, tag);
		bool may_hold = tag == DW_TAG_namespace || is_struct_tag(tag) ||
				(tag == DW_TAG_enumeration_type && search->of_enumerator);
		struct scope scope = { is_wanted || may_hold ? dwarf_diename(&die) : NULL, outer };

		if (is_wanted && scope.name && is_named(search, &scope)) {
			search->found = die;
			search->parent = *parent;
			return true;
		}
		if (may_hold && search_in(search, &die, scope.name ? &scope : outer, depth + 1))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static bool search_units(struct search *search, Dwarf *dwarf)
{
	Dwarf_Die die;

	for (Dwarf_CU *unit = NULL;
	     dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);) {
		die = dwarf_unit_root(&die);
		if (search_in(search, &die, NULL, 0))
			return true;
	}
	return false;
}

static bool search_image(struct search *search, struct image *image, Dwarf_Die *unit)
{
	return (unit && search_in(search, unit, NULL, 0)) ||
	       search_units(search, image_dwarf(image, false)) ||
	       search_units(search, image_shared_dwarf(image));
}

bool dwarf_find_datatype(struct image *image, Dwarf_Die *unit, struct type_name name,
			 struct datatype *out)
{
	struct search search = { name.text, name.keyword };

	if (!search_image(&search, image, unit))
		return false;
	*out = dwarf_datatype(image, &search.found);
	return true;
}

bool dwarf_find_enumerator(struct image *image, Dwarf_Die *unit, const char *name, s64 *value)
{
	struct search search = { name, .of_enumerator = true };
	struct enumerator enumerator;

	if (!search_image(&search, image, unit))
		return false;

	struct datatype type = dwarf_datatype(image, &search.parent);

	for (struct type_cursor cursor = { 0 };
	     datatype_next_enumerator(&type, &cursor, &enumerator);) {
		if (cursor.die.addr == search.found.addr) {
			*value = enumerator.value;
			return true;
		}
	}
	return false;
}

/* The name of @die with all its scopes, to be freed; or NULL. */
static char *whole_name(Dwarf_Die *die)
{
	AUTO(free) Dwarf_Die *scopes = NULL;
	int len = dwarf_getscopes_die(die, &scopes);
	char *name = NULL;

	/* The last is the unit. */
	for (int i = 0; i + 1 < len; i++) {
		const char *part = dwarf_diename(&scopes[i]);
		char *longer;

		if (!part)
			continue;
		if (asprintf(&longer, "%s%s%s", part, name ? "::" : "", name ?: "") < 0)
			longer = NULL;
		free(name);
		name = longer;
		if (!name)
			break;
	}
	return name;
}

struct datatype dwarf_find_definition(const struct datatype *declared)
{
	struct image *image = (struct image *)declared->source;
	Dwarf_Die die = declared->entry.die;
	AUTO(free) char *name = whole_name(&die);
	struct search search = { name, KEYWORD_STRUCT, .is_whole = true };

	return name && search_image(&search, image, NULL) ? dwarf_datatype(image, &search.found) :
							    *declared;
}
