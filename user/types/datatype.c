// SPDX-License-Identifier: GPL-2.0-only
/* What can be asked of a type, whichever reader it came from. */
#include "types/datatype.h"

#include <stdio.h>

/* A file may make its structs refer to each other, so that a walk would never end. */
#define MEMBERS_VISITED_MAX 100000

void type_name_wrap(char text[TYPE_NAME_SIZE], const char *before, const char *after)
{
	AUTO(free) char *whole = NULL;

	if (asprintf(&whole, "%s%s%s", before, text, after) < 0)
		whole = NULL;
	else
		snprintf(text, TYPE_NAME_SIZE, "%s", whole);
}

static bool ends_in_pointer(const char *text)
{
	return *text && strchr("*&", text[strlen(text) - 1]);
}

void type_name_point(char text[TYPE_NAME_SIZE], const char *mark)
{
	type_name_wrap(text, "", ends_in_pointer(text) ? "" : " ");
	type_name_wrap(text, "", mark);
}

/* That a pointer is itself constant is of no use to the reader. */
void type_name_qualify(char text[TYPE_NAME_SIZE], const char *qualifier)
{
	if (!ends_in_pointer(text))
		type_name_wrap(text, qualifier, "");
}

const char *datatype_spell(const struct datatype *type, char text[TYPE_NAME_SIZE])
{
	if (type->ops)
		type->ops->spell(type, text);
	else
		snprintf(text, TYPE_NAME_SIZE, type->kind == TYPE_VOID ? "void" : "?");
	return text;
}

const char *datatype_declare(const struct datatype *type, const char *name,
			     char text[TYPE_NAME_SIZE])
{
	datatype_spell(type, text);
	if (name)
		type_name_point(text, name);
	return text;
}

struct walk {
	bool (*visit)(void *context, const struct member *member);
	void *context;
	u32 visited;
};

/* A struct's own members hide those of its bases, and so come first. */
static bool visit_members(struct walk *walk, const struct datatype *type, u64 bit_offset, int depth)
{
	struct datatype whole = datatype_complete(type);
	struct member member;

	for (int merged = 0; merged <= (depth < TYPE_DEPTH_MAX); merged++) {
		for (struct type_cursor cursor = { 0 };
		     walk->visited++ < MEMBERS_VISITED_MAX &&
		     datatype_next_member(&whole, &cursor, &member);) {
			member.bit_offset += bit_offset;
			if (merged ? member.is_merged &&
					     visit_members(walk, &member.type, member.bit_offset,
							   depth + 1) :
				     member.name && walk->visit(walk->context, &member))
				return true;
		}
	}
	return false;
}

bool datatype_visit_members(const struct datatype *type,
			    bool (*visit)(void *context, const struct member *member),
			    void *context)
{
	return visit_members(&(struct walk){ visit, context }, type, 0, 0);
}

static bool take_if_named(void *context, const struct member *member)
{
	struct member *wanted = context;

	if (strcmp(member->name, wanted->name) != 0)
		return false;
	*wanted = *member;
	return true;
}

bool datatype_find_member(const struct datatype *type, const char *name, struct member *out)
{
	out->name = name;
	return datatype_visit_members(type, take_if_named, out);
}

struct leaves {
	struct leaf *at;
	int len, max;
	u32 visited;
};

static bool add_leaves(struct leaves *leaves, struct leaf leaf, int depth)
{
	const struct datatype *type = &leaf.type;
	struct member member;

	if (depth == TYPE_DEPTH_MAX || type->kind <= TYPE_VOID || type->is_incomplete ||
	    leaves->visited++ > MEMBERS_VISITED_MAX)
		return false;
	if (type->kind < TYPE_ARRAY) {
		if (leaves->len < leaves->max)
			leaves->at[leaves->len] = leaf;
		return leaves->len++ < leaves->max;
	}
	if (type->kind == TYPE_ARRAY) {
		struct leaf item = { datatype_target(type), leaf.offset };

		item.is_in_array = leaf.is_in_array || type->size > item.type.size;
		for (; item.type.size && item.offset - leaf.offset < type->size;
		     item.offset += item.type.size)
			if (!add_leaves(leaves, item, depth + 1))
				return false;
	}
	for (struct type_cursor cursor = { 0 }; datatype_next_member(type, &cursor, &member);) {
		struct leaf inner = { member.type, leaf.offset + member.bit_offset / 8,
				      leaf.is_in_array };

		/* A bit field is no number of its own. */
		if (member.bit_size)
			inner.type = (struct datatype){ TYPE_INTEGER };
		if (!add_leaves(leaves, inner, depth + 1))
			return false;
	}
	return true;
}

int datatype_leaves(const struct datatype *type, struct leaf *leaves, int max)
{
	struct leaves found = { leaves, .max = max };

	return add_leaves(&found, (struct leaf){ *type }, 0) ? found.len : -1;
}
