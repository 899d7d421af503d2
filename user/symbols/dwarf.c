// SPDX-License-Identifier: GPL-2.0-only
/* Opens an image's DWARF, wherever that is, and indexes its compilation units. */
#include "symbols/dwarf.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/sort.h"
#include "symbols/elf.h"
#include "symbols/package.h"

#define USUAL_COMPRESSION 3

struct dwarf_file {
	struct image *owned; /* unless it is the image itself or its debug file */
	Dwarf *dwarf;
};

struct unit_range {
	u64 start, end;
	Dwarf_Die unit;
};

struct debug_info {
	struct dwarf_file main, shared; /* dwz moves what files have in common to the second */
	struct package *package; /* or NULL */
	bool might_download;
	VEC(struct unit_range) units; /* by address; clang writes no .debug_aranges */
};

static void dwarf_file_fini(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	image_free(file->owned);
	*file = (struct dwarf_file){ 0 };
}

static bool dwarf_file_init(struct dwarf_file *file, const struct image *image)
{
	file->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	return file->dwarf;
}

/* The section of @image, which may be NULL, that holds the entries of DWARF; or NULL. */
static const struct elf_section *entries_of(const struct image *image)
{
	const struct elf_section *info = NULL;

	if (image)
		info = elf_section_named(image, ".debug_info") ?:
			       elf_section_named(image, ".zdebug_info");
	/* A capture may keep a section's header without its bytes, which then read as zeros. */
	return info && info->size >= 4 && memcmp(info->bytes, "\0\0\0", 4) != 0 ? info : NULL;
}

/*
 * Returns false if libdw, which opens the shared file by name when it is given none, would take
 * another build's or could block.
 */
static bool attach_shared_file(struct debug_info *info, const struct image *main, const char *root)
{
	struct image **shared = &info->shared.owned;
	struct build_id id = { 0 };
	char path[PATH_MAX];
	const void *id_bytes;
	const char *name;

	ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->main.dwarf, &name, &id_bytes);
	if (id_size <= 0)
		return true;
	id.size = MIN(id_size, BUILD_ID_MAX);
	memcpy(id.bytes, id_bytes, id.size);

	/* A relative name starts at the file itself, not at its link in .build-id. */
	AUTO(free) char *real = *name == '/' ? NULL : realpath(main->path, NULL);
	if (real)
		snprintf(path, sizeof(path), "%.*s%s", (int)(basename(real) - real), real, name);
	else
		snprintf(path, sizeof(path), "%s%s", root, name);
	if (image_open(path, NULL, shared) && *root && *name == '/')
		image_open(name, NULL, shared);
	if (*shared && build_id_differs(&id, &(*shared)->build_id))
		image_free(TAKE(*shared));
	*shared = *shared ?: elf_fetch_debug_file(root, &id);
	if (!*shared || !dwarf_file_init(&info->shared, *shared))
		return access(name, F_OK) != 0;
	dwarf_setalt(info->main.dwarf, info->shared.dwarf);
	return true;
}

static void index_units(struct debug_info *info)
{
	struct unit_range range;
	Dwarf_CU *unit = NULL;

	while (!dwarf_get_units(info->main.dwarf, unit, &unit, NULL, NULL, &range.unit, NULL)) {
		Dwarf_Addr base;

		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
			if (code_range_is_live((struct code_range){ range.start, range.end }) &&
			    vec_push(&info->units, range))
				break;
	}
	if (info->units.len)
		qsort(info->units.at, info->units.len, sizeof(range), compare_u64);
}

/* Before 1.24, Go's linker writes only an id of its own. */
static bool is_same_build(const struct image *a, const struct image *b)
{
	const struct elf_section *one = elf_section_named(a, ".note.go.buildid");
	const struct elf_section *other = elf_section_named(b, ".note.go.buildid");

	if (a->build_id.size)
		return b->build_id.size && !build_id_differs(&a->build_id, &b->build_id);
	return one && other && one->size == other->size &&
	       !memcmp(one->bytes, other->bytes, one->size);
}

/* The file that @image was copied from, or NULL. */
static struct image *open_origin(const struct image *image)
{
	const char *root = image->origin_root;
	const char *const names[] = { image->path, basename(image->path) };

	for (size_t i = 0; root && i < (*root ? 2 : 1); i++) {
		AUTO(image_free) struct image *origin = NULL;
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", root, names[i]);
		if (!image_open(path, root, &origin) && is_same_build(image, origin))
			return TAKE(origin);
	}
	return NULL;
}

/* @image itself or its debug file, whichever has DWARF, or NULL. */
static const struct image *dwarf_holder(struct image *image)
{
	const struct image *file = !image || entries_of(image) ? image : elf_debug_image(image);

	return entries_of(file) ? file : NULL;
}

static struct debug_info *debug_info_new(struct image *image, bool may_download)
{
	struct debug_info *info = calloc(1, sizeof(*info));
	if (!info)
		return NULL;

	info->might_download = may_download;

	const char *root = image->root ?: image->origin_root ?: "";
	const struct image *file = dwarf_holder(image);
	if (!file)
		file = dwarf_holder(info->main.owned = open_origin(image));

	const struct image *program = file ? info->main.owned ?: image : image;
	if (!file && may_download) {
		image_free(info->main.owned);
		file = info->main.owned = elf_fetch_debug_file(root, &image->build_id);
	}
	if (!file || !dwarf_file_init(&info->main, file) || !attach_shared_file(info, file, root))
		return info;
	index_units(info);
	info->package = package_open(program->path, info->main.dwarf) ?:
				package_open(file->path, info->main.dwarf);
	return info;
}

void debug_info_free(struct debug_info *info)
{
	if (!info)
		return;
	vec_fini(&info->units);
	package_free(info->package);
	dwarf_file_fini(&info->main);
	dwarf_file_fini(&info->shared);
	free(info);
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* With -gsplit-dwarf the functions are in a .dwo file. libdw opens it by name, and could block. */
Dwarf_Die dwarf_unit_root(Dwarf_Die *unit)
{
	const char *name = text_of(unit, DW_AT_dwo_name) ?: text_of(unit, DW_AT_GNU_dwo_name);
	const char *folder = name && *name != '/' ? text_of(unit, DW_AT_comp_dir) : "";
	char path[PATH_MAX];
	struct stat status;
	Dwarf_Die split;

	if (!name || !folder ||
	    (size_t)snprintf(path, sizeof(path), "%s/%s", folder, name) >= sizeof(path) ||
	    stat(path, &status) || !S_ISREG(status.st_mode) ||
	    dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) || !split.cu)
		return *unit;
	return split;
}

Dwarf *image_dwarf(struct image *image, bool may_download)
{
	if (may_download && image->debug_info && !image->debug_info->might_download &&
	    !image->debug_info->main.dwarf)
		debug_info_free(TAKE(image->debug_info));
	image->debug_info = image->debug_info ?: debug_info_new(image, may_download);
	return image->debug_info && image->debug_info->units.len ? image->debug_info->main.dwarf :
								   NULL;
}

bool image_dwarf_unit(const struct image *image, u64 vaddr, Dwarf_Die *unit)
{
	const struct debug_info *info = image->debug_info;
	size_t count = vec_partition(&info->units, range, range->start <= vaddr);

	if (!count || vaddr >= info->units.at[count - 1].end)
		return false;
	*unit = info->units.at[count - 1].unit;
	return true;
}

Dwarf *image_shared_dwarf(const struct image *image)
{
	return image->debug_info->shared.dwarf;
}

struct package *image_dwarf_package(const struct image *image)
{
	return image->debug_info->package;
}

u64 image_dwarf_size(struct image *image, bool *is_compressed)
{
	const struct elf_section *entries = entries_of(dwarf_holder(image));
	GElf_Chdr header;

	*is_compressed = entries && (entries->name[1] == 'z' || entries->flags & SHF_COMPRESSED);
	if (*is_compressed && gelf_getchdr(entries->handle, &header))
		return header.ch_size;
	return entries ? entries->size * (*is_compressed ? USUAL_COMPRESSION : 1) : 0;
}
