// SPDX-License-Identifier: GPL-2.0-only
/*
 * Indexes the functions of a unit when an address first falls in it, and the scopes of a function
 * in the same way. libdw is used under the image's lock.
 */
#include "symbols/scopes.h"

#include "base/sort.h"
#include "symbols/dwarf.h"
#include "symbols/elf.h"
#include "symbols/package.h"

/* How deep DIEs of any kind are followed. */
#define NESTING_MAX 256

/* A part of the code, up to the next one's start. */
struct segment {
	u64 start;
	const struct code_scope *scope; /* NULL in a hole */
};

struct indexed_function {
	Dwarf_Off offset; /* of its entry */
	VEC(struct code_scope *) scopes; /* in preorder; empty until it is read */
	VEC(struct segment) segments;
};

struct owned_range {
	struct code_range range;
	void *owner;
};

typedef VEC(struct owned_range) owned_range_vec;

struct indexed_unit {
	VEC(struct indexed_function *) functions;
	owned_range_vec ranges; /* theirs, by address */
};

/* One walk through entries. Out of memory, it finds less. */
struct walk {
	const struct package *package; /* that they are in, or NULL */
	Dwarf_Die root;
	code_range_vec ranges; /* of the entry at hand */
	owned_range_vec painted;
};

static void walk_init(struct walk *walk, struct image *image, Dwarf_Die *skeleton)
{
	struct package *package = image_dwarf_package(image);

	*walk = (struct walk){ package };
	if (!package || !package_find_unit(package, skeleton, &walk->root))
		*walk = (struct walk){ .root = dwarf_unit_root(skeleton) };
}

static void walk_fini(struct walk *walk)
{
	vec_fini(&walk->ranges);
	vec_fini(&walk->painted);
}

/* Returns whether @die has any code. */
static bool read_ranges(struct walk *walk, Dwarf_Die *die)
{
	struct code_range range;
	Dwarf_Addr base;
	size_t kept = 0;

	walk->ranges.len = 0;
	if (walk->package)
		package_ranges(walk->package, die, &walk->ranges);
	for (ptrdiff_t at = 0;
	     !walk->package && (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
		if (vec_push(&walk->ranges, range))
			break;
	vec_for_each(each, &walk->ranges)
		if (code_range_is_live(*each))
			walk->ranges.at[kept++] = *each;
	walk->ranges.len = kept;
	return kept;
}

static void add_ranges(const struct walk *walk, void *owner, owned_range_vec *to)
{
	vec_for_each(range, &walk->ranges)
		if (vec_push(to, (struct owned_range){ *range, owner }))
			return;
}

/* Lambdas and nested functions lie within entries that do not hold their code. */
static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
	       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type || tag == DW_TAG_module;
}

static void find_functions(struct walk *walk, Dwarf_Die *parent, struct indexed_unit *unit,
			   int nesting)
{
	Dwarf_Die die;

	if (nesting >= NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram && read_ranges(walk, &die)) {
			AUTO(free) struct indexed_function *function = calloc(1, sizeof(*function));

			if (!function || vec_push(&unit->functions, function))
				return;
			function->offset = dwarf_dieoffset(&die);
			add_ranges(walk, TAKE(function), &unit->ranges);
		}
		if (may_hold_functions(tag))
			find_functions(walk, &die, unit, nesting + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static struct indexed_unit *unit_of(struct image *image, Dwarf_Die *skeleton)
{
	struct indexed_unit *unit = table_get(&image->units, dwarf_dieoffset(skeleton));
	if (unit)
		return unit;

	unit = calloc(1, sizeof(*unit));
	if (!unit || table_put(&image->units, dwarf_dieoffset(skeleton), unit)) {
		free(unit);
		return NULL;
	}

	SCOPED(walk_fini) struct walk walk;

	walk_init(&walk, image, skeleton);
	find_functions(&walk, &walk.root, unit, 0);
	if (unit->ranges.len)
		qsort(unit->ranges.at, unit->ranges.len, sizeof(*unit->ranges.at), compare_u64);
	return unit;
}

static u32 number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

static struct code_scope *add_scope(struct walk *walk, Dwarf_Die *die, struct code_scope *parent,
				    struct indexed_function *function)
{
	AUTO(free)
	struct code_scope *scope = read_ranges(walk, die) ? calloc(1, sizeof(*scope)) : NULL;
	Dwarf_Attribute attribute;

	if (!scope || vec_push(&function->scopes, scope))
		return NULL;

	const char *symbol =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)) ?:
			dwarf_diename(die);

	*scope = (struct code_scope){ parent,
				      parent ? parent->depth + 1 : 0,
				      .vaddr = walk->ranges.at->start,
				      .call_file = number_of(die, DW_AT_call_file),
				      .call_line = number_of(die, DW_AT_call_line),
				      .symbol = symbol ? strdup(symbol) : NULL };
	if (parent)
		parent->has_inlined = true;
	add_ranges(walk, scope, &walk->painted);
	return TAKE(scope);
}

static void find_inlined(struct walk *walk, Dwarf_Die *parent, struct code_scope *scope,
			 struct indexed_function *function, int nesting)
{
	Dwarf_Die die;

	if (!scope || scope->depth == SCOPE_DEPTH_MAX || nesting >= NESTING_MAX ||
	    dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_lexical_block)
			find_inlined(walk, &die, scope, function, nesting + 1);
		else if (tag == DW_TAG_inlined_subroutine)
			find_inlined(walk, &die, add_scope(walk, &die, scope, function), function,
				     nesting + 1);
	} while (!dwarf_siblingof(&die, &die));
}

/* Cuts the code at every bound, and gives each part to the last of @ranges that covers it. */
static void paint(struct indexed_function *function, const owned_range_vec *ranges)
{
	__typeof__(function->segments) *segments = &function->segments;

	if (!ranges->len || vec_reserve(segments, 2 * ranges->len))
		return;
	vec_for_each(each, ranges) {
		segments->at[segments->len++] = (struct segment){ each->range.start };
		segments->at[segments->len++] = (struct segment){ each->range.end };
	}
	qsort(segments->at, segments->len, sizeof(*segments->at), compare_u64);
	vec_for_each(each, ranges)
		for (size_t i = vec_partition(segments, part, part->start < each->range.start);
		     segments->at[i].start < each->range.end; i++)
			segments->at[i].scope = each->owner;
}

static void read_function(struct image *image, Dwarf_Die *skeleton,
			  struct indexed_function *function)
{
	SCOPED(walk_fini) struct walk walk;
	Dwarf_Die die;

	walk_init(&walk, image, skeleton);
	if (dwarf_offdie(dwarf_cu_getdwarf(walk.root.cu), function->offset, &die))
		find_inlined(&walk, &die, add_scope(&walk, &die, NULL, function), function, 0);
	paint(function, &walk.painted);
}

static const struct code_scope *find_scope(struct image *image, u64 vaddr)
{
	Dwarf_Die skeleton;
	const struct indexed_unit *unit =
		image_dwarf(image, true) && image_dwarf_unit(image, vaddr, &skeleton) ?
			unit_of(image, &skeleton) :
			NULL;
	size_t count = unit ? vec_partition(&unit->ranges, each, each->range.start <= vaddr) : 0;

	if (!count || vaddr >= unit->ranges.at[count - 1].range.end)
		return NULL;

	struct indexed_function *function = unit->ranges.at[count - 1].owner;

	if (!function->scopes.len)
		read_function(image, &skeleton, function);
	count = vec_partition(&function->segments, part, part->start <= vaddr);
	return count ? function->segments.at[count - 1].scope : NULL;
}

const struct code_scope *image_scope_at(struct image *image, u64 vaddr)
{
	pthread_mutex_lock(&image->lock);
	const struct code_scope *scope = find_scope(image, vaddr);
	pthread_mutex_unlock(&image->lock);
	return scope;
}

bool image_has_inlined(struct image *image, u64 vaddr)
{
	pthread_mutex_lock(&image->lock);
	const struct code_scope *scope =
		image_dwarf(image, false) ? find_scope(image, vaddr) : NULL;
	pthread_mutex_unlock(&image->lock);
	return scope && (scope->parent || scope->has_inlined);
}

const char *scope_name(struct image *image, const struct code_scope *scope)
{
	pthread_mutex_lock(&image->lock);
	if (scope->symbol && !scope->name)
		((struct code_scope *)scope)->name =
			symbol_demangle(scope->symbol, false) ?: strdup(scope->symbol);
	pthread_mutex_unlock(&image->lock);
	return scope->name;
}

static void function_free(struct indexed_function *function)
{
	vec_for_each(scope, &function->scopes) {
		free((*scope)->symbol);
		free((*scope)->name);
		free(*scope);
	}
	vec_fini(&function->scopes);
	vec_fini(&function->segments);
	free(function);
}

void scope_units_fini(struct table *units)
{
	struct indexed_unit *unit;

	for (size_t cursor = 0; (unit = table_next(units, &cursor));) {
		vec_for_each(function, &unit->functions)
			function_free(*function);
		vec_fini(&unit->functions);
		vec_fini(&unit->ranges);
	}
	table_fini_owned(units);
}
