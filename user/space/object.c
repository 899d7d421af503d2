// SPDX-License-Identifier: GPL-2.0-only
/* Makes objects, and gets their bytes. */
#include "space/object.h"

#include "base/diag.h"
#include "symbols/kernel.h"

/* A saved image leaves out runs of zeros. Those up to this long may lie within code. */
#define HOLE_MAX 4096
#define INSTRUCTION_MAX 15

int catalog_init(struct catalog *catalog, const char *symfs)
{
	*catalog = (struct catalog){ .symfs = symfs };
	catalog->nowhere = object_new(catalog, OBJECT_UNKNOWN, "[unknown]");
	if (!catalog->nowhere)
		return -ENOMEM;
	/* Its function is the answer of last resort, so it is made now. */
	return object_name_place(catalog, catalog->nowhere, NULL, 0, 0, &(struct code_place){ 0 });
}

static void function_set_fini(struct function_set *functions)
{
	table_fini(&functions->by_start);
	table_fini(&functions->hot_parts);
}

static void object_free(struct object *object)
{
	function_set_fini(&object->functions);
	table_fini(&object->probes);
	table_fini(&object->inlined);
	image_free(object->image);
	mapped_fini(&object->memory);
	vec_fini(&object->new_parts);
	vec_fini(&object->parts);
	table_fini(&object->landings);
	vec_fini(&object->symbols);
	free(object->name);
	free(object);
}

void catalog_fini(struct catalog *catalog)
{
	/* An image goes before the saved debug file that it reads, which was made after it. */
	vec_for_each(object, &catalog->objects)
		object_free(*object);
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
	vec_fini(&catalog->objects);
	vec_fini(&catalog->name_lists);
	vec_fini(&catalog->functions);
	table_fini(&catalog->by_name);
}

struct object *object_new(struct catalog *catalog, enum object_kind kind, const char *name)
{
	struct object *object = calloc(1, sizeof(*object));
	if (!object)
		return NULL;

	object->kind = kind;
	object->name = strdup(name);
	if (!object->name || vec_push(&catalog->objects, object))
		object_free(TAKE(object));
	return object;
}

struct object *object_of_bytes(struct catalog *catalog, const char *name, const u8 *bytes, u64 size)
{
	struct object *object = object_new(catalog, OBJECT_BYTES, name);

	if (object) {
		object->bytes = bytes;
		object->size = size;
	}
	return object;
}

struct object *object_get(struct catalog *catalog, enum object_kind kind, const char *name,
			  const struct build_id *id)
{
	u64 key = hash_bytes(hash_bytes(HASH_START, name, strlen(name)), id->bytes, id->size);
	struct object *object;

	for (; (object = table_get(&catalog->by_name, key)); key++)
		if (object->kind == kind && !strcmp(object->name, name) &&
		    !build_id_differs(&object->build_id, id))
			return object;

	object = object_new(catalog, kind, name);
	if (!object || table_put(&catalog->by_name, key, object))
		return NULL;
	object->build_id = *id;
	return object;
}

int name_list_add(struct catalog *catalog, struct name_list **names, bool is_kallsyms,
		  struct object *text)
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
	struct object *object = object_of_bytes(catalog, "names", text->bytes, text->size);
	if (!object)
		return -ENOMEM;

	object->memory = *text;
	*text = (struct mapped){ 0 };
	return name_list_add(catalog, names, is_kallsyms, object);
}

static int compare_parts(const void *left, const void *right)
{
	const struct saved_part *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Joins the ranges that hold code, and returns their size in all. */
static u64 merge_parts(struct object *object)
{
	struct saved_part *ranges = object->parts.at;
	size_t len = 0;
	u64 total = 0;

	qsort(ranges, object->parts.len, sizeof(*ranges), compare_parts);
	vec_for_each(part, &object->parts) {
		u64 end = part->offset + part->size;

		if (!len || part->offset > ranges[len - 1].offset + ranges[len - 1].size + HOLE_MAX)
			ranges[len++] = (struct saved_part){ part->offset };
		ranges[len - 1].size = MAX(ranges[len - 1].size, end - ranges[len - 1].offset);
	}
	object->parts.len = len;
	for (size_t i = 0; i < len; i++)
		total += ranges[i].size;
	return total;
}

/* A capture that is still being written adds to its images. */
static void load_saved(struct object *object)
{
	bool is_first = !object->bytes;

	if (!object->new_parts.len)
		return;
	if ((is_first && mapped_zeros(object->size, &object->memory)) ||
	    vec_reserve(&object->parts, object->new_parts.len)) {
		diag("no room for the %" PRIu64 " bytes of %s, so its code is not decoded",
		     object->size, object->name);
		vec_fini(&object->new_parts);
		return;
	}
	vec_for_each(part, &object->new_parts) {
		memcpy(object->memory.bytes + part->offset, part->bytes, part->size);
		object->parts.at[object->parts.len++] =
			(struct saved_part){ part->offset, MIN(part->size + INSTRUCTION_MAX,
							       object->size - part->offset) };
	}
	vec_fini(&object->new_parts);
	object->bytes = object->memory.bytes;

	u64 stored = merge_parts(object);
	if (is_first && object->is_elf)
		image_from_sparse(object->name, object->memory.bytes, object->size, stored,
				  &object->image);
}

static void attach_debug(struct object *object, struct object *debug)
{
	if (!debug->loaded)
		load_saved(debug);
	debug->loaded = true;
	if (debug->image)
		image_set_debug(object->image, TAKE(debug->image));
}

static void load(struct catalog *catalog, struct object *object)
{
	object->loaded = true;
	if (object->kind == OBJECT_SAVED) {
		load_saved(object);
		if (object->image)
			image_set_origin(object->image, catalog->symfs ?: "");
		if (object->image && object->debug)
			attach_debug(object, object->debug);
	} else if (object->kind == OBJECT_FILE) {
		object_find_file(catalog, object);
	} else if (object->kind == OBJECT_KCORE) {
		AUTO(kcore_free) struct kcore *kcore = NULL;

		if (!kcore_new(&kcore) && !mapped_zeros(object->size, &object->memory) &&
		    kcore_read(kcore, object->kcore_vaddr, object->memory.bytes, object->size))
			object->bytes = object->memory.bytes;
		else
			diag("cannot read %s from /proc/kcore, so its code is not decoded",
			     object->name);
	}
}

void object_load(struct catalog *catalog, struct object *object)
{
	if (!object->loaded)
		load(catalog, object);
	else
		load_saved(object);
	if (object->has_new_symbols && object->image) {
		table_fini(&object->functions.hot_parts);
		image_set_symbols(object->image, object->symbols.at, object->symbols.len);
	}
	object->has_new_symbols = false;
}

const u8 *object_code_at(const struct object *object, u64 offset, size_t *size)
{
	u64 end = object->size;

	if (object->kind == OBJECT_SAVED) {
		size_t count = vec_partition(&object->parts, range, range->offset <= offset);

		end = count ? object->parts.at[count - 1].offset +
				      object->parts.at[count - 1].size :
			      0;
	}
	if (!object->bytes || offset >= end)
		return NULL;
	*size = end - offset;
	return object->bytes + offset;
}
