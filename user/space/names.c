// SPDX-License-Identifier: GPL-2.0-only
/* Makes the functions of objects, one for each symbol that the trace reaches. */
#include <stdio.h>

#include "perfdata/capture_format.h"
#include "space/object.h"
#include "symbols/kernel.h"

/* Where a symbol comes from: its neighbours, and the functions made of them so far. */
struct origin {
	struct catalog *catalog;
	struct object *object;
	const struct symbol *symbols;
	size_t symbols_len;
	struct function_set *functions;
};

static struct function *function_new(struct catalog *catalog, const char *name, size_t name_len)
{
	AUTO(free) struct function *function = calloc(1, sizeof(*function) + name_len + 1);

	if (!function || vec_push(&catalog->functions, function))
		return NULL;
	function->id = catalog->functions.len - 1;
	function->name = memcpy(function + 1, name, name_len);
	return TAKE(function);
}

static struct function *function_named(const struct origin *origin, const struct symbol *symbol)
{
	AUTO(free) char *made = NULL;

	if (!(symbol->flags & SYMBOL_UNNAMED))
		made = symbol_demangle(symbol->name, false);
	else if (asprintf(&made, "%s+%#" PRIx64, basename(origin->object->name), symbol->vaddr) < 0)
		made = NULL;

	const char *name = made ?: symbol->name;
	bool versioned = origin->object->image && !(symbol->flags & SYMBOL_PLT) && *symbol->name;
	return function_new(origin->catalog, name, versioned ? strcspn(name, "@") : strlen(name));
}

static u64 name_key(const char *name, size_t len, u32 unit)
{
	return hash_bytes(HASH_START, name, len) + unit;
}

/*
 * Indexes the functions that have pieces: by name and source file, as static functions share names,
 * and by name alone, where a global one or else the first is taken.
 */
static int index_hot_parts(const struct origin *origin)
{
	struct table *index = &origin->functions->hot_parts;
	const struct symbol *end = origin->symbols + origin->symbols_len;

	for (const struct symbol *piece = origin->symbols; piece < end; piece++) {
		size_t len = symbol_whole_name_len(piece);

		if (len && table_put(index, name_key(piece->name, len, 0), (void *)piece))
			return -ENOMEM;
	}
	for (const struct symbol *hot = end; hot-- > origin->symbols;) {
		u64 key = name_key(hot->name, strlen(hot->name), 0);
		const struct symbol *other = table_get(index, key);

		if (other && (table_put(index, key + hot->unit, (void *)hot) ||
			      ((other->unit || symbol_whole_name_len(other)) &&
			       table_put(index, key, (void *)hot))))
			return -ENOMEM;
	}
	return 0;
}

/* The function that @symbol was split from, by its best name, or NULL. */
static const struct symbol *find_hot_part(const struct origin *origin, const struct symbol *symbol)
{
	const struct table *index = &origin->functions->hot_parts;
	size_t len = origin->symbols_len ? symbol_whole_name_len(symbol) : 0;

	if (!len || (!index->len && index_hot_parts(origin)))
		return NULL;

	const struct symbol *hot = table_get(index, name_key(symbol->name, len, symbol->unit)) ?:
					   table_get(index, name_key(symbol->name, len, 0));
	while (hot && hot > origin->symbols && hot[-1].vaddr == hot->vaddr)
		hot--;
	return hot && !symbol_whole_name_len(hot) ? hot : NULL;
}

static struct function *function_get(const struct origin *origin, const struct symbol *symbol)
{
	struct function *function = table_get(&origin->functions->by_start, symbol->vaddr);
	if (function)
		return function;

	function = function_named(origin, symbol);
	if (!function || table_put(&origin->functions->by_start, symbol->vaddr, function))
		return NULL;
	function_read_name(function);
	function->start = symbol->vaddr;
	function->end = symbol->vaddr + symbol->size;
	function->image = origin->object;
	function->file = basename(origin->object->name);
	function->is_generated = !origin->object->image && !is_kernel_vaddr(symbol->vaddr);
	function->roles = symbol->flags & SYMBOL_PLT ? ROLE_HIDDEN : function_roles(symbol->name);
	/* A program may give its own functions the names of the kernel's probe machinery. */
	if (!origin->catalog->hides_probes || !is_kernel_vaddr(symbol->vaddr))
		function->roles &= ~ROLE_PROBE;

	const struct symbol *hot = find_hot_part(origin, symbol);
	if (hot && hot->vaddr != symbol->vaddr)
		function->parent = function_get(origin, hot);
	if (function->parent && symbol->flags & SYMBOL_CALLED_PIECE)
		function->roles |= ROLE_CALLED_PIECE;
	return function;
}

/* @own is @vaddr in the addresses of @symbol, and no other function starts before @next. */
static int place_symbol(const struct origin *origin, const struct symbol *symbol, u64 vaddr,
			u64 own, u64 next, struct code_place *place)
{
	u64 before = own - symbol->vaddr;

	place->function = function_get(origin, symbol);
	place->start_vaddr = vaddr - MIN(before, vaddr);
	place->end_vaddr = vaddr + MIN(MIN(symbol->size - before, next - own), UINT64_MAX - vaddr);
	place->is_entry = before <= vaddr;
	return place->function ? 0 : -ENOMEM;
}

/* Code without a symbol goes by its object's name. It runs on for @size bytes. */
static int place_unnamed(struct catalog *catalog, struct object *object, u64 vaddr, u64 size,
			 struct code_place *place)
{
	if (!object->unnamed) {
		char name[NAME_MAX + 3];

		if (*object->name == '[')
			snprintf(name, sizeof(name), "%s", object->name);
		else
			snprintf(name, sizeof(name), "[%.*s]", NAME_MAX, basename(object->name));
		object->unnamed = function_new(catalog, name, strlen(name));
		if (!object->unnamed)
			return -ENOMEM;
		object->unnamed->roles = ROLE_UNNAMED | (place->is_probe_page ? ROLE_HIDDEN : 0);
		object->unnamed->is_nameless = true;
		object->unnamed->image = object;
		object->unnamed->file = basename(object->name);
		object->unnamed->is_generated = !object->image && !is_kernel_vaddr(vaddr);
	}
	place->function = object->unnamed;
	place->start_vaddr = vaddr;
	place->end_vaddr = vaddr + MIN(size, UINT64_MAX - vaddr);
	return 0;
}

static int place_in_image(struct origin *origin, u64 vaddr, u64 own, struct code_place *place)
{
	struct image *image = origin->object->image;
	struct symbol symbol;

	origin->symbols = image_symbols(image, &origin->symbols_len);
	if (!image_find_symbol(image, own, &symbol))
		return place_unnamed(origin->catalog, origin->object, vaddr,
				     image_next_function(image, own, true) - own, place);
	return place_symbol(origin, &symbol, vaddr, own, image_next_function(image, own, false),
			    place);
}

static int parse_names(struct catalog *catalog, struct name_list *names)
{
	symbol_vec *symbols = &names->symbols;

	names->text.len = symbols->len = 0;
	table_fini(&names->functions.hot_parts);
	vec_for_each(part, &names->parts) {
		size_t size;

		object_load(catalog, *part);
		const char *text = (const char *)object_code_at(*part, 0, &size);
		if (text && vec_append(&names->text, text, strnlen(text, size)))
			return -ENOMEM;
	}
	if (!names->is_kallsyms) {
		if (symbols_from_perf_map(names->text.at, names->text.len, symbols))
			return -ENOMEM;
	} else if (vec_push(&names->text, '\0') || symbols_from_kallsyms(names->text.at, symbols) ||
		   vec_append(symbols, names->extra.at, names->extra.len)) {
		return -ENOMEM;
	} else {
		symbols_sort(symbols);
	}
	names->parsed = true;
	return 0;
}

static int place_in_list(struct origin *origin, struct name_list *names, u64 vaddr,
			 struct code_place *place)
{
	if (!names->parsed && parse_names(origin->catalog, names))
		return -ENOMEM;

	const struct symbol *found = symbols_find(&names->symbols, vaddr);
	u64 next = symbols_next(&names->symbols, vaddr);
	if (!found)
		return place_unnamed(origin->catalog, origin->object, vaddr, next - vaddr, place);

	struct symbol symbol = *found;
	symbol.size = symbol.size ?: next - symbol.vaddr;
	origin->symbols = names->symbols.at;
	origin->symbols_len = names->symbols.len;
	origin->functions = &names->functions;
	return place_symbol(origin, &symbol, vaddr, vaddr, next, place);
}

int object_name_place(struct catalog *catalog, struct object *object, struct name_list *names,
		      u64 vaddr, u64 offset, struct code_place *place)
{
	struct origin origin = { catalog, object, .functions = &object->functions };
	u64 own;

	place->is_probe_page = !strcmp(object->name, PROBE_PAGE_NAME);
	if (object->image && image_offset_to_vaddr(object->image, offset, &own))
		return place_in_image(&origin, vaddr, own, place);
	if (object->is_function && offset < object->size)
		return place_symbol(&origin, &(struct symbol){ 0, object->size, object->name },
				    vaddr, offset, UINT64_MAX, place);
	if (names && !object->image)
		return place_in_list(&origin, names, vaddr, place);
	return place_unnamed(catalog, object, vaddr, UINT64_MAX, place);
}

const struct function *object_inlined_function(struct catalog *catalog, struct object *object,
					       const char *name)
{
	u64 key = name_key(name, strlen(name), 0);
	struct function *function = table_get(&object->inlined, key);

	if (function)
		return function;
	function = function_new(catalog, name, strlen(name));
	if (!function || table_put(&object->inlined, key, function))
		return NULL;
	function->is_inlined = true;
	function->image = object;
	function->file = basename(object->name);
	return function;
}
