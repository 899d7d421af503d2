// SPDX-License-Identifier: GPL-2.0-only
/*
 * Knows containers by their names, and finds their parts by their types: the names of those are
 * private, and change with the libraries' versions.
 */
#include "types/containers.h"

#include <dwarf.h>

#include "base/glob.h"
#include "types/dwarf_types.h"

#define LEAVES_MAX 8
/* Go gives each type its reflect.Kind. */
#define DW_AT_GO_KIND 0x2900
#define GO_SLICE 23
#define GO_STRING 24

static const struct {
	const char *name;
	enum container_kind kind;
} known[] = {
	{ "basic_string_view<char,*", CONTAINER_TEXT },
	{ "unique_ptr<*", CONTAINER_POINTER },
	{ "shared_ptr<*", CONTAINER_POINTER },
	{ "vector<bool,*", CONTAINER_NONE },
	{ "vector<*", CONTAINER_ITEMS },
	/* Rust's. */
	{ "&str", CONTAINER_TEXT },
	{ "&mut str", CONTAINER_TEXT },
	{ "*Box<str,*", CONTAINER_TEXT },
	{ "&[*", CONTAINER_ITEMS },
	{ "&mut [*", CONTAINER_ITEMS },
	{ "Vec<*", CONTAINER_ITEMS },
};

/* The innermost namespace that it is in, or "". */
static const char *scope_of(const struct datatype *type)
{
	AUTO(free) Dwarf_Die *scopes = NULL;
	Dwarf_Attribute attribute;
	Dwarf_Die die = type->entry.die;

	dwarf_formref_die(dwarf_attr(&die, DW_AT_specification, &attribute), &die);
	return dwarf_getscopes_die(&die, &scopes) > 2 ? dwarf_diename(&scopes[1]) ?: "" : "";
}

/* Its layout is part of each library's ABI, and Clang leaves its definition to the library. */
static struct container string_of_cxx(const struct datatype *type)
{
	const char *scope = scope_of(type);
	struct leaf word = { { TYPE_INTEGER,
			       type->size == 24 && !strcmp(scope, "__cxx11") ? 4 : 8 } };
	struct container string = { CONTAINER_TEXT, word, word, { TYPE_CHAR, 1 } };

	string.length.offset = word.type.size;
	if (!strcmp(scope, "std"))
		string.length.type.size = 0;
	else if (strcmp(scope, "__cxx11") != 0)
		string.kind = strcmp(scope, "__1") ? CONTAINER_NONE : CONTAINER_LIBCXX_STRING;
	return string;
}

/* Rust's Vec has a pointer to bytes, whatever it holds. */
static struct datatype first_template_argument(const struct datatype *type)
{
	Dwarf_Die die = type->entry.die, child;

	for (bool more = !dwarf_child(&die, &child); more; more = !dwarf_siblingof(&child, &child))
		if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
			return dwarf_datatype_of((struct image *)type->source, &child);
	return (struct datatype){ 0 };
}

static void find_parts(const struct datatype *type, struct container *container)
{
	struct datatype whole = datatype_complete(type);
	struct leaf leaves[LEAVES_MAX];
	struct member member;
	bool is_vec = glob_matches("Vec<*", type->name);

	/* Backwards, so that the first pointer is the data and the first number the length. */
	for (int i = datatype_leaves(&whole, leaves, LEAVES_MAX); i-- > 0;)
		*(leaves[i].type.kind == TYPE_POINTER ? &container->data : &container->length) =
			leaves[i];
	if (is_vec && datatype_find_member(&whole, "len", &member))
		container->length = (struct leaf){ member.type, member.bit_offset / 8 };
	if (container->data.type.size)
		container->item = is_vec ? first_template_argument(&whole) :
					   datatype_target(&container->data.type);
	else
		container->kind = CONTAINER_NONE;
}

/* Other languages may have a String too. */
static struct container string_of_rust(const struct datatype *type)
{
	struct container string = { 0 };
	struct member bytes;

	if (!datatype_find_member(type, "vec", &bytes) ||
	    !glob_matches("Vec<u8*", bytes.type.name ?: ""))
		return string;
	string = container_of_type(&bytes.type);
	string.kind = string.kind ? CONTAINER_TEXT : CONTAINER_NONE;
	return string;
}

static enum container_kind kind_of(const struct datatype *type)
{
	Dwarf_Die die = type->entry.die;
	u64 go_kind = dwarf_number_of(&die, DW_AT_GO_KIND);

	if (go_kind == GO_SLICE || go_kind == GO_STRING)
		return go_kind == GO_SLICE ? CONTAINER_ITEMS : CONTAINER_TEXT;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (glob_matches(known[i].name, type->name))
			return known[i].kind;
	return CONTAINER_NONE;
}

struct container container_of_type(const struct datatype *type)
{
	struct container container = { 0 };

	if (type->kind != TYPE_STRUCT || !type->name || !datatype_is_of_dwarf(type))
		return container;
	if (glob_matches("basic_string<char,*", type->name))
		return string_of_cxx(type);
	if (!strcmp(type->name, "String"))
		return string_of_rust(type);
	container.kind = kind_of(type);
	if (container.kind)
		find_parts(type, &container);
	return container;
}
