// SPDX-License-Identifier: GPL-2.0-only
/* Picks the parts of an ELF file to save. Its data, and its DWARF, stay out of the capture. */
#include "save/elf_parts.h"

#include <gelf.h>
#include <stdio.h>

#include "base/reader.h"
#include "symbols/image.h"

struct saving {
	struct notes *notes;
	u32 id;
	const u8 *bytes;
	size_t size;
};

DEFINE_AUTO(elf_end)

static void save(const struct saving *saving, u64 offset, u64 size)
{
	if (range_fits(offset, size, saving->size))
		notes_image_bytes(saving->notes, saving->id, offset, saving->bytes + offset, size);
}

static bool section_is_needed(const GElf_Shdr *section, const char *name)
{
	static const char *const names[] = {
		".eh_frame",  ".eh_frame_hdr",	".gcc_except_table", ".gnu_debuglink",
		".gopclntab", ".rela.plt",	".rel.plt",	     ".rela.dyn",
		".rel.dyn",   ".gnu_debugdata",
	};

	switch (section->sh_type) {
	case SHT_SYMTAB:
	case SHT_DYNSYM:
	case SHT_STRTAB:
	case SHT_NOTE:
	case SHT_DYNAMIC:
	case SHT_GNU_versym:
	case SHT_GNU_verdef:
		return true;
	case SHT_NOBITS:
		return false;
	default:
		for (size_t i = 0; name && i < ARRAY_SIZE(names); i++)
			if (strcmp(name, names[i]) == 0)
				return true;
		return false;
	}
}

static void save_tables(const struct saving *saving)
{
	AUTO(elf_end) Elf *elf = elf_memory((char *)saving->bytes, saving->size);
	size_t names, sections_len;
	GElf_Ehdr header;
	GElf_Shdr section;

	if (!elf || !gelf_getehdr(elf, &header))
		return;
	save(saving, 0, header.e_ehsize);
	save(saving, header.e_phoff, (u64)header.e_phnum * header.e_phentsize);
	if (elf_getshdrstrndx(elf, &names) || elf_getshdrnum(elf, &sections_len))
		return;
	save(saving, header.e_shoff, sections_len * header.e_shentsize);
	for (Elf_Scn *next = NULL; (next = elf_nextscn(elf, next));)
		if (gelf_getshdr(next, &section) &&
		    section_is_needed(&section, elf_strptr(elf, names, section.sh_name)))
			save(saving, section.sh_offset, section.sh_size);
}

static u32 save_image(struct notes *notes, const struct image *image, const char *name,
		      u32 symbols_for)
{
	struct saving saving = { notes };
	size_t segments_len;
	const struct image_segment *segments = image_segments(image, &segments_len);

	saving.bytes = image_bytes(image, &saving.size);
	saving.id = notes_image(
		notes, 0, (struct note_image){ 0, SAVED_ELF, saving.size, symbols_for }, name);
	save_tables(&saving);
	for (size_t i = 0; !symbols_for && i < segments_len; i++)
		if (segments[i].executable)
			save(&saving, segments[i].file_off, segments[i].file_size);
	return saving.id;
}

u32 elf_parts_save(struct notes *notes, const char *path, const char *name, u32 pid)
{
	AUTO(image_free) struct image *image = NULL;
	AUTO(image_free) struct image *debug = NULL;
	struct image_section symbols;
	char root[32];

	snprintf(root, sizeof(root), "/proc/%u/root", pid);
	if (image_open(path, strncmp(path, root, strlen(root)) == 0 ? root : NULL, &image))
		return 0;

	u32 id = save_image(notes, image, name, 0);
	const char *debug_path =
		image_section(image, ".symtab", &symbols) ? NULL : image_debug_path(image);

	if (debug_path && !image_open(debug_path, NULL, &debug))
		save_image(notes, debug, debug_path, id);
	return id;
}
