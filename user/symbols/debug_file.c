// SPDX-License-Identifier: GPL-2.0-only
/* Finds an image's separate debug file, in the places where GDB looks. */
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

static bool find_by_build_id(struct image *image)
{
	char id[2 * BUILD_ID_MAX + 1];

	build_id_format(&image->build_id, id);
	return *id && (try_file(image, 0, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", image->root,
				id, id + 2) ||
		       (*image->root &&
			try_file(image, 0, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2)));
}

static bool find_by_link(struct image *image)
{
	const struct elf_section *link = elf_section_named(image, ".gnu_debuglink");
	if (!link)
		return false;

	struct reader reader = reader_of(link->bytes, link->size);
	const char *name = reader_string(&reader);
	reader_take(&reader, -(strlen(name) + 1) & 3);
	u32 crc = reader_u32(&reader);
	AUTO(free) char *folder = *image->root ? strdup(image->path) : realpath(image->path, NULL);
	char *slash = folder ? strrchr(folder, '/') : NULL;
	if (reader.failed || !slash)
		return false;

	*slash = '\0';
	size_t root_len = strlen(image->root);
	const char *within_root = folder + (strncmp(folder, image->root, root_len) ? 0 : root_len);
	return try_file(image, crc, "%s/%s", folder, name) ||
	       try_file(image, crc, "%s/.debug/%s", folder, name) ||
	       try_file(image, crc, "%s" DEBUG_ROOT "%s/%s", image->root, within_root, name);
}

struct image *elf_debug_image(struct image *image)
{
	pthread_mutex_lock(&image->lock);
	if (!image->debug_sought && image->root && !find_by_build_id(image))
		find_by_link(image);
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
