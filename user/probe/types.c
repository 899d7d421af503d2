// SPDX-License-Identifier: GPL-2.0-only
/* Gathers the types of a probe, from DWARF or from BTF. */
#include "probe/types.h"

#include <stdio.h>

#include "probe/debug.h"
#include "probe/name.h"
#include "types/btf_types.h"
#include "types/dwarf_types.h"

/* Unpacking more DWARF would delay the probes: not worth it just to show typed arguments. */
#define UNPACKED_MAX (24 << 20)
#define LEAVES_MAX 24

struct wanted {
	struct type_name name;
	struct datatype *type; /* NULL for an enumerator */
	s64 *value;
};

static bool find_in_binary(struct place place, const struct wanted *wanted)
{
	struct image *image = place.binary->image;
	Dwarf_Die die, *unit = NULL;

	if (!image_dwarf(image, false))
		return false;
	if (image_dwarf_unit(image, place.vaddr, &die)) {
		die = dwarf_unit_root(&die);
		unit = &die;
	}
	return wanted->type ? dwarf_find_datatype(image, unit, wanted->name, wanted->type) :
			      dwarf_find_enumerator(image, unit, wanted->name.text, wanted->value);
}

static bool find_in_kernel(const struct probe_types *types, const struct wanted *wanted)
{
	const struct btf *btf = types->btf ?: kernel_btf(&types->planner->kernel, "");

	return btf && (wanted->type ? btf_find_datatype(btf, wanted->name, wanted->type) :
				      btf_find_enumerator(btf, wanted->name.text, wanted->value));
}

/* A library's function, or a system call, may be given the program's own types. */
static bool find(const struct probe_types *types, struct wanted wanted)
{
	struct binaries *binaries = &types->planner->binaries;

	if (types->place.binary ? find_in_binary(types->place, &wanted) :
				  find_in_kernel(types, &wanted))
		return true;
	if (binaries_add_target(binaries))
		return false;
	for (enum binary_rank rank = RANK_EXECUTABLE; rank <= RANK_LIBRARY; rank++)
		vec_for_each(binary, &binaries->all)
			if ((*binary)->rank == rank && *binary != types->place.binary &&
			    find_in_binary((struct place){ *binary }, &wanted))
				return true;
	return false;
}

static bool find_type(void *types, struct type_name name, struct datatype *out)
{
	return find(types, (struct wanted){ name, out });
}

static bool find_enumerator(void *types, const char *name, s64 *value)
{
	return find(types, (struct wanted){ { name }, .value = value });
}

void probe_types_init(struct probe_types *types, struct planner *planner, struct place place)
{
	types->values = (struct probe_values){ .finder = { find_type, find_enumerator, types } };
	types->planner = planner;
	types->place = place;
	types->btf = NULL;
	types->prototype.is_known = false;
}

/* A clone's parameters may differ, and Go passes a hidden dictionary to a generic function. */
static bool keeps_convention(struct place entry, bool is_go)
{
	struct symbol symbol;

	if (!image_find_symbol(entry.binary->image, entry.vaddr, &symbol) ||
	    (is_go && strchr(symbol.name, '[')))
		return false;

	AUTO(free) char *name = strdup(symbol.name);

	return name && name_cut_suffixes(name) == MATCH_WHOLE;
}

void prototype_of_function(struct place entry, struct prototype *prototype)
{
	struct dwarf_function function = { entry.binary->image, .vaddr = entry.vaddr };
	u8 flags = hook_flags_at(entry);

	prototype->is_known = false;
	if (!debug_find_function(entry, &function.die))
		return;
	function.abi = flags & HOOK_GO ? ABI_GO : flags & HOOK_32BIT ? ABI_I386 : ABI_C;
	function.is_changed = !keeps_convention(entry, flags & HOOK_GO);
	dwarf_read_prototype(&function, prototype);
}

/* The type of the number that is just @piece of @parameter, if there is one. */
static struct value_type type_of_piece(const struct parameter *parameter,
				       const struct value_piece *piece, u64 size_max)
{
	struct leaf leaves[LEAVES_MAX];
	int len = parameter->is_indirect || piece->size > size_max ?
			  0 :
			  datatype_leaves(&parameter->type, leaves, LEAVES_MAX);

	for (int i = 0; i < len; i++)
		if (leaves[i].offset == piece->offset && leaves[i].type.size == piece->size)
			return value_type_of(&leaves[i].type);
	return (struct value_type){ 0 };
}

static struct signature signature_of(const struct prototype *prototype, const struct hook *hook)
{
	const struct parameter *result = &prototype->result;
	u64 word = hook->flags & HOOK_32BIT ? 4 : 8;
	struct signature signature = { 0 };

	for (const struct parameter *parameter = prototype->parameters;
	     parameter < prototype->parameters + prototype->len; parameter++) {
		for (u32 i = 0; i < parameter->pieces_len; i++) {
			int arg = piece_arg(&parameter->pieces[i], 0, hook->args);

			if (arg >= 0)
				signature.values[arg] =
					type_of_piece(parameter, &parameter->pieces[i], word);
		}
	}
	if (result->pieces_len)
		signature.values[SIGNATURE_RESULT] = type_of_piece(result, result->pieces, word);
	return signature;
}

static void name_function(struct probe_types *types, const char *symbol, const struct hook *hook)
{
	AUTO(free) char *demangled = symbol_demangle(symbol, false);
	char brief[SHORT_NAME_SIZE];

	snprintf(types->function, sizeof(types->function), "%s",
		 name_shorten(demangled ?: symbol, brief));
	types->values.function = types->function;
	types->values.args = hook->args;
	if (!types->prototype.is_known)
		return;
	types->values.prototype = &types->prototype;
	types->values.result = &types->prototype.result;
}

void probe_types_add_function(struct probe_types *types, const struct use *use,
			      const struct hook *hook)
{
	struct image *image = types->place.binary->image;
	u32 reads = use->values & (USES_ARGS | USES_RETVAL);
	bool is_shown = hook->role != HOOK_ACTION && hook->role != HOOK_CLOSE, is_compressed;
	struct symbol symbol = { .name = "" };

	if (reads || (use->values & USES_TYPES) ||
	    (is_shown &&
	     (image_dwarf_size(image, &is_compressed) <= UNPACKED_MAX || !is_compressed)))
		prototype_of_function(types->place, &types->prototype);
	if (types->prototype.is_known)
		types->values.signature = signature_of(&types->prototype, hook);
	if (reads)
		types_from_code(types->place, hook, reads, &types->values.signature);
	image_find_symbol(image, types->place.vaddr, &symbol);
	name_function(types, *symbol.name ? symbol.name : use->probe->name, hook);
}

/* True of a system call and the weak stub of the same name, for example. */
static bool have_same_types(const struct prototype *a, const struct prototype *b)
{
	bool are_same = a->len == b->len && a->result.type.written.id == b->result.type.written.id;

	for (u32 i = 0; are_same && i < a->len; i++)
		are_same = a->parameters[i].type.written.id == b->parameters[i].type.written.id;
	return are_same;
}

/* BTF has no addresses, so any static function of this name may be the one. */
void probe_types_add_kernel_function(struct probe_types *types,
				     const struct kernel_function *function,
				     const struct hook *hook)
{
	struct kernel_symbols *kernel = &types->planner->kernel;
	struct prototype other;
	bool are_alike = true;

	types->btf = kernel_btf(kernel, function->module);
	for (u32 cursor = 0; kernel_next_prototype(kernel, function, &cursor, &other);) {
		struct signature signature = signature_of(&other, hook);

		signature_merge(&types->values.signature, &signature);
		are_alike &=
			!types->prototype.is_known || have_same_types(&types->prototype, &other);
		types->prototype = other;
	}
	types->prototype.is_known &= are_alike;
	name_function(types, function->name, hook);
}

int probe_types_add_forms(const struct probe_types *types, u64 vaddr)
{
	struct table *all = &types->planner->plan->forms;
	u64 key =
		plan_forms_key(types->place.binary ? types->place.binary->status.st_ino : 0, vaddr);

	if (!types->prototype.is_known || table_get(all, key))
		return 0;

	struct call_forms *forms = calloc(1, sizeof(*forms));

	if (!forms || table_put(all, key, forms)) {
		free(forms);
		return -ENOMEM;
	}
	return form_of_parameters(&forms->parameters, &types->prototype, types->values.args) ?:
		       form_of_result(&forms->result, &types->prototype);
}
