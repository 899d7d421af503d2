// SPDX-License-Identifier: GPL-2.0-only
/* Reads types from DWARF. */
#include "types/dwarf_types.h"

#include <stdio.h>

#define DW_AT_GO_EMBEDDED_FIELD 0x2903

static const struct datatype_ops ops;

u64 dwarf_number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? 0 : value;
}

bool dwarf_flag_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) && flag;
}

static bool inner_of(Dwarf_Die *die, Dwarf_Die *inner)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), inner))
		return false;
	/* With -fdebug-types-section, this may only name the type. */
	dwarf_formref_die(dwarf_attr(inner, DW_AT_signature, &attribute), inner);
	return true;
}

static bool next_child(const struct datatype *type, struct type_cursor *cursor)
{
	Dwarf_Die die = type->entry.die;

	return !(cursor->index++ ? dwarf_siblingof(&cursor->die, &cursor->die) :
				   dwarf_child(&die, &cursor->die));
}

static void describe_base(struct datatype *type)
{
	u64 encoding = dwarf_number_of(&type->entry.die, DW_AT_encoding);

	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	    encoding == DW_ATE_decimal_float)
		type->kind = TYPE_FLOAT;
	else if (encoding == DW_ATE_boolean)
		type->kind = TYPE_BOOL;
	else if (!type->size)
		type->kind = TYPE_VOID; /* Rust's () */
	else
		type->kind = type->name && !strcmp(type->name, "char") && type->size == 1 ?
				     TYPE_CHAR :
				     TYPE_INTEGER;
}

static bool enum_is_signed(Dwarf_Die *die)
{
	Dwarf_Die base;
	bool has_base = inner_of(die, &base) && !dwarf_peel_type(&base, &base);
	u64 encoding = dwarf_number_of(has_base ? &base : die, DW_AT_encoding);

	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static u64 pointer_size(Dwarf_Die *die)
{
	Dwarf_Die unit;
	u8 size = 0;

	dwarf_diecu(die, &unit, &size, NULL);
	return size;
}

static void describe(struct datatype *type)
{
	Dwarf_Die *die = &type->entry.die;
	int tag = dwarf_tag(die);
	Dwarf_Word size;

	type->name = dwarf_diename(die);
	type->size = dwarf_aggregate_size(die, &size) ? 0 : size;
	type->is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
	/* The last two are C++'s nullptr_t, and a function value of Go. */
	if (type->is_reference || tag == DW_TAG_pointer_type || tag == DW_TAG_unspecified_type ||
	    (tag == DW_TAG_subroutine_type && dwarf_hasattr(die, DW_AT_byte_size))) {
		type->kind = TYPE_POINTER;
		type->size = pointer_size(die);
	} else if (tag == DW_TAG_base_type) {
		describe_base(type);
	} else if (tag == DW_TAG_enumeration_type) {
		type->kind = TYPE_ENUM;
		type->is_signed = enum_is_signed(die);
	} else if (tag == DW_TAG_array_type && !dwarf_flag_of(die, DW_AT_GNU_vector)) {
		type->kind = TYPE_ARRAY;
	} else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
		   tag == DW_TAG_union_type) {
		type->kind = TYPE_STRUCT;
		type->is_incomplete = dwarf_hasattr(die, DW_AT_declaration);
	}
}

struct datatype dwarf_datatype(struct image *image, Dwarf_Die *die)
{
	struct datatype type = { .ops = &ops, .source = image, .written.die = *die };
	Dwarf_Die *entry = &type.entry.die;
	Dwarf_Attribute attribute;
	int status = dwarf_peel_type(die, entry);

	if (status) {
		type.kind = status > 0 ? TYPE_VOID : TYPE_OPAQUE;
		return type;
	}
	dwarf_formref_die(dwarf_attr(entry, DW_AT_signature, &attribute), entry);
	describe(&type);
	return type;
}

struct datatype dwarf_datatype_of(struct image *image, Dwarf_Die *die)
{
	Dwarf_Die inner;

	if (inner_of(die, &inner))
		return dwarf_datatype(image, &inner);
	return (struct datatype){ dwarf_hasattr_integrate(die, DW_AT_type) ? TYPE_OPAQUE :
									     TYPE_VOID };
}

/* The product of the dimensions after the one that @array stands for; 0 if there are none. */
static u64 inner_elements(const struct datatype *array)
{
	u64 count = 0;

	for (struct type_cursor cursor = { 0 }; next_child(array, &cursor);)
		if (cursor.index > array->dimension + 1)
			count = (count ?: 1) *
				(dwarf_number_of(&cursor.die, DW_AT_count) ?:
					 dwarf_number_of(&cursor.die, DW_AT_upper_bound) + 1);
	return count;
}

static struct datatype target(const struct datatype *type)
{
	struct datatype row = *type;
	struct datatype inner = dwarf_datatype_of((struct image *)type->source, &row.entry.die);
	u64 count = type->kind == TYPE_ARRAY ? inner_elements(type) : 0;

	if (!count)
		return inner;
	row.dimension++;
	row.size = count * inner.size;
	return row;
}

/* Fails for a virtual base, whose place is not fixed. */
static bool find_offset(Dwarf_Die *die, struct member *member)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;
	Dwarf_Op *op;
	size_t len;

	if (dwarf_attr(die, DW_AT_data_member_location, &attribute)) {
		if (dwarf_getlocation(&attribute, &op, &len) || len != 1 ||
		    op->atom != DW_OP_plus_uconst)
			return false;
		offset = op->number;
	}
	member->bit_size = dwarf_number_of(die, DW_AT_bit_size);
	member->bit_offset = 8 * offset + dwarf_number_of(die, DW_AT_data_bit_offset);
	/* Before DWARF 5, this counts from the top of the word, and may be negative. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		member->bit_offset +=
			8 * (dwarf_number_of(die, DW_AT_byte_size) ?: member->type.size) -
			dwarf_number_of(die, DW_AT_bit_offset) - member->bit_size;
	return true;
}

static bool next_member(const struct datatype *type, struct type_cursor *cursor, struct member *out)
{
	Dwarf_Die *die = &cursor->die;

	while (next_child(type, cursor)) {
		int tag = dwarf_tag(die);

		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_flag_of(die, DW_AT_declaration))
			continue;
		*out = (struct member){ dwarf_diename(die),
					dwarf_datatype_of((struct image *)type->source, die) };
		out->is_merged = !out->name || dwarf_flag_of(die, DW_AT_GO_EMBEDDED_FIELD);
		if (find_offset(die, out))
			return true;
	}
	return false;
}

static bool next_enumerator(const struct datatype *type, struct type_cursor *cursor,
			    struct enumerator *out)
{
	u32 spare_bits = (64 - 8 * type->size) % 64;

	while (next_child(type, cursor)) {
		u64 bits = dwarf_number_of(&cursor->die, DW_AT_const_value) << spare_bits;

		*out = (struct enumerator){ dwarf_diename(&cursor->die),
					    type->is_signed ? (s64)bits >> spare_bits :
							      (s64)(bits >> spare_bits) };
		if (out->name && dwarf_tag(&cursor->die) == DW_TAG_enumerator)
			return true;
	}
	return false;
}

static const char *keyword_of(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	Dwarf_Die unit;
	/* The units that dwz makes have no language, and are most often C. */
	int language = dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL));

	if (language > 0 && abi_of_language(language) != ABI_C)
		return "";
	if (tag == DW_TAG_structure_type)
		return "struct ";
	if (tag == DW_TAG_union_type)
		return "union ";
	return tag == DW_TAG_enumeration_type ? "enum " : "";
}

static void spell_entry(Dwarf_Die *die, char text[TYPE_NAME_SIZE], int depth)
{
	const char *name = dwarf_diename(die);
	int tag = dwarf_tag(die);
	Dwarf_Die inner;

	if (name || *keyword_of(die) || depth == TYPE_DEPTH_MAX) {
		snprintf(text, TYPE_NAME_SIZE, "%s%s", keyword_of(die), name ?: "{…}");
		return;
	}
	if (inner_of(die, &inner))
		spell_entry(&inner, text, depth + 1);
	else
		snprintf(text, TYPE_NAME_SIZE,
			 dwarf_hasattr(die, DW_AT_byte_size) && tag != DW_TAG_pointer_type ?
				 "{…}" :
				 "void");
	if (tag == DW_TAG_pointer_type)
		type_name_point(text, "*");
	else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
		type_name_point(text, tag == DW_TAG_reference_type ? "&" : "&&");
	else if (tag == DW_TAG_const_type)
		type_name_qualify(text, "const ");
	else if (tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type)
		type_name_wrap(text, "", tag == DW_TAG_array_type ? "[]" : "()");
}

static void spell(const struct datatype *type, char text[TYPE_NAME_SIZE])
{
	Dwarf_Die die = type->written.die;

	spell_entry(&die, text, 0);
}

static const struct datatype_ops ops = {
	target, dwarf_find_definition, next_member, next_enumerator, spell,
};

bool datatype_is_of_dwarf(const struct datatype *type)
{
	return type->ops == &ops;
}
