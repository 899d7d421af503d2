// SPDX-License-Identifier: GPL-2.0-only
/* Source lines and inlined frames, from DWARF. libdw is used under the image's lock. */
#include "symbols/source.h"

#include "symbols/dwarf.h"
#include "symbols/elf.h"
#include "symbols/scopes.h"

static const char *file_of(Dwarf_Die *unit, u32 index)
{
	Dwarf_Files *files;

	if (dwarf_getsrcfiles(unit, &files, NULL))
		return "??";
	return dwarf_filesrc(files, index, NULL, NULL) ?: "??";
}

static size_t look_up(struct image *image, u64 vaddr, struct source_frame *frames, size_t max)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;
	Dwarf_Line *line = image_dwarf(image, true) && image_dwarf_unit(image, vaddr, &unit) ?
				   dwarf_getsrc_die(&unit, vaddr) :
				   NULL;
	const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
	size_t len = 0;
	int number;

	if (!file || dwarf_lineno(line, &number))
		return 0;

	const char *folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));

	for (const struct code_scope *scope = image_scope_at(image, vaddr); len < max;
	     scope = scope->parent) {
		frames[len++] = (struct source_frame){ scope ? scope_name(image, scope) : NULL,
						       file, number, folder };
		if (!scope || !scope->parent)
			break;
		file = file_of(&unit, scope->call_file);
		number = scope->call_line;
	}
	return len;
}

size_t image_source(struct image *image, u64 vaddr, struct source_frame *frames, size_t max)
{
	pthread_mutex_lock(&image->lock);
	size_t len = look_up(image, vaddr, frames, max);
	pthread_mutex_unlock(&image->lock);
	return len;
}

static u64 address_of(Dwarf_Lines *lines, size_t index)
{
	Dwarf_Addr vaddr;

	return dwarf_lineaddr(dwarf_onesrcline(lines, index), &vaddr) ? UINT64_MAX : vaddr;
}

static u64 find_next_line(struct image *image, u64 vaddr)
{
	Dwarf_Lines *lines;
	size_t low = 0, high;
	Dwarf_Die unit;

	if (!image_dwarf(image, true) || !image_dwarf_unit(image, vaddr, &unit) ||
	    dwarf_getsrclines(&unit, &lines, &high))
		return UINT64_MAX;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address_of(lines, middle) <= vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	return address_of(lines, low);
}

u64 image_next_line(struct image *image, u64 vaddr)
{
	pthread_mutex_lock(&image->lock);
	u64 next = find_next_line(image, vaddr);
	pthread_mutex_unlock(&image->lock);
	return next;
}
