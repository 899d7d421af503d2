// SPDX-License-Identifier: GPL-2.0-only
/* Picks the parts of an ELF file to save. */
#include "save/elf_parts.h"

#include <gelf.h>

#include "base/reader.h"
#include "symbols/unwind.h"

static void save(const struct saved_file *saved, u64 offset, u64 size)
{
	size_t file_size;
	const u8 *bytes = image_bytes(saved->file->image, &file_size);

	if (range_fits(offset, size, file_size))
		notes_image_bytes(saved->notes, saved->id, offset, bytes + offset, size);
}

/* The ELF notes hold the build id, by which `--source` knows the file again. */
static bool section_is_needed(const GElf_Shdr *section, const char *name)
{
	return section->sh_type == SHT_NOTE || (name && !strcmp(name, ".shstrtab"));
}

static void save_headers(const struct saved_file *saved)
{
	Elf *elf = image_elf(saved->file->image);
	size_t names, sections_len;
	GElf_Ehdr header;
	GElf_Shdr section;

	if (!gelf_getehdr(elf, &header))
		return;
	save(saved, 0, header.e_ehsize);
	save(saved, header.e_phoff, (u64)header.e_phnum * header.e_phentsize);
	if (elf_getshdrstrndx(elf, &names) || elf_getshdrnum(elf, &sections_len))
		return;
	save(saved, header.e_shoff, sections_len * header.e_shentsize);
	for (Elf_Scn *next = NULL; (next = elf_nextscn(elf, next));)
		if (gelf_getshdr(next, &section) &&
		    section_is_needed(&section, elf_strptr(elf, names, section.sh_name)))
			save(saved, section.sh_offset, section.sh_size);
}

static void put_symbol(const struct saved_file *saved, const struct symbol *symbol)
{
	notes_symbol(saved->notes,
		     (struct note_symbol){ saved->id, symbol->flags, symbol->vaddr, symbol->size,
					   symbol->unit },
		     symbol->name);
}

/*
 * Tells readers that images are of one file, which each new plan saves again. The vDSO has only its
 * size.
 */
static u64 identity_of(const struct stat *status, u64 size)
{
	u64 hash = hash_bytes(HASH_START, &size, sizeof(size));

	hash = hash_bytes(hash, &status->st_dev, sizeof(status->st_dev));
	hash = hash_bytes(hash, &status->st_ino, sizeof(status->st_ino));
	return hash_bytes(hash, &status->st_mtim, sizeof(status->st_mtim));
}

void saved_file_init(struct saved_file *saved, struct notes *notes, struct code_file *file,
		     const char *name)
{
	size_t size;

	image_bytes(file->image, &size);
	*saved = (struct saved_file){
		notes, file,
		notes_image(notes, 0,
			    (struct note_image){ 0, SAVED_FUNCTIONS, size,
						 .identity = identity_of(&file->status, size) },
			    name)
	};
	save_headers(saved);
}

void saved_file_fini(struct saved_file *saved)
{
	table_fini(&saved->names);
	table_fini(&saved->code);
	table_fini(&saved->calls);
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

	if (!image_find_symbol(saved->file->image, vaddr, &symbol) ||
	    table_get(&saved->names, symbol.vaddr))
		return 0;
	if (table_put(&saved->names, symbol.vaddr, saved) || add_wholes(saved, &symbol))
		return -ENOMEM;
	put_symbol(saved, &symbol);
	return 0;
}

int saved_file_add_code(struct saved_file *saved, u64 vaddr, u64 size)
{
	struct image *image = saved->file->image;

	for (u64 end = vaddr + size, offset; vaddr < end;) {
		struct symbol range;

		if (!image_find_symbol(image, vaddr, &range) || range.vaddr + range.size <= vaddr)
			range = (struct symbol){ vaddr, end - vaddr };

		/* Two runs of instructions outside any function may start at one address. */
		u64 key = range.vaddr ^ range.size << 44;

		if (!table_get(&saved->code, key) &&
		    image_vaddr_to_offset(image, range.vaddr, &offset)) {
			if (table_put(&saved->code, key, saved) ||
			    saved_file_add_name(saved, vaddr))
				return -ENOMEM;
			save(saved, offset, range.size);
		}
		vaddr = range.vaddr + range.size;
	}
	return 0;
}

int saved_file_add_call(struct saved_file *saved, u64 vaddr)
{
	if (table_get(&saved->calls, vaddr))
		return 0;

	u64 pad_vaddr = image_landing_pad(saved->file->image, vaddr);

	if (pad_vaddr)
		notes_landing(saved->notes,
			      (struct note_landing){ saved->id, 0, vaddr, pad_vaddr });
	return table_put(&saved->calls, vaddr, saved);
}

void saved_file_add_probes(struct saved_file *saved)
{
	for (; saved->probes_len < saved->file->probe_offsets.len; saved->probes_len++)
		notes_probe(saved->notes, saved->id,
			    saved->file->probe_offsets.at[saved->probes_len]);
}
