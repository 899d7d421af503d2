// SPDX-License-Identifier: GPL-2.0-only
/* Finds libraries in the order that ld.so(8) gives, and reads the relocations of calls. */
#include "probe/loader.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>

#include "base/mapped.h"

#define DEFAULT_FOLDERS                                                                    \
	"/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib:" \
	"/usr/local/lib:/lib/i386-linux-gnu:/lib32"

#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define CACHE_HEADER_SIZE 48

/* Its strings are at offsets from the magic. */
struct cache_entry {
	u32 flags, name, path, os_version;
	u64 hardware;
};

struct search {
	struct modules *modules;
	const struct module *from;
	const char *root, *name;
	enum module_rank rank;
	module_vec *found;
	bool done;
	int err;
};

static const char *string_at(const u8 *bytes, u64 size, u64 offset)
{
	if (offset >= size || !memchr(bytes + offset, '\0', size - offset))
		return NULL;
	return (const char *)bytes + offset;
}

static const char *dynamic_string(const struct module *module, s64 tag)
{
	return image_next_dynamic_string(module->image, tag, &(int){ 0 });
}

static void try_file(struct search *search, const char *path)
{
	struct module *module;
	int err = modules_open(search->modules, search->root, path, RANK_NAMED, &module);

	if (err == -ENOMEM)
		search->err = err;
	if (err || (search->from && !modules_agree(search->from, module)))
		return;
	search->done = true;
	module->rank = MIN(module->rank, search->rank);
	if (!module->has_libraries && module != search->from)
		module->loader = search->from && search->from->has_libraries ? search->from : NULL;
	vec_for_each(known, search->found)
		if (*known == module)
			return;
	search->err = search->err ?: vec_push(search->found, module);
}

static size_t origin_len(const char *folder)
{
	if (!strncmp(folder, "$ORIGIN", 7))
		return 7;
	return strncmp(folder, "${ORIGIN}", 9) ? 0 : 9;
}

static void try_folders(struct search *search, const char *folders, const struct module *origin)
{
	while (folders && *folders && !search->done) {
		int len = strcspn(folders, ":"), skip = origin ? origin_len(folders) : 0;
		const char *base = skip ? origin->path : search->root;
		int base_len = skip ? basename(base) - base : (int)strlen(base);
		char path[PATH_MAX];

		if (snprintf(path, sizeof(path), "%.*s%.*s%s%s", base_len, base, len - skip,
			     folders + skip, len ? "/" : "", search->name) < PATH_MAX)
			try_file(search, path);
		folders += len + !!folders[len];
	}
}

/* Takes every build of the library, as the one chosen depends on the processor. */
static void try_cache(struct search *search)
{
	SCOPED(mapped_fini) struct mapped cache = { 0 };
	char path[PATH_MAX];
	u32 count;

	snprintf(path, sizeof(path), "%s/etc/ld.so.cache", search->root);
	if (search->done || mapped_open(path, &cache))
		return;

	const u8 *start = memmem(cache.bytes, cache.size, CACHE_MAGIC, strlen(CACHE_MAGIC));
	size_t size = start ? cache.bytes + cache.size - start : 0;

	if (size < CACHE_HEADER_SIZE)
		return;
	memcpy(&count, start + strlen(CACHE_MAGIC), sizeof(count));
	count = MIN(count, (size - CACHE_HEADER_SIZE) / sizeof(struct cache_entry));
	for (u32 i = 0; i < count; i++) {
		struct cache_entry entry;

		memcpy(&entry, start + CACHE_HEADER_SIZE + i * sizeof(entry), sizeof(entry));

		const char *name = string_at(start, size, entry.name);
		const char *file = string_at(start, size, entry.path);

		if (name && file && library_name_is(name, search->name) &&
		    snprintf(path, sizeof(path), "%s%s", search->root, file) < PATH_MAX)
			try_file(search, path);
	}
}

int loader_search(struct modules *modules, const struct module *from, const char *name,
		  enum module_rank rank, module_vec *found)
{
	struct search search = { modules, from, from ? from->root : "", name, rank, found };
	const char *runpath = from ? dynamic_string(from, DT_RUNPATH) : NULL;

	if (strchr(name, '/')) {
		try_folders(&search, *name == '/' ? "/" : ".", NULL);
		return search.err;
	}
	for (const struct module *module = from; module && !runpath; module = module->loader)
		try_folders(&search, dynamic_string(module, DT_RPATH), module);
	try_folders(&search, getenv("LD_LIBRARY_PATH"), NULL);
	try_folders(&search, runpath, from);
	try_cache(&search);
	try_folders(&search, DEFAULT_FOLDERS, NULL);
	return search.err;
}

static int add_libraries_of_each(struct modules *modules, const module_vec *libraries)
{
	int err = 0;

	for (size_t i = 0; !err && i < libraries->len; i++)
		err = loader_add_libraries(modules, libraries->at[i]);
	return err;
}

int loader_add_libraries(struct modules *modules, struct module *module)
{
	SCOPED(module_vec_fini) module_vec needed = { 0 };
	enum module_rank rank = MAX(module->rank, RANK_LIBRARY);
	const char *name;
	int index = 0, err = 0;

	if (module->has_libraries || !module_is_x86(module))
		return 0;
	module->has_libraries = true;
	while (!err && (name = image_next_dynamic_string(module->image, DT_NEEDED, &index)))
		err = loader_search(modules, module, name, rank, &needed);
	return err ?: add_libraries_of_each(modules, &needed);
}

int loader_add_preloads(struct modules *modules, struct module *executable)
{
	SCOPED(module_vec_fini) module_vec preloads = { 0 };
	AUTO(free) char *names = strdup(getenv("LD_PRELOAD") ?: "");
	int err = names ? 0 : -ENOMEM;

	for (char *rest = names, *name; !err && (name = strtok_r(NULL, ": ", &rest));)
		err = loader_search(modules, executable, name, RANK_LIBRARY, &preloads);
	return err ?: add_libraries_of_each(modules, &preloads);
}

bool loader_binding(const struct module *module, u64 slot_vaddr, struct binding *out)
{
	const struct image *image = module->image;
	struct relocation entry = { 0 };
	struct image_section got;

	do
		if (module_is_32bit(module) || !image_next_relocation(image, &entry))
			return false;
	while (entry.vaddr != slot_vaddr);
	*out = (struct binding){ .vaddr = entry.addend };
	switch (entry.type) {
	case R_X86_64_JUMP_SLOT:
	case R_X86_64_GLOB_DAT:
		out->name = entry.name;
		return out->name;
	case R_X86_64_IRELATIVE:
		out->is_resolver = true;
		return true;
	case R_X86_64_RELATIVE:
		return image_section(image, ".got", &got) && slot_vaddr - got.vaddr < got.size;
	default:
		return false;
	}
}
