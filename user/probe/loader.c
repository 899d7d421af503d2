// SPDX-License-Identifier: GPL-2.0-only
/* Finds libraries in the order that ld.so(8) gives. */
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
	struct binaries *binaries;
	const struct binary *from;
	const char *root, *name;
	enum binary_rank rank;
	binary_vec *found;
	bool done;
	int err;
};

static const char *string_at(const u8 *bytes, u64 size, u64 offset)
{
	if (offset >= size || !memchr(bytes + offset, '\0', size - offset))
		return NULL;
	return (const char *)bytes + offset;
}

static const char *dynamic_string(const struct binary *binary, s64 tag)
{
	return image_next_dynamic_string(binary->image, tag, &(int){ 0 });
}

static void try_file(struct search *search, const char *path)
{
	struct binary *binary;
	int err = binaries_open(search->binaries, search->root, path, RANK_NAMED, &binary);

	if (err == -ENOMEM)
		search->err = err;
	if (err || (search->from && !binaries_agree(search->from, binary)))
		return;
	search->done = true;
	binary->rank = MIN(binary->rank, search->rank);
	if (!binary->has_libraries && binary != search->from)
		binary->loader = search->from && search->from->has_libraries ? search->from : NULL;
	vec_for_each(known, search->found)
		if (*known == binary)
			return;
	search->err = search->err ?: vec_push(search->found, binary);
}

static size_t origin_len(const char *folder)
{
	if (!strncmp(folder, "$ORIGIN", 7))
		return 7;
	return strncmp(folder, "${ORIGIN}", 9) ? 0 : 9;
}

static void try_folders(struct search *search, const char *folders, const struct binary *origin)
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

int loader_search(struct binaries *binaries, const struct binary *from, const char *name,
		  enum binary_rank rank, binary_vec *found)
{
	struct search search = { binaries, from, from ? from->root : "", name, rank, found };
	const char *runpath = from ? dynamic_string(from, DT_RUNPATH) : NULL;

	if (strchr(name, '/')) {
		try_folders(&search, *name == '/' ? "/" : ".", NULL);
		return search.err;
	}
	for (const struct binary *binary = from; binary && !runpath; binary = binary->loader)
		try_folders(&search, dynamic_string(binary, DT_RPATH), binary);
	try_folders(&search, getenv("LD_LIBRARY_PATH"), NULL);
	try_folders(&search, runpath, from);
	try_cache(&search);
	try_folders(&search, DEFAULT_FOLDERS, NULL);
	return search.err;
}

static int add_libraries_of_each(struct binaries *binaries, const binary_vec *libraries)
{
	int err = 0;

	for (size_t i = 0; !err && i < libraries->len; i++)
		err = loader_add_libraries(binaries, libraries->at[i]);
	return err;
}

int loader_add_libraries(struct binaries *binaries, struct binary *binary)
{
	SCOPED(binary_vec_fini) binary_vec needed = { 0 };
	enum binary_rank rank = MAX(binary->rank, RANK_LIBRARY);
	const char *name;
	int index = 0, err = 0;

	if (binary->has_libraries || !binary_is_x86(binary))
		return 0;
	binary->has_libraries = true;
	while (!err && (name = image_next_dynamic_string(binary->image, DT_NEEDED, &index)))
		err = loader_search(binaries, binary, name, rank, &needed);
	return err ?: add_libraries_of_each(binaries, &needed);
}

int loader_add_preloads(struct binaries *binaries, struct binary *executable)
{
	SCOPED(binary_vec_fini) binary_vec preloads = { 0 };
	AUTO(free) char *names = strdup(getenv("LD_PRELOAD") ?: "");
	int err = names ? 0 : -ENOMEM;

	for (char *rest = names, *name; !err && (name = strtok_r(NULL, ": ", &rest));)
		err = loader_search(binaries, executable, name, RANK_LIBRARY, &preloads);
	return err ?: add_libraries_of_each(binaries, &preloads);
}
