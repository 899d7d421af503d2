// SPDX-License-Identifier: GPL-2.0-only
/* Reads types from BTF. */
#include "types/btf_types.h"

#include <stdio.h>

static const struct datatype_ops ops;

static const char *name_at(const struct btf *btf, u32 offset)
{
	const char *name = btf__name_by_offset(btf, offset);

	return name && *name ? name : NULL;
}

static const struct btf_type *entry_of(const struct datatype *type)
{
	return btf__type_by_id(type->source, type->entry.id);
}

/* Before Linux 6.0, and with older versions of pahole, BTF marks no enum as signed. */
static bool enum_is_signed(const struct btf_type *type)
{
	for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
		if (btf_enum(type)[i].val < 0 && btf_enum(type)[i].val >= INT16_MIN)
			return true;
	return btf_kflag(type);
}

static void describe(struct datatype *type, const struct btf_type *entry)
{
	if (btf_is_int(entry)) {
		type->is_signed = btf_int_encoding(entry) & BTF_INT_SIGNED;
		type->kind = btf_int_encoding(entry) & BTF_INT_BOOL ? TYPE_BOOL :
			     strcmp(type->name ?: "", "char") ? TYPE_INTEGER :
								TYPE_CHAR;
	} else if (btf_is_any_enum(entry)) {
		type->kind = TYPE_ENUM;
		type->is_signed = enum_is_signed(entry);
	} else if (btf_is_composite(entry) || btf_is_fwd(entry)) {
		type->kind = TYPE_STRUCT;
		type->is_incomplete = btf_is_fwd(entry);
	} else if (btf_is_ptr(entry) || btf_is_array(entry)) {
		type->kind = btf_is_ptr(entry) ? TYPE_POINTER : TYPE_ARRAY;
	} else if (btf_is_float(entry) || btf_is_void(entry)) {
		type->kind = btf_is_void(entry) ? TYPE_VOID : TYPE_FLOAT;
	}
}

static struct datatype datatype_at(const struct btf *btf, u32 id)
{
	struct datatype type = { .ops = &ops, .source = btf, .written.id = id, .entry.id = id };
	const struct btf_type *entry = entry_of(&type);
	s64 size = btf__resolve_size(btf, id);

	for (int depth = 0;
	     entry && depth < TYPE_DEPTH_MAX && (btf_is_mod(entry) || btf_is_typedef(entry));
	     depth++) {
		type.entry.id = entry->type;
		entry = entry_of(&type);
	}
	if (!entry)
		return (struct datatype){ 0 };
	type.name = name_at(btf, entry->name_off);
	type.size = MAX(size, 0);
	describe(&type, entry);
	return type;
}

static struct datatype target(const struct datatype *type)
{
	const struct btf_type *entry = entry_of(type);

	return datatype_at(type->source,
			   btf_is_array(entry) ? btf_array(entry)->type : entry->type);
}

bool btf_find_datatype(const struct btf *btf, struct type_name name, struct datatype *out)
{
	for (u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *entry = btf__type_by_id(btf, id);
		bool is_wanted = btf_is_composite(entry) ? name.keyword != KEYWORD_ENUM :
				 btf_is_any_enum(entry)	 ? name.keyword != KEYWORD_STRUCT :
							   !name.keyword && btf_is_typedef(entry);

		if (is_wanted && !strcmp(name_at(btf, entry->name_off) ?: "", name.text)) {
			*out = datatype_at(btf, id);
			return true;
		}
	}
	return false;
}

static struct datatype complete(const struct datatype *type)
{
	struct datatype whole = *type;

	if (type->name)
		btf_find_datatype(type->source, (struct type_name){ type->name, KEYWORD_STRUCT },
				  &whole);
	return whole;
}

static bool next_member(const struct datatype *type, struct type_cursor *cursor, struct member *out)
{
	const struct btf_type *entry = entry_of(type);
	u32 index = cursor->index++;

	if (type->is_incomplete || index >= btf_vlen(entry))
		return false;
	*out = (struct member){ name_at(type->source, btf_members(entry)[index].name_off),
				datatype_at(type->source, btf_members(entry)[index].type),
				btf_member_bit_offset(entry, index),
				btf_member_bitfield_size(entry, index) };
	out->is_merged = !out->name;
	return true;
}

static bool next_enumerator(const struct datatype *type, struct type_cursor *cursor,
			    struct enumerator *out)
{
	const struct btf_type *entry = entry_of(type);
	u32 index = cursor->index++;

	if (index >= btf_vlen(entry))
		return false;
	if (btf_is_enum(entry)) {
		const struct btf_enum *item = &btf_enum(entry)[index];

		*out = (struct enumerator){ name_at(type->source, item->name_off) ?: "",
					    type->is_signed ? item->val : (s64)(u32)item->val };
	} else {
		const struct btf_enum64 *item = &btf_enum64(entry)[index];

		*out = (struct enumerator){ name_at(type->source, item->name_off) ?: "",
					    btf_enum64_value(item) };
	}
	return true;
}

bool btf_find_enumerator(const struct btf *btf, const char *name, s64 *value)
{
	struct enumerator enumerator;

	for (u32 id = 1; id < btf__type_cnt(btf); id++) {
		if (!btf_is_any_enum(btf__type_by_id(btf, id)))
			continue;

		struct datatype type = datatype_at(btf, id);

		for (struct type_cursor cursor = { 0 };
		     next_enumerator(&type, &cursor, &enumerator);) {
			if (!strcmp(enumerator.name, name)) {
				*value = enumerator.value;
				return true;
			}
		}
	}
	return false;
}

static void spell_entry(const struct btf *btf, u32 id, char text[TYPE_NAME_SIZE], int depth)
{
	const struct btf_type *entry =
		id && depth < TYPE_DEPTH_MAX ? btf__type_by_id(btf, id) : NULL;
	const char *name = entry ? name_at(btf, entry->name_off) : "void";

	if (!entry || btf_is_int(entry) || btf_is_typedef(entry) || btf_is_float(entry)) {
		snprintf(text, TYPE_NAME_SIZE, "%s", name ?: "?");
		return;
	}
	if (btf_is_composite(entry) || btf_is_fwd(entry) || btf_is_any_enum(entry)) {
		snprintf(text, TYPE_NAME_SIZE, "%s %s",
			 btf_is_any_enum(entry) ? "enum" :
			 btf_is_union(entry)	? "union" :
						  "struct",
			 name ?: "{…}");
		return;
	}
	spell_entry(btf, btf_is_array(entry) ? btf_array(entry)->type : entry->type, text,
		    depth + 1);
	if (btf_is_ptr(entry))
		type_name_point(text, "*");
	else if (btf_is_const(entry))
		type_name_qualify(text, "const ");
	else if (!btf_is_mod(entry))
		type_name_wrap(text, "", btf_is_array(entry) ? "[]" : "()");
}

static void spell(const struct datatype *type, char text[TYPE_NAME_SIZE])
{
	spell_entry(type->source, type->written.id, text, 0);
}

static const struct datatype_ops ops = {
	target, complete, next_member, next_enumerator, spell,
};

void btf_read_prototype(const struct btf *btf, const struct btf_type *function,
			struct prototype *out)
{
	const struct btf_type *type = btf__type_by_id(btf, function->type);
	struct convention convention = { ABI_C };

	*out = (struct prototype){ true, .of_kernel = true,
				   .result.type = datatype_at(btf, type->type) };
	convention_place_result(&convention, &out->result);
	for (const struct btf_param *given = btf_params(type);
	     given < btf_params(type) + btf_vlen(type) && !out->is_variadic; given++) {
		out->is_variadic = !given->type || out->len == PARAMETERS_MAX;
		if (out->is_variadic)
			break;
		out->parameters[out->len] = (struct parameter){ name_at(btf, given->name_off),
								datatype_at(btf, given->type) };
		convention_place(&convention, &out->parameters[out->len++]);
	}
}
