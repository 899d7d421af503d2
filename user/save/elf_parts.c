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
	bool whole;
};

DEFINE_AUTO(elf_end)

static void save(const struct saving *saving, u64 offset, u64 size)
{
	if (range_fits(offset, size, saving->size))
		notes_image_bytes(saving->notes, saving->id, offset, saving->bytes + offset, size);
}

static bool section_is_needed(const struct saving *saving, const GElf_Shdr *section,
			      const char *name)
{
	static const char *const names[] = {
		".eh_frame", ".eh_frame_hdr", ".gcc_except_table", ".gnu_debuglink", ".rela.plt",
		".rel.plt",  ".rela.dyn",     ".rel.dyn",	   ".gnu_debugdata",
	};

	/* The notes hold the build id, by which `--source` knows the file again. */
	if (!saving->whole)
		return section->sh_type == SHT_NOTE || (name && strcmp(name, ".shstrtab") == 0);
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
		    section_is_needed(saving, &section, elf_strptr(elf, names, section.sh_name)))
			save(saving, section.sh_offset, section.sh_size);
}

static u32 save_image(struct notes *notes, const struct image *image, const char *name,
		      u32 symbols_for, bool whole)
{
	struct saving saving = { notes, .whole = whole };
	size_t segments_len;
	const struct image_segment *segments = image_segments(image, &segments_len);

	saving.bytes = image_bytes(image, &saving.size);
	saving.id = notes_image(notes, 0,
				(struct note_image){ 0, whole ? SAVED_ELF : SAVED_FUNCTIONS,
						     saving.size, symbols_for },
				name);
	save_tables(&saving);
	for (size_t i = 0; whole && !symbols_for && i < segments_len; i++)
		if (segments[i].executable)
			save(&saving, segments[i].file_off, segments[i].file_size);
	return saving.id;
}

static void put_symbol(const struct saved_file *saved, const struct symbol *symbol)
{
	notes_symbol(saved->notes,
		     (struct note_symbol){ saved->id, symbol->flags, symbol->vaddr, symbol->size,
					   symbol->unit },
		     symbol->name);
}

/* Go's table of functions cannot be read without the file's data, which stays out. */
static void put_go_symbols(const struct saved_file *saved)
{
	size_t len = 0;
	const struct symbol *symbols =
		image_has_go(saved->file->image) ? image_symbols(saved->file->image, &len) : NULL;

	for (size_t i = 0; i < len; i++)
		put_symbol(saved, &symbols[i]);
}

void saved_file_init(struct saved_file *saved, struct notes *notes, struct code_file *file,
		     const char *name, bool whole)
{
	AUTO(image_free) struct image *debug = NULL;
	struct image_section symbols;
	const char *debug_path = !whole || image_section(file->image, ".symtab", &symbols) ?
					 NULL :
					 image_debug_path(file->image);

	*saved = (struct saved_file){ notes, file, save_image(notes, file->image, name, 0, whole),
				      whole };
	if (debug_path && !image_open(debug_path, NULL, &debug))
		save_image(notes, debug, debug_path, saved->id, true);
	if (!whole)
		return;
	put_go_symbols(saved);
	saved_file_add_probes(saved);
}

void saved_file_fini(struct saved_file *saved)
{
	table_fini(&saved->names);
}

/* A piece such as NAME.cold is shown as part of NAME, which a reader finds by that name. */
static int add_wholes(struct saved_file *saved, struct symbol *piece)
{
	size_t name_len = symbol_whole_name_len(piece), len;
	const struct symbol *symbols = image_symbols(saved->file->image, &len);

	for (size_t i = 0; name_len && i < len; i++) {
		if (strncmp(symbols[i].name, piece->name, name_len) != 0 ||
		    symbols[i].name[name_len])
			continue;
		if (image_calls_piece(saved->file->image, &symbols[i], piece))
			piece->flags |= SYMBOL_CALLED_PIECE;
		put_symbol(saved, &symbols[i]);
		if (saved_file_add_name(saved, symbols[i].vaddr))
			return -ENOMEM;
	}
	return 0;
}

int saved_file_add_name(struct saved_file *saved, u64 vaddr)
{
	struct symbol symbol;

	if (saved->whole || !image_find_symbol(saved->file->image, vaddr, &symbol) ||
	    table_get(&saved->names, symbol.vaddr))
		return 0;
	if (table_put(&saved->names, symbol.vaddr, saved) || add_wholes(saved, &symbol))
		return -ENOMEM;
	put_symbol(saved, &symbol);
	return 0;
}

void saved_file_add_probes(struct saved_file *saved)
{
	for (; saved->probes_len < saved->file->probe_offsets.len; saved->probes_len++)
		notes_probe(saved->notes, saved->id,
			    saved->file->probe_offsets.at[saved->probes_len]);
}
