// SPDX-License-Identifier: GPL-2.0-only
/* Makes modules, and gets their bytes. */
#include "input/module.h"

#include "base/diag.h"
#include "symbols/kernel.h"

/* A saved image leaves out runs of zeros. Those up to this long may lie within code. */
#define HOLE_MAX 4096
#define INSTRUCTION_MAX 15

int catalog_init(struct catalog *catalog, const char *symfs)
{
	*catalog = (struct catalog){ .symfs = symfs };
	catalog->nowhere = module_new(catalog, MODULE_UNKNOWN, "[unknown]");
	if (!catalog->nowhere)
		return -ENOMEM;
	/* Its function is the answer of last resort, so it is made now. */
	return module_name_place(catalog, catalog->nowhere, NULL, 0, 0, &(struct code_place){ 0 });
}

static void function_set_fini(struct function_set *functions)
{
	table_fini(&functions->by_start);
	table_fini(&functions->hot_parts);
}

static void module_free(struct module *module)
{
	function_set_fini(&module->functions);
	table_fini(&module->probes);
	image_free(module->image);
	mapped_fini(&module->memory);
	vec_fini(&module->new_chunks);
	vec_fini(&module->chunks);
	table_fini(&module->landings);
	vec_fini(&module->symbols);
	free(module->name);
	free(module);
}

void catalog_fini(struct catalog *catalog)
{
	/* An image goes before the saved debug file that it reads, which was made after it. */
	vec_for_each(module, &catalog->modules)
		module_free(*module);
	vec_for_each(list, &catalog->name_lists) {
		function_set_fini(&(*list)->functions);
		vec_fini(&(*list)->symbols);
		vec_fini(&(*list)->text);
		vec_fini(&(*list)->extra);
		vec_fini(&(*list)->parts);
		free(*list);
	}
	vec_for_each(function, &catalog->functions)
		free(*function);
	vec_fini(&catalog->modules);
	vec_fini(&catalog->name_lists);
	vec_fini(&catalog->functions);
	table_fini(&catalog->by_name);
}

struct module *module_new(struct catalog *catalog, enum module_kind kind, const char *name)
{
	struct module *module = calloc(1, sizeof(*module));
	if (!module)
		return NULL;

	module->kind = kind;
	module->name = strdup(name);
	if (!module->name || vec_push(&catalog->modules, module))
		module_free(TAKE(module));
	return module;
}

struct module *module_of_bytes(struct catalog *catalog, const char *name, const u8 *bytes, u64 size)
{
	struct module *module = module_new(catalog, MODULE_BYTES, name);

	if (module) {
		module->bytes = bytes;
		module->size = size;
	}
	return module;
}

struct module *module_get(struct catalog *catalog, enum module_kind kind, const char *name,
			  const struct build_id *id)
{
	u64 key = hash_bytes(hash_bytes(HASH_START, name, strlen(name)), id->bytes, id->size);
	struct module *module;

	for (; (module = table_get(&catalog->by_name, key)); key++)
		if (module->kind == kind && !strcmp(module->name, name) &&
		    !build_id_differs(&module->build_id, id))
			return module;

	module = module_new(catalog, kind, name);
	if (!module || table_put(&catalog->by_name, key, module))
		return NULL;
	module->build_id = *id;
	return module;
}

int name_list_add(struct catalog *catalog, struct name_list **names, bool is_kallsyms,
		  struct module *text)
{
	if (!*names) {
		AUTO(free) struct name_list *list = calloc(1, sizeof(*list));

		if (!list || vec_push(&catalog->name_lists, list))
			return -ENOMEM;
		list->is_kallsyms = is_kallsyms;
		*names = TAKE(list);
	}
	(*names)->parsed = false;
	return text ? vec_push(&(*names)->parts, text) : 0;
}

int name_list_take(struct catalog *catalog, struct name_list **names, bool is_kallsyms,
		   struct mapped *text)
{
	struct module *module = module_of_bytes(catalog, "names", text->bytes, text->size);
	if (!module)
		return -ENOMEM;

	module->memory = *text;
	*text = (struct mapped){ 0 };
	return name_list_add(catalog, names, is_kallsyms, module);
}

static int compare_chunks(const void *left, const void *right)
{
	const struct chunk *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Joins the ranges that hold code, and returns their size in all. */
static u64 merge_chunks(struct module *module)
{
	struct chunk *ranges = module->chunks.at;
	size_t len = 0;
	u64 total = 0;

	qsort(ranges, module->chunks.len, sizeof(*ranges), compare_chunks);
	vec_for_each(chunk, &module->chunks) {
		u64 end = chunk->offset + chunk->size;

		if (!len ||
		    chunk->offset > ranges[len - 1].offset + ranges[len - 1].size + HOLE_MAX)
			ranges[len++] = (struct chunk){ chunk->offset };
		ranges[len - 1].size = MAX(ranges[len - 1].size, end - ranges[len - 1].offset);
	}
	module->chunks.len = len;
	for (size_t i = 0; i < len; i++)
		total += ranges[i].size;
	return total;
}

/* A capture that is still being written adds to its images. */
static void load_saved(struct module *module)
{
	bool is_first = !module->bytes;

	if (!module->new_chunks.len)
		return;
	if ((is_first && mapped_zeros(module->size, &module->memory)) ||
	    vec_reserve(&module->chunks, module->new_chunks.len)) {
		diag("no room for the %" PRIu64 " bytes of %s, so its code is not decoded",
		     module->size, module->name);
		vec_fini(&module->new_chunks);
		return;
	}
	vec_for_each(chunk, &module->new_chunks) {
		memcpy(module->memory.bytes + chunk->offset, chunk->bytes, chunk->size);
		module->chunks.at[module->chunks.len++] =
			(struct chunk){ chunk->offset, MIN(chunk->size + INSTRUCTION_MAX,
							   module->size - chunk->offset) };
	}
	vec_fini(&module->new_chunks);
	module->bytes = module->memory.bytes;

	u64 stored = merge_chunks(module);
	if (is_first && module->is_elf)
		image_from_sparse(module->name, module->memory.bytes, module->size, stored,
				  &module->image);
}

static void attach_debug(struct module *module, struct module *debug)
{
	if (!debug->loaded)
		load_saved(debug);
	debug->loaded = true;
	if (debug->image)
		image_set_debug(module->image, TAKE(debug->image));
}

static void load(struct catalog *catalog, struct module *module)
{
	module->loaded = true;
	if (module->kind == MODULE_SAVED) {
		load_saved(module);
		if (module->image)
			image_set_origin(module->image, catalog->symfs ?: "");
		if (module->image && module->debug)
			attach_debug(module, module->debug);
	} else if (module->kind == MODULE_FILE) {
		module_find_file(catalog, module);
	} else if (module->kind == MODULE_KCORE) {
		AUTO(kcore_free) struct kcore *kcore = NULL;

		if (!kcore_new(&kcore) && !mapped_zeros(module->size, &module->memory) &&
		    kcore_read(kcore, module->kcore_vaddr, module->memory.bytes, module->size))
			module->bytes = module->memory.bytes;
		else
			diag("cannot read %s from /proc/kcore, so its code is not decoded",
			     module->name);
	}
}

void module_load(struct catalog *catalog, struct module *module)
{
	if (!module->loaded)
		load(catalog, module);
	else
		load_saved(module);
	if (module->has_new_symbols && module->image) {
		table_fini(&module->functions.hot_parts);
		image_set_symbols(module->image, module->symbols.at, module->symbols.len);
	}
	module->has_new_symbols = false;
}

const u8 *module_code_at(const struct module *module, u64 offset, size_t *size)
{
	u64 end = module->size;

	if (module->kind == MODULE_SAVED) {
		size_t count = vec_partition(&module->chunks, range, range->offset <= offset);

		end = count ? module->chunks.at[count - 1].offset +
				      module->chunks.at[count - 1].size :
			      0;
	}
	if (!module->bytes || offset >= end)
		return NULL;
	*size = end - offset;
	return module->bytes + offset;
}
