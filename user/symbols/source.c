// SPDX-License-Identifier: GPL-2.0-only
/* Source lines and inlined frames, from DWARF. libdw is used under the image's lock. */
#include "symbols/source.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <sys/stat.h>

#include "symbols/elf.h"
#include "symbols/package.h"

#define SCOPE_DEPTH_MAX 128

struct dwarf_file {
	struct image *owned; /* unless it is the image itself or its debug file */
	Elf *elf;
	Dwarf *dwarf;
};

struct unit_range {
	u64 start, end;
	Dwarf_Die unit;
};

struct answer {
	size_t len;
	struct source_frame frames[];
};

struct debug_info {
	struct dwarf_file main, shared; /* dwz moves what files have in common to the second */
	struct package *package; /* or NULL */
	VEC(struct unit_range) units; /* by address; clang writes no .debug_aranges */
	struct table answers; /* by address */
};

/* The functions that hold an address, outermost first. */
struct scopes {
	const struct package *package; /* that their unit is in, or NULL */
	Dwarf_Die at[SCOPE_DEPTH_MAX];
	size_t len;
};

static void dwarf_file_fini(struct dwarf_file *file)
{
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	image_free(file->owned);
	*file = (struct dwarf_file){ 0 };
}

static bool dwarf_file_init(struct dwarf_file *file, const struct image *image)
{
	elf_version(EV_CURRENT);
	file->elf = elf_memory((char *)image->bytes, image->size);
	file->dwarf = file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
	return file->dwarf;
}

static bool has_dwarf(const struct image *image)
{
	const struct elf_section *info = NULL;

	if (image)
		info = elf_section_named(image, ".debug_info") ?:
			       elf_section_named(image, ".zdebug_info");
	/* A capture may keep a section's header without its bytes, which then read as zeros. */
	return info && info->size >= 4 && memcmp(info->bytes, "\0\0\0", 4) != 0;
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

static int compare_units(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void index_units(struct debug_info *info)
{
	struct unit_range range;
	Dwarf_CU *unit = NULL;

	while (!dwarf_get_units(info->main.dwarf, unit, &unit, NULL, NULL, &range.unit, NULL)) {
		Dwarf_Addr base;

		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
			/* The linker moves the ranges of the code that it drops to 0 or 1. */
			if (range.start > 1 && range.start < range.end &&
			    vec_push(&info->units, range))
				break;
	}
	if (info->units.len)
		qsort(info->units.at, info->units.len, sizeof(range), compare_units);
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
	const struct image *file = !image || has_dwarf(image) ? image : elf_debug_image(image);

	return has_dwarf(file) ? file : NULL;
}

static struct debug_info *debug_info_new(struct image *image)
{
	struct debug_info *info = calloc(1, sizeof(*info));
	if (!info)
		return NULL;

	const char *root = image->root ?: image->origin_root ?: "";
	const struct image *file = dwarf_holder(image);
	if (!file)
		file = dwarf_holder(info->main.owned = open_origin(image));

	const struct image *program = file ? info->main.owned ?: image : image;
	if (!file) {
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
	struct answer *answer;

	if (!info)
		return;
	for (size_t cursor = 0; (answer = table_next(&info->answers, &cursor)); free(answer))
		for (size_t i = 0; i < answer->len; i++)
			free((char *)answer->frames[i].function);
	table_fini(&info->answers);
	vec_fini(&info->units);
	package_free(info->package);
	dwarf_file_fini(&info->main);
	dwarf_file_fini(&info->shared);
	free(info);
}

/* Descends from @parent to the scopes that hold @vaddr. Returns whether there was one. */
static bool find_scopes(Dwarf_Die *parent, u64 vaddr, struct scopes *scopes, int depth)
{
	Dwarf_Die die;

	if (depth >= SCOPE_DEPTH_MAX || dwarf_child(parent, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);
		bool function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
		bool code = function || tag == DW_TAG_lexical_block;

		if (code && (scopes->package ? package_has_pc(scopes->package, &die, vaddr) :
					       dwarf_haspc(&die, vaddr) > 0)) {
			if (function)
				scopes->at[scopes->len++] = die;
			find_scopes(&die, vaddr, scopes, depth + 1);
			return true;
		}
		/* Lambdas and nested functions lie within scopes that do not hold their code. */
		if (!scopes->len &&
		    (code || tag == DW_TAG_namespace || tag == DW_TAG_structure_type ||
		     tag == DW_TAG_class_type) &&
		    find_scopes(&die, vaddr, scopes, depth + 1))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

static char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	char *demangled = name ? symbol_demangle(name, false) : NULL;

	if (demangled)
		return demangled;
	name = dwarf_diename(die);
	return name ? strdup(name) : NULL;
}

/* Where the function @die was inlined. */
static struct source_frame call_site(Dwarf_Die *unit, Dwarf_Die *die)
{
	struct source_frame frame = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word value;

	if (!dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &value))
		frame.line = value;
	if (!dwarf_formudata(dwarf_attr(die, DW_AT_call_file, &attribute), &value) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		frame.file = dwarf_filesrc(files, value, NULL, NULL);
	frame.file = frame.file ?: "??";
	return frame;
}

static const char *text_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* With -gsplit-dwarf the functions are in a .dwo file. libdw opens it by name, and could block. */
static Dwarf_Die unit_with_functions(Dwarf_Die *unit)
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

static struct answer *look_up(struct debug_info *info, u64 vaddr)
{
	size_t count = vec_partition(&info->units, range, range->start <= vaddr);
	struct unit_range *range = count ? &info->units.at[count - 1] : NULL;
	Dwarf_Line *line =
		range && vaddr < range->end ? dwarf_getsrc_die(&range->unit, vaddr) : NULL;
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	struct scopes scopes;
	int number;

	if (!file || dwarf_lineno(line, &number))
		return calloc(1, sizeof(struct answer));

	Dwarf_Die unit;

	scopes.package = info->package;
	if (!info->package || !package_find_unit(info->package, &range->unit, &unit)) {
		scopes.package = NULL;
		unit = unit_with_functions(&range->unit);
	}
	scopes.len = 0;
	find_scopes(&unit, vaddr, &scopes, 0);
	size_t len = MAX(scopes.len, 1);
	struct answer *answer = calloc(1, sizeof(*answer) + len * sizeof(*answer->frames));
	if (!answer)
		return NULL;

	answer->len = len;
	answer->frames[0] = (struct source_frame){ NULL, file, number };
	for (size_t i = 0; i < scopes.len; i++) {
		Dwarf_Die *die = &scopes.at[scopes.len - 1 - i];

		answer->frames[i].function = function_name(die);
		if (i + 1 < len)
			answer->frames[i + 1] = call_site(&range->unit, die);
	}
	return answer;
}

static const struct answer *find_answer(struct image *image, u64 vaddr)
{
	if (!image->debug_info && !(image->debug_info = debug_info_new(image)))
		return NULL;

	struct table *answers = &image->debug_info->answers;
	struct answer *answer = table_get(answers, vaddr);
	if (!answer && (answer = look_up(image->debug_info, vaddr)) &&
	    table_put(answers, vaddr, answer))
		free(TAKE(answer));
	return answer;
}

size_t image_source(struct image *image, u64 vaddr, struct source_frame *frames, size_t max)
{
	pthread_mutex_lock(&image->lock);
	const struct answer *answer = find_answer(image, vaddr);
	pthread_mutex_unlock(&image->lock);

	size_t len = answer ? MIN(answer->len, max) : 0;
	for (size_t i = 0; i < len; i++)
		frames[i] = answer->frames[i];
	return len;
}
