// SPDX-License-Identifier: GPL-2.0-only
/* Source lines and inlined frames, from DWARF. libdw is used under the image's lock. */
#include "symbols/source.h"

#include "symbols/dwarf.h"
#include "symbols/elf.h"
#include "symbols/package.h"

#define SCOPE_DEPTH_MAX 128

struct answer {
	size_t len;
	struct source_frame frames[];
};

/* The functions that hold an address, outermost first. */
struct scopes {
	const struct package *package; /* that their unit is in, or NULL */
	Dwarf_Die at[SCOPE_DEPTH_MAX];
	size_t len;
};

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

static struct answer *look_up(struct image *image, u64 vaddr)
{
	Dwarf_Die skeleton;
	Dwarf_Line *line = image_dwarf(image, true) && image_dwarf_unit(image, vaddr, &skeleton) ?
				   dwarf_getsrc_die(&skeleton, vaddr) :
				   NULL;
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	struct scopes scopes;
	int number;

	if (!file || dwarf_lineno(line, &number))
		return calloc(1, sizeof(struct answer));

	Dwarf_Die unit;
	struct package *package = image_dwarf_package(image);

	scopes.package = package;
	if (!package || !package_find_unit(package, &skeleton, &unit)) {
		scopes.package = NULL;
		unit = dwarf_unit_root(&skeleton);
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
			answer->frames[i + 1] = call_site(&skeleton, die);
	}
	return answer;
}

static const struct answer *find_answer(struct image *image, u64 vaddr)
{
	struct table *answers = &image->answers;
	struct answer *answer = table_get(answers, vaddr);
	if (!answer && (answer = look_up(image, vaddr)) && table_put(answers, vaddr, answer))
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

void source_answers_fini(struct table *answers)
{
	struct answer *answer;

	for (size_t cursor = 0; (answer = table_next(answers, &cursor)); free(answer))
		for (size_t i = 0; i < answer->len; i++)
			free((char *)answer->frames[i].function);
	table_fini(answers);
}
