// SPDX-License-Identifier: GPL-2.0-only
/* Finds an image's separate debug file, where GDB and perf look, and on debuginfod servers. */
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#include "symbols/elf.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* Takes the named file if it belongs to @image: by build id, or by @crc where there is none. */
PRINTF(3, 4) static bool try_file(struct image *image, u32 crc, const char *format, ...)
{
	AUTO(image_free) struct image *debug = NULL;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	size_t len = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (len >= sizeof(path) || !strcmp(path, image->path) ||
	    image_open(path, image->root, &debug))
		return false;

	if (image->build_id.size && debug->build_id.size) {
		if (build_id_differs(&image->build_id, &debug->build_id))
			return false;
	} else if (crc32_z(0, debug->bytes, debug->size) != crc) {
		return false;
	}
	image->debug = TAKE(debug);
	return true;
}

/* The file at @path, if it has the build id @id; else NULL. */
PRINTF(2, 3) static struct image *open_with_id(const struct build_id *id, const char *format, ...)
{
	struct image *debug = NULL;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	size_t len = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (id->size && len < sizeof(path) && !image_open(path, NULL, &debug) &&
	    (!debug->build_id.size || build_id_differs(id, &debug->build_id)))
		image_free(TAKE(debug));
	return debug;
}

bool build_id_cache_path(const char *symfs, char path[PATH_MAX])
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *parent = symfs ?: getenv("HOME");

	if (chosen && !symfs)
		return snprintf(path, PATH_MAX, "%s", chosen) < PATH_MAX;
	return parent && snprintf(path, PATH_MAX, "%s/.debug", parent) < PATH_MAX;
}

/* Looks in the debug folder and in perf's cache: under @root, and then outside it. */
static struct image *find_by_build_id(const char *root, const struct build_id *id)
{
	char hex[2 * BUILD_ID_MAX + 1] = "", cache[PATH_MAX];

	build_id_format(id, hex);

	struct image *debug =
		open_with_id(id, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, hex, hex + 2);
	if (!debug && build_id_cache_path(*root ? root : NULL, cache))
		debug = open_with_id(id, "%s/.build-id/%.2s/%s/debug", cache, hex, hex + 2);
	return debug || !*root ? debug : find_by_build_id("", id);
}

static struct image *ask_servers(const struct build_id *id)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	Dwfl *session = id->size && getenv("DEBUGINFOD_URLS") ? dwfl_begin(&callbacks) : NULL;
	Dwfl_Module *module = session ? dwfl_report_module(session, "image", 0, 1) : NULL;
	AUTO(free) char *name = NULL;
	AUTO(close) int fd = -1;
	char link[32];

	if (module && !dwfl_module_report_build_id(module, id->bytes, id->size, 0))
		fd = dwfl_standard_find_debuginfo(module, NULL, "image", 0, NULL, NULL, 0, &name);
	dwfl_end(session);

	/* The file is now in the client's cache, but comes without its name there. */
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	AUTO(free) char *path = fd < 0 ? NULL : realpath(link, NULL);
	return path ? open_with_id(id, "%s", path) : NULL;
}

struct image *elf_fetch_debug_file(const char *root, const struct build_id *id)
{
	return find_by_build_id(root, id) ?: ask_servers(id);
}

static bool find_by_link(struct image *image)
{
	GElf_Word crc;
	const char *name = dwelf_elf_gnu_debuglink(image->elf, &crc);
	AUTO(free) char *folder = *image->root ? strdup(image->path) : realpath(image->path, NULL);
	char *slash = folder ? strrchr(folder, '/') : NULL;
	if (!name || !slash)
		return false;

	*slash = '\0';
	size_t root_len = strlen(image->root);
	const char *within_root = folder + (strncmp(folder, image->root, root_len) ? 0 : root_len);
	return try_file(image, crc, "%s/%s", folder, name) ||
	       try_file(image, crc, "%s/.debug/%s", folder, name) ||
	       try_file(image, crc, "%s" DEBUG_ROOT "%s/%s", image->root, within_root, name);
}

/* A download can take minutes, which is not worth it for a file that has names of its own. */
static bool has_names(const struct image *image)
{
	return elf_section_named(image, ".symtab") || elf_section_named(image, ".gnu_debugdata") ||
	       image_has_go(image);
}

struct image *elf_debug_image(struct image *image)
{
	pthread_mutex_lock(&image->lock);
	if (!image->debug_sought && image->root) {
		image->debug = find_by_build_id(image->root, &image->build_id);
		if (!image->debug && !find_by_link(image) && !has_names(image))
			image->debug = ask_servers(&image->build_id);
	}
	image->debug_sought = true;
	pthread_mutex_unlock(&image->lock);
	return image->debug;
}

void image_set_debug(struct image *image, struct image *debug)
{
	image_free(image->debug);
	image->debug = debug;
	image->debug_sought = true;
}

const char *image_debug_path(struct image *image)
{
	struct image *debug = elf_debug_image(image);

	return debug ? debug->path : NULL;
}

struct image *image_find_vmlinux(const char *root, const struct build_id *id, bool may_download)
{
	static const char *const places[] = { DEBUG_ROOT "/boot/vmlinux-*",
					      DEBUG_ROOT "/lib/modules/*/vmlinux",
					      "/lib/modules/*/build/vmlinux" };
	struct image *image = open_with_id(id, "%s/vmlinux", root) ?: find_by_build_id(root, id);

	for (size_t i = 0; !image && i < 2 * ARRAY_SIZE(places); i++) {
		char pattern[PATH_MAX];
		glob_t found = { 0 };

		snprintf(pattern, sizeof(pattern), "%s%s", i % 2 ? "" : root, places[i / 2]);
		glob(pattern, 0, NULL, &found);
		for (size_t at = 0; !image && at < found.gl_pathc; at++)
			image = open_with_id(id, "%s", found.gl_pathv[at]);
		globfree(&found);
	}
	return image || !may_download ? image : ask_servers(id);
}
