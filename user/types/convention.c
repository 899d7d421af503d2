// SPDX-License-Identifier: GPL-2.0-only
/*
 * The calling conventions: "Parameter Passing" in the psABIs of x86-64 and i386, and Go's
 * abi-internal.md. Rust promises none, so only its scalars and slices are placed.
 */
#include <dwarf.h>

#include "types/prototype.h"

#define WORD 8
#define LEAVES_MAX 24
#define C_VECTORS 8
#define GO_VECTORS 15

static const u8 c_registers[] = { PT_DI, PT_SI, PT_DX, PT_CX, PT_R8, PT_R9 };
static const u8 go_registers[] = {
	PT_AX, PT_BX, PT_CX, PT_DI, PT_SI, PT_R8, PT_R9, PT_R10, PT_R11
};

enum abi abi_of_language(int language)
{
	switch (language) {
	case DW_LANG_C:
	case DW_LANG_C89:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case 0x2c: /* C17 */
		return ABI_C;
	case DW_LANG_Go:
		return ABI_GO;
	default:
		return language == DW_LANG_Rust ? ABI_RUST : ABI_CXX;
	}
}

bool abi_passes_in(enum abi abi, int reg)
{
	if (abi == ABI_GO)
		return memchr(go_registers, reg, sizeof(go_registers));
	return abi != ABI_I386 && memchr(c_registers, reg, sizeof(c_registers));
}

static void add_piece(struct parameter *parameter, u64 offset, u64 size, int place, s64 value)
{
	parameter->pieces[parameter->pieces_len++] =
		(struct value_piece){ offset, size, place, value };
}

static u64 passed_size(const struct convention *convention, const struct parameter *parameter)
{
	if (parameter->is_indirect)
		return convention->abi == ABI_I386 ? 4 : WORD;
	return parameter->type.size;
}

/* Judges a struct by its first members only, as a large one has too many to look at. */
static u64 alignment_of(const struct datatype *type, int depth)
{
	struct member member;
	u64 most = 1;

	if (depth == TYPE_DEPTH_MAX || type->kind < TYPE_ARRAY)
		return MIN(MAX(type->size, 1), 2 * WORD);
	if (type->kind == TYPE_ARRAY) {
		struct datatype element = datatype_target(type);

		return alignment_of(&element, depth + 1);
	}
	for (struct type_cursor cursor = { 0 };
	     cursor.index < LEAVES_MAX && datatype_next_member(type, &cursor, &member);) {
		u64 own = depth < 3 ? alignment_of(&member.type, depth + 1) : 1;

		most = MAX(most, own);
	}
	return most;
}

/* The return address lies below the arguments. */
static void place_on_stack(struct convention *convention, struct parameter *parameter)
{
	u64 size = passed_size(convention, parameter);
	u64 slot = convention->abi == ABI_I386 ? 4 : WORD;
	u64 alignment = parameter->is_indirect ? slot : alignment_of(&parameter->type, 0);

	if (convention->abi == ABI_GO)
		alignment = MIN(alignment, WORD);
	else
		alignment = convention->abi == ABI_I386 ? slot : MAX(alignment, slot);
	convention->stack_size = roundup(convention->stack_size, alignment);
	add_piece(parameter, 0, size, PIECE_ON_STACK, slot + convention->stack_size);
	convention->stack_size += size;
}

/* How the two words of a small value are passed. */
struct classes {
	bool is_unknown, in_memory;
	bool is_integer[2], is_vector[2];
};

static struct classes classify(const struct parameter *parameter)
{
	const struct datatype *type = &parameter->type;
	struct classes classes = { .in_memory = type->size > 2 * WORD };
	struct leaf leaves[LEAVES_MAX];

	if (parameter->is_indirect)
		return (struct classes){ .is_integer = { true } };

	int len = classes.in_memory ? 0 : datatype_leaves(type, leaves, LEAVES_MAX);

	classes.is_unknown = len < 0 || type->kind == TYPE_OPAQUE;
	for (const struct leaf *leaf = leaves; leaf < leaves + len; leaf++) {
		u64 size = MAX(leaf->type.size, 1), last = (leaf->offset + size - 1) / WORD;
		bool is_float = leaf->type.kind == TYPE_FLOAT;

		classes.in_memory |= last > 1 || leaf->offset % MIN(size, is_float ? 4 : WORD) ||
				     (is_float && strstr(leaf->type.name ?: "", "long double"));
		for (u64 word = leaf->offset / WORD; word <= MIN(last, 1); word++)
			(is_float ? classes.is_vector : classes.is_integer)[word] = true;
	}
	for (int word = 0; word < 2; word++)
		classes.is_vector[word] &= !classes.is_integer[word];
	return classes;
}

static bool is_slice(const struct datatype *type)
{
	return type->size == 2 * WORD && type->name && *type->name == '&';
}

static void place_in_c(struct convention *convention, struct parameter *parameter)
{
	struct classes classes = classify(parameter);
	u64 size = passed_size(convention, parameter);
	u32 registers = classes.is_integer[0] + classes.is_integer[1];
	u32 vectors = classes.is_vector[0] + classes.is_vector[1];
	bool fits = convention->registers + registers <= ARRAY_SIZE(c_registers) &&
		    convention->vectors + vectors <= C_VECTORS;

	convention->is_lost = classes.is_unknown;
	if (convention->abi == ABI_RUST && parameter->type.kind >= TYPE_ARRAY && size &&
	    !parameter->is_indirect)
		convention->is_lost |= !is_slice(&parameter->type) || !fits;
	if (convention->is_lost)
		return;
	if (classes.in_memory || !fits)
		return place_on_stack(convention, parameter);
	convention->vectors += vectors;
	parameter->is_in_vector = vectors;
	for (u64 word = 0; word < 2; word++)
		if (classes.is_integer[word])
			add_piece(parameter, word * WORD, MIN(size - word * WORD, WORD),
				  PIECE_IN_REGISTER, c_registers[convention->registers++]);
}

/* Each number has a register of its own. A value that does not fit gets none. */
static void place_in_go(struct convention *convention, struct parameter *parameter)
{
	struct convention next = *convention;
	struct leaf leaves[LEAVES_MAX];
	int len = datatype_leaves(&parameter->type, leaves, LEAVES_MAX);
	bool fits = len >= 0 && parameter->type.size;

	for (const struct leaf *leaf = leaves; fits && leaf < leaves + len; leaf++) {
		if (leaf->type.kind == TYPE_FLOAT)
			next.vectors += strstr(leaf->type.name ?: "", "complex") ? 2 : 1;
		else if (next.registers++ < ARRAY_SIZE(go_registers))
			add_piece(parameter, leaf->offset, leaf->type.size, PIECE_IN_REGISTER,
				  go_registers[next.registers - 1]);
		fits = !leaf->is_in_array && next.vectors <= GO_VECTORS &&
		       next.registers <= ARRAY_SIZE(go_registers);
	}
	if (fits) {
		parameter->is_in_vector = next.vectors > convention->vectors;
		*convention = next;
		return;
	}
	parameter->pieces_len = 0;
	convention->is_lost = parameter->type.kind == TYPE_OPAQUE;
	if (!convention->is_lost)
		place_on_stack(convention, parameter);
}

void convention_place(struct convention *convention, struct parameter *parameter)
{
	convention->is_lost |= parameter->type.is_incomplete && !parameter->is_indirect;
	if (convention->is_lost)
		return;
	if (convention->abi == ABI_GO)
		place_in_go(convention, parameter);
	else if (convention->abi == ABI_I386)
		place_on_stack(convention, parameter);
	else
		place_in_c(convention, parameter);
}

static void place_go_result(struct parameter *result)
{
	place_in_go(&(struct convention){ ABI_GO }, result);
	result->pieces_len = result->pieces_len && result->pieces->place == PIECE_IN_REGISTER;
}

/* Only the first register is saved. A large result has its address passed as a first argument. */
void convention_place_result(struct convention *convention, struct parameter *result)
{
	const struct datatype *type = &result->type;
	bool is_i386 = convention->abi == ABI_I386;
	struct classes classes = classify(result);

	if (convention->abi == ABI_GO)
		return place_go_result(result);
	if (type->kind == TYPE_VOID || type->kind == TYPE_FLOAT)
		return;
	if (type->kind >= TYPE_ARRAY && (result->is_indirect || classes.in_memory || is_i386)) {
		convention->registers++;
		convention->stack_size += is_i386 ? 4 : 0;
		return;
	}
	if (classes.is_unknown || (convention->abi == ABI_RUST && type->kind >= TYPE_ARRAY &&
				   type->size && !is_slice(type))) {
		convention->is_lost = true;
		return;
	}

	u64 first = classes.is_integer[0] ? 0 : WORD;

	if (classes.is_integer[first / WORD])
		add_piece(result, first, MIN(type->size - first, is_i386 ? 4 : WORD),
			  PIECE_IN_REGISTER, PT_AX);
}
