// SPDX-License-Identifier: GPL-2.0-only
/* Finds the files that a trace from perf names: in place, under --symfs, or in perf's cache. */
#include <elf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/diag.h"
#include "space/object.h"

struct search {
	struct catalog *catalog;
	struct object *object;
	int err; /* of the first place tried */
	struct build_id other_id; /* of a file that has the name, but is another build */
};

/* Takes over @image, and keeps it if it is the build that was traced. */
static bool offer(struct search *search, struct image *image)
{
	struct object *object = search->object;
	size_t size;

	if (build_id_differs(&object->build_id, image_build_id(image)) ||
	    (object->build_id.size && !image_build_id(image)->size)) {
		search->other_id = *image_build_id(image);
		search->err = -ESTALE;
		image_free(image);
		return false;
	}
	object->image = image;
	object->bytes = image_bytes(image, &size);
	object->size = size;
	return true;
}

PRINTF(2, 3) static bool try_path(struct search *search, const char *format, ...)
{
	struct object *object = search->object;
	struct image *image;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	size_t len = vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	int err = len < sizeof(path) ? image_open(path, search->catalog->symfs, &image) :
				       -ENAMETOOLONG;
	if (!err)
		return offer(search, image);
	/* Any file can be mapped as code. */
	if (err == -ENOEXEC && !object->build_id.size && !mapped_open(path, &object->memory)) {
		object->bytes = object->memory.bytes;
		object->size = object->memory.size;
		return true;
	}
	search->err = search->err ?: err;
	return false;
}

static bool try_cache(struct search *search, const char *symfs)
{
	const char *file = strncmp(search->object->name, "[vdso", 5) ? "elf" : "vdso";
	char cache[PATH_MAX], id[2 * BUILD_ID_MAX + 1];

	build_id_format(&search->object->build_id, id);
	return *id && build_id_cache_path(symfs, cache) &&
	       (try_path(search, "%s/.build-id/%.2s/%s/%s", cache, id, id + 2, file) ||
		try_path(search, "%s/.build-id/%.2s/%s", cache, id, id + 2));
}

/* Our own vDSO serves only if it is known to be the same: a wrong one decodes to nonsense. */
static bool try_own_vdso(struct search *search)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	struct object *object = search->object;
	struct image *image;

	if (!header || strcmp(object->name, "[vdso]") != 0 ||
	    (!object->build_id.size && !search->catalog->same_kernel))
		return false;

	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	if (mapped_zeros(size, &object->memory))
		return false;
	memcpy(object->memory.bytes, header, size);
	return !image_from_memory(object->name, object->memory.bytes, size, &image) &&
	       offer(search, image);
}

static void report_missing(const struct search *search)
{
	const struct object *object = search->object;
	char wanted[2 * BUILD_ID_MAX + 1], found[2 * BUILD_ID_MAX + 1];

	build_id_format(&object->build_id, wanted);
	build_id_format(&search->other_id, found);
	if (*object->name == '[') {
		diag("the traced machine's %s is not at hand, so its code is not decoded",
		     object->name);
		diag_hint("read the trace under the kernel that recorded it, or put a copy of the "
			  "vDSO, named %s, in the folder of --symfs",
			  object->name);
		return;
	}
	if (search->err == -ESTALE)
		diag("%s has build id %s, but %s was traced, so its code is not decoded",
		     object->name, *found ? found : "none", wanted);
	else
		diag("cannot read %s (%s), so its code is not decoded", object->name,
		     search->err == -ENODEV ? "not a regular file" : strerror(-search->err));
	if (!search->catalog->hinted_symfs)
		diag_hint("put the traced files under a folder, and pass that as --symfs");
	search->catalog->hinted_symfs = true;
}

void object_find_file(struct catalog *catalog, struct object *object)
{
	struct search search = { catalog, object };
	const char *symfs = catalog->symfs, *name = object->name;
	bool found;

	if (*name == '[')
		found = (symfs && try_path(&search, "%s/%s", symfs, name)) || try_own_vdso(&search);
	else if (symfs) /* Without a build id, a file outside --symfs could be any version. */
		found = try_path(&search, "%s/%s", symfs, name) ||
			try_path(&search, "%s/%s", symfs, basename(name)) ||
			(object->build_id.size && try_path(&search, "%s", name));
	else
		found = try_path(&search, "%s", name);
	if (!found && !(symfs && try_cache(&search, symfs)) && !try_cache(&search, NULL))
		report_missing(&search);
}

int runtime_file_open(const char *symfs, const char *name, struct mapped *out)
{
	const char *const names[] = { name, basename(name) };
	char path[PATH_MAX];

	for (size_t i = 0; symfs && i < ARRAY_SIZE(names); i++)
		if (snprintf(path, sizeof(path), "%s/%s", symfs, names[i]) < PATH_MAX &&
		    !mapped_open(path, out))
			return 0;
	return mapped_open(name, out);
}
