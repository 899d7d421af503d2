// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes a function's types from DWARF. Optimised code says which register holds each parameter at
 * the entry. For the others, the calling convention does, for as long as it is sure to apply.
 */
#include "probe/debug.h"
#include "probe/name.h"
#include "probe/types.h"

#define DEPTH_MAX 16
#define NO_ARG (-1)

struct walk {
	struct place entry;
	const struct hook *hook;
	struct signature *signature;
	int language;
	int next; /* the argument that the convention gives the next parameter, or NO_ARG */
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) ||
	    dwarf_peel_type(type, type))
		return false;
	/* With -fdebug-types-section, this may only name the type. */
	dwarf_formref_die(dwarf_attr(type, DW_AT_signature, &attribute), type);
	return true;
}

static u64 number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? 0 : value;
}

static bool has_flag(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) && flag;
}

static u32 word_size(const struct walk *walk)
{
	return walk->hook->flags & HOOK_32BIT ? 4 : 8;
}

static bool is_pointer(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);

	/* The last is a function value of Go. */
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_unspecified_type ||
	       tag == DW_TAG_subroutine_type;
}

static bool is_float(Dwarf_Die *type)
{
	u64 encoding = dwarf_tag(type) == DW_TAG_base_type ? number_of(type, DW_AT_encoding) : 0;

	return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ||
	       encoding == DW_ATE_decimal_float;
}

static bool is_struct(Dwarf_Die *type)
{
	return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static u64 size_of(const struct walk *walk, Dwarf_Die *type)
{
	Dwarf_Word size;

	if (is_pointer(type))
		return word_size(walk);
	return dwarf_aggregate_size(type, &size) ? UINT64_MAX : size;
}

/* Unknown unless @type is an integer or a pointer that fits a register. */
static struct value_type scalar_type(const struct walk *walk, Dwarf_Die *type)
{
	Dwarf_Die underlying;

	if (is_pointer(type))
		return declared_type(word_size(walk), word_size(walk) == 8);
	if (dwarf_tag(type) == DW_TAG_enumeration_type && type_of(type, &underlying))
		type = &underlying;

	u64 encoding = number_of(type, DW_AT_encoding), size = size_of(walk, type);

	if (!encoding || is_float(type) || size > word_size(walk))
		return (struct value_type){ 0 };
	return declared_type(size, encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
}

/* Steps to the next data member among the children of a struct, from @member itself on. */
static bool find_member(Dwarf_Die *member, Dwarf_Die *type)
{
	do {
		if (dwarf_tag(member) == DW_TAG_member && !has_flag(member, DW_AT_declaration) &&
		    type_of(member, type))
			return true;
	} while (!dwarf_siblingof(member, member));
	return false;
}

#define for_each_member(member, type, of)                                               \
	for (bool more_ = !dwarf_child(of, member); more_ && find_member(member, type); \
	     more_ = !dwarf_siblingof(member, member))

/* The integer that is exactly the @size bytes at @offset of @type. */
static struct value_type type_at(const struct walk *walk, Dwarf_Die *type, u64 offset, u64 size,
				 int depth)
{
	Dwarf_Die member, inner;

	if (!is_struct(type) && !offset && size_of(walk, type) == size)
		return scalar_type(walk, type);
	if (!is_struct(type) || depth == DEPTH_MAX)
		return (struct value_type){ 0 };
	for_each_member(&member, &inner, type)
	{
		u64 within = offset - number_of(&member, DW_AT_data_member_location);

		if (within < size_of(walk, &inner) && !dwarf_hasattr(&member, DW_AT_bit_size))
			return type_at(walk, &inner, within, size, depth + 1);
	}
	return (struct value_type){ 0 };
}

/* The argument that is in the register which @op names. */
static int arg_in(const struct walk *walk, const Dwarf_Op *op)
{
	/* By DWARF's numbers, in the x86-64 psABI. */
	static const u8 registers[] = { PT_AX, PT_DX, PT_CX, PT_BX, PT_SI,
					PT_DI, PT_BP, PT_SP, PT_R8, PT_R9 };
	size_t number = op->atom - DW_OP_reg0;

	for (int i = 0; number < ARRAY_SIZE(registers) && i < MAX_ARGS; i++)
		if (walk->hook->args[i].kind == ARG_REG &&
		    walk->hook->args[i].reg == registers[number])
			return i;
	return NO_ARG;
}

/* Types the registers that DWARF gives for @parameter at the entry. Returns the last, if any. */
static int place_by_location(struct walk *walk, Dwarf_Die *parameter, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	int last = NO_ARG;
	u64 offset = 0;
	Dwarf_Op *ops;
	size_t len;

	if (dwarf_getlocation_addr(dwarf_attr(parameter, DW_AT_location, &attribute),
				   walk->entry.vaddr, &ops, &len, 1) != 1)
		return NO_ARG;
	for (size_t i = 0; i < len; i++) {
		bool is_piece = i + 1 < len && ops[i + 1].atom == DW_OP_piece;
		int arg = is_piece || len == 1 ? arg_in(walk, &ops[i]) : NO_ARG;

		if (ops[i].atom == DW_OP_piece)
			offset += ops[i].number;
		if (arg == NO_ARG)
			continue;
		walk->signature->values[arg] = type_at(
			walk, type, offset, is_piece ? ops[i + 1].number : size_of(walk, type), 0);
		last = MAX(last, arg);
	}
	return last;
}

static void take_register(struct walk *walk, struct value_type type)
{
	if (walk->next < MAX_ARGS && !walk->signature->values[walk->next].readings)
		walk->signature->values[walk->next] = type;
	walk->next++;
}

/* Go gives each field its own register. An array may send the whole value to the stack. */
static void place_go_fields(struct walk *walk, Dwarf_Die *type, int depth)
{
	Dwarf_Die member, inner;

	if (walk->next == NO_ARG || is_float(type))
		return;
	if (scalar_type(walk, type).readings)
		return take_register(walk, scalar_type(walk, type));
	if (!is_struct(type) || depth == DEPTH_MAX) {
		walk->next = NO_ARG;
		return;
	}
	for_each_member(&member, &inner, type) place_go_fields(walk, &inner, depth + 1);
}

/* Go has nine registers for arguments, and a value that does not fit gets none of them. */
static void place_go_value(struct walk *walk, Dwarf_Die *type)
{
	struct signature before = *walk->signature;

	place_go_fields(walk, type, 0);
	if (walk->next == NO_ARG || walk->next > 9) {
		*walk->signature = before;
		walk->next = NO_ARG;
	}
}

static bool is_c(const struct walk *walk)
{
	return walk->language == DW_LANG_C || walk->language == DW_LANG_C89 ||
	       walk->language == DW_LANG_C99 || walk->language == DW_LANG_C11;
}

/* How a struct is passed depends on its members, and in C++ and Rust on more than DWARF says. */
static void place_by_convention(struct walk *walk, Dwarf_Die *type)
{
	struct value_type scalar = scalar_type(walk, type);
	u64 size = size_of(walk, type);

	if (walk->next == NO_ARG)
		return;
	if (walk->hook->flags & HOOK_GO)
		place_go_value(walk, type);
	else if (scalar.readings)
		take_register(walk, scalar);
	else if (word_size(walk) == 4)
		walk->next = size <= 4 * MAX_ARGS && (is_c(walk) || !is_struct(type)) ?
				     walk->next + (int)(size + 3) / 4 :
				     NO_ARG;
	else if (!is_float(type) && !(is_c(walk) && size > 16))
		walk->next = NO_ARG;
}

static void place_parameter(struct walk *walk, Dwarf_Die *parameter)
{
	Dwarf_Die type;

	if (!type_of(parameter, &type)) {
		walk->next = NO_ARG;
		return;
	}

	struct signature before = *walk->signature;
	int last = place_by_location(walk, parameter, &type);
	struct signature located = *walk->signature;

	place_by_convention(walk, &type);
	/* The compiler has changed the function's parameters, or added one of its own. */
	if (last != NO_ARG && walk->next != NO_ARG && last >= walk->next) {
		*walk->signature = located;
		walk->next = NO_ARG;
	} else if (last != NO_ARG && last + 1 < walk->next && scalar_type(walk, &type).readings) {
		*walk->signature = before;
		place_by_location(walk, parameter, &type);
		walk->next = NO_ARG;
	}
}

/* A result that is too large for registers has its address passed as a first argument. */
static void place_result(struct walk *walk, Dwarf_Die *type)
{
	u64 size = size_of(walk, type);

	if (is_float(type))
		return;
	if (scalar_type(walk, type).readings || (is_c(walk) && word_size(walk) == 8 && size <= 16))
		walk->signature->values[SIGNATURE_RESULT] = type_at(walk, type, 0, size, 0);
	else if (walk->next != NO_ARG && (is_struct(type) || dwarf_tag(type) != DW_TAG_base_type))
		walk->next = is_c(walk) ? 1 : NO_ARG;
}

/* `retval` is the first word of Go's results, which DWARF lists among the parameters. */
static void place_go_result(const struct walk *walk, Dwarf_Die *result)
{
	struct signature *signature = walk->signature, words = { 0 };
	struct walk results = *walk;
	Dwarf_Die type;

	results.signature = &words;
	results.next = 0;
	if (signature->values[SIGNATURE_RESULT].readings || !type_of(result, &type))
		return;
	place_go_value(&results, &type);
	signature->values[SIGNATURE_RESULT] = words.values[0];
}

static bool keeps_convention(const struct walk *walk, Dwarf_Die *function)
{
	struct symbol symbol;

	if (!image_find_symbol(walk->entry.binary->image, walk->entry.vaddr, &symbol) ||
	    number_of(function, DW_AT_calling_convention) > DW_CC_normal)
		return false;
	/* Go passes a dictionary to a generic function, and to its assembly nothing in registers.
	 */
	if (walk->language == DW_LANG_Go &&
	    (!(walk->hook->flags & HOOK_GO) || strchr(symbol.name, '[')))
		return false;

	AUTO(free) char *name = strdup(symbol.name);

	return name && name_cut_suffixes(name) == MATCH_WHOLE;
}

static void place_parameters(struct walk *walk, Dwarf_Die *parent)
{
	Dwarf_Die child;

	if (dwarf_child(parent, &child))
		return;
	do {
		if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack &&
		    dwarf_tag(parent) == DW_TAG_subprogram)
			place_parameters(walk, &child);
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		if (walk->language == DW_LANG_Go && has_flag(&child, DW_AT_variable_parameter))
			place_go_result(walk, &child);
		else
			place_parameter(walk, &child);
	} while (!dwarf_siblingof(&child, &child));
}

void types_from_dwarf(struct place entry, const struct hook *hook, struct signature *signature)
{
	struct walk walk = { entry, hook, signature };
	Dwarf_Die function, unit, type, origin;
	Dwarf_Attribute attribute;

	if (!debug_find_function(entry, &function))
		return;
	/* With link-time optimisation, the source's own unit has the language. */
	if (!dwarf_formref_die(dwarf_attr(&function, DW_AT_abstract_origin, &attribute), &origin))
		origin = function;
	walk.language = dwarf_srclang(dwarf_diecu(&origin, &unit, NULL, NULL));
	walk.next = keeps_convention(&walk, &function) ? 0 : NO_ARG;
	if (type_of(&function, &type))
		place_result(&walk, &type);
	place_parameters(&walk, &function);
}
