// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads a function's prototype from DWARF. Optimised code says which register holds each parameter
 * at the entry. For the others, the calling convention does, for as long as the two agree.
 */
#include "types/dwarf_types.h"

#define ENTRIES_SURVEYED 64

struct walk {
	struct dwarf_function *function;
	struct prototype *prototype;
	struct convention convention;
	enum abi language;
	u32 confirmed; /* the parameters before this one are where the convention puts them */
};

static int register_of(const struct walk *walk, u64 number)
{
	/* By DWARF's numbers, in the x86-64 psABI. */
	static const u8 registers[] = { PT_AX, PT_DX, PT_CX, PT_BX, PT_SI,  PT_DI,
					PT_BP, PT_SP, PT_R8, PT_R9, PT_R10, PT_R11 };

	return number < ARRAY_SIZE(registers) &&
			       abi_passes_in(walk->convention.abi, registers[number]) ?
		       registers[number] :
		       -1;
}

static bool constant_of(const Dwarf_Op *op, s64 *value)
{
	bool is_literal = op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31;

	*value = is_literal ? (u64)op->atom - DW_OP_lit0 : op->number;
	return is_literal || (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts);
}

/* Whether the @len @ops say where @piece is, in a way that holds at the entry. */
static bool read_piece(const struct walk *walk, Dwarf_Attribute *location, Dwarf_Op *ops,
		       size_t len, struct value_piece *piece)
{
	Dwarf_Attribute block;

	if (len == 2 && ops[1].atom == DW_OP_stack_value) {
		piece->place = PIECE_IS_CONSTANT;
		if (ops->atom != DW_OP_entry_value && ops->atom != DW_OP_GNU_entry_value)
			return constant_of(ops, &piece->value);
		if (dwarf_getlocation_attr(location, ops, &block) ||
		    dwarf_getlocation(&block, &ops, &len))
			return false;
	}
	piece->place = PIECE_IN_REGISTER;
	piece->value = len == 1 ? register_of(walk, (u64)ops->atom - DW_OP_reg0) : -1;
	return piece->value >= 0;
}

static void read_pieces(const struct walk *walk, Dwarf_Attribute *location, Dwarf_Op *ops,
			size_t len, struct parameter *parameter)
{
	u64 offset = 0;

	for (size_t first = 0, end = 0; first < len && parameter->pieces_len < PIECES_MAX;
	     first = ++end) {
		while (end < len && ops[end].atom != DW_OP_piece)
			end++;

		struct value_piece piece = { offset,
					     end < len ? ops[end].number : parameter->type.size };

		offset += piece.size;
		parameter->is_in_vector |= end == first + 1 && ops[first].atom >= DW_OP_reg17 &&
					   ops[first].atom <= DW_OP_reg24;
		if (piece.size <= sizeof(u64) &&
		    read_piece(walk, location, ops + first, end - first, &piece))
			parameter->pieces[parameter->pieces_len++] = piece;
	}
}

/* Returns whether DWARF has a location for it at the entry, of whatever use. */
static bool locate(const struct walk *walk, Dwarf_Die *die, struct parameter *parameter)
{
	struct value_piece *piece = parameter->pieces;
	Dwarf_Attribute location;
	Dwarf_Word value;
	Dwarf_Op *ops;
	size_t len;

	if (die && !dwarf_formudata(dwarf_attr(die, DW_AT_const_value, &location), &value)) {
		*piece = (struct value_piece){ 0, parameter->type.size, PIECE_IS_CONSTANT, value };
		parameter->pieces_len = piece->size <= sizeof(u64);
		return true;
	}
	parameter->is_unused =
		walk->language != ABI_GO && !(die && dwarf_hasattr(die, DW_AT_location));
	if (!die ||
	    dwarf_getlocation_addr(dwarf_attr(die, DW_AT_location, &location),
				   walk->function->vaddr, &ops, &len, 1) != 1 ||
	    !len)
		return false;
	*piece = (struct value_piece){ 0, sizeof(u64), PIECE_IN_REGISTER,
				       register_of(walk, (u64)ops->atom - DW_OP_breg0) };
	if (len == 1 && piece->value >= 0 && !ops->number) {
		parameter->is_indirect = true;
		parameter->pieces_len = 1;
		return true;
	}
	/* Unoptimised code tells only where its prologue will have put the address. */
	parameter->is_indirect =
		ops[len - 1].atom == DW_OP_deref && parameter->type.kind >= TYPE_ARRAY;
	read_pieces(walk, &location, ops, len, parameter);
	return true;
}

enum passing { BY_VALUE, IN_DOUBT, BY_ADDRESS };

/* C++ passes a class by address if it has code to copy or destroy it. Only Clang says which do. */
static enum passing passing_of(const struct walk *walk, const struct datatype *type, int depth)
{
	Dwarf_Die die = type->entry.die, child;
	enum passing passing = type->is_incomplete || depth == 4 ? IN_DOUBT : BY_VALUE;

	if (walk->language != ABI_CXX || type->kind != TYPE_STRUCT)
		return BY_VALUE;
	if (dwarf_hasattr(&die, DW_AT_calling_convention))
		return dwarf_number_of(&die, DW_AT_calling_convention) == DW_CC_pass_by_reference ?
			       BY_ADDRESS :
			       BY_VALUE;
	for (bool more = !passing && !dwarf_child(&die, &child); more && passing != BY_ADDRESS;
	     more = !dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);
		const char *name = dwarf_diename(&child) ?: "";
		enum passing own = BY_VALUE;

		if (tag == DW_TAG_subprogram && *name == '~' &&
		    dwarf_number_of(&child, DW_AT_defaulted) != DW_DEFAULTED_in_class) {
			own = BY_ADDRESS;
		} else if (tag == DW_TAG_subprogram) {
			own = IN_DOUBT;
		} else if (tag == DW_TAG_inheritance ||
			   (tag == DW_TAG_member && !dwarf_flag_of(&child, DW_AT_declaration))) {
			struct datatype inner = dwarf_datatype_of(walk->function->image, &child);

			own = passing_of(walk, &inner, depth + 1);
		}
		passing = MAX(passing, own);
	}
	return passing;
}

static bool contradicts(const struct parameter *located, const struct parameter *placed)
{
	for (const struct value_piece *piece = located->pieces;
	     piece < located->pieces + located->pieces_len; piece++) {
		const struct value_piece *other = parameter_piece_at(placed, piece->offset, 1);

		if (piece->place == PIECE_IS_CONSTANT || !other || other->place != piece->place ||
		    other->value != piece->value)
			return true;
	}
	return false;
}

static void place(struct walk *walk, Dwarf_Die *concrete, struct parameter *parameter)
{
	struct parameter located = *parameter;
	bool has_location = locate(walk, concrete, &located);
	enum passing passing = has_location ? BY_VALUE : passing_of(walk, &parameter->type, 0);
	u32 index = parameter - walk->prototype->parameters;

	parameter->is_unused = located.is_unused;
	parameter->is_indirect = located.is_indirect || passing == BY_ADDRESS;
	walk->convention.is_lost |= passing == IN_DOUBT;
	convention_place(&walk->convention, parameter);
	/* Go's compiler loses track of the pieces of some values. */
	if (!walk->convention.is_lost &&
	    (!contradicts(&located, parameter) ||
	     (walk->language == ABI_GO && !datatype_is_scalar(&parameter->type)))) {
		walk->confirmed = located.pieces_len ? index + 1 : walk->confirmed;
		return;
	}
	/* The compiler has changed the function's parameters, or added one of its own. */
	for (u32 i = walk->confirmed; !walk->convention.is_lost && i < index; i++)
		walk->prototype->parameters[i].pieces_len = 0;
	walk->convention.is_lost = true;
	*parameter = located;
}

/* Finds the DIE under @parent that is @abstract, or has it as its abstract origin. */
static bool find_concrete(Dwarf_Die *parent, const Dwarf_Die *abstract, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Die child, origin;

	for (bool more = !dwarf_child(parent, &child); more;
	     more = !dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack &&
		    dwarf_tag(parent) == DW_TAG_subprogram && find_concrete(&child, abstract, out))
			return true;
		if (child.addr == abstract->addr ||
		    (dwarf_formref_die(dwarf_attr(&child, DW_AT_abstract_origin, &attribute),
				       &origin) &&
		     origin.addr == abstract->addr)) {
			*out = child;
			return true;
		}
	}
	return false;
}

static void add_parameter(struct walk *walk, Dwarf_Die *die)
{
	struct prototype *prototype = walk->prototype;
	struct parameter parameter = { dwarf_diename(die),
				       dwarf_datatype_of(walk->function->image, die) };
	Dwarf_Die concrete;
	bool is_concrete = find_concrete(&walk->function->die, die, &concrete);

	/* Go lists its results among the parameters. */
	if (walk->language == ABI_GO && dwarf_flag_of(die, DW_AT_variable_parameter)) {
		prototype->has_more_results = prototype->result.type.ops;
		if (prototype->has_more_results)
			return;
		prototype->result = parameter;
		if (walk->convention.abi == ABI_GO)
			convention_place_result(&walk->convention, &prototype->result);
	} else if (prototype->len == PARAMETERS_MAX) {
		prototype->is_variadic = true;
	} else if (is_concrete || strncmp(parameter.name ?: "", "__", 2) != 0 ||
		   !dwarf_flag_of(die, DW_AT_artificial)) {
		/* This skips hidden ones, such as __in_chrg, that this variant lacks. */
		prototype->parameters[prototype->len] = parameter;
		place(walk, is_concrete ? &concrete : NULL,
		      &prototype->parameters[prototype->len++]);
	}
}

static void add_parameters(struct walk *walk, Dwarf_Die *parent)
{
	Dwarf_Die child;

	for (bool more = !dwarf_child(parent, &child); more;
	     more = !dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_GNU_formal_parameter_pack &&
		    dwarf_tag(parent) == DW_TAG_subprogram)
			add_parameters(walk, &child);
		else if (tag == DW_TAG_formal_parameter)
			add_parameter(walk, &child);
		walk->prototype->is_variadic |= tag == DW_TAG_unspecified_parameters;
	}
}

static void add_result(struct walk *walk)
{
	struct parameter *result = &walk->prototype->result;

	result->type = dwarf_datatype_of(walk->function->image, &walk->function->die);

	enum passing passing = passing_of(walk, &result->type, 0);
	bool is_large = result->type.size > 2 * sizeof(u64);

	result->is_indirect = passing == BY_ADDRESS;
	if (passing == IN_DOUBT && !is_large)
		walk->convention.is_lost = true;
	else if (walk->language != ABI_GO)
		convention_place_result(&walk->convention, result);
}

/* With -g1 a unit has no types, and its functions seem to have no parameters and no result. */
static bool has_types(Dwarf_Die *unit)
{
	Dwarf_Die child;
	bool more = !dwarf_child(unit, &child);

	for (int i = 0; more && i < ENTRIES_SURVEYED; i++, more = !dwarf_siblingof(&child, &child))
		if (dwarf_tag(&child) == DW_TAG_base_type || dwarf_hasattr(&child, DW_AT_type) ||
		    dwarf_tag(&child) == DW_TAG_imported_unit)
			return true;
	return false;
}

void dwarf_read_prototype(struct dwarf_function *function, struct prototype *out)
{
	struct walk walk = { function, out, { function->abi, function->is_changed } };
	Dwarf_Attribute attribute;
	Dwarf_Die origin, unit;

	/* A copy may lack parameters, or have them in another order. */
	if (!dwarf_formref_die(dwarf_attr(&function->die, DW_AT_abstract_origin, &attribute),
			       &origin))
		origin = function->die;

	int language = dwarf_srclang(dwarf_diecu(&origin, &unit, NULL, NULL));

	/* The units that dwz makes have no language. */
	if (language <= 0)
		language = dwarf_srclang(dwarf_diecu(&function->die, &unit, NULL, NULL));
	walk.language = abi_of_language(language);
	*out = (struct prototype){ .is_known = language != DW_LANG_Mips_Assembler };
	if (!out->is_known)
		return;
	if (function->abi == ABI_C && walk.language != ABI_GO)
		walk.convention.abi = walk.language;
	/* Go passes nothing in registers to its assembly. */
	walk.convention.is_lost |=
		(walk.language == ABI_GO) != (function->abi == ABI_GO) ||
		dwarf_number_of(&function->die, DW_AT_calling_convention) > DW_CC_normal;
	add_result(&walk);
	/* Go's abstract origin leaves out the parameters that have no name. */
	add_parameters(&walk, walk.language == ABI_GO ? &function->die : &origin);
	out->is_known = out->len || out->result.type.ops || walk.language == ABI_GO ||
			dwarf_flag_of(&origin, DW_AT_prototyped) || has_types(&unit);
}
