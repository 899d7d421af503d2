// SPDX-License-Identifier: GPL-2.0-only
/* Reads the entries of an ELF file's tables, in either class. */
#include "symbols/elf.h"

const char *elf_string(const struct image *image, size_t section, u64 offset)
{
	const struct elf_section *table =
		section < image->sections.len ? &image->sections.at[section] : NULL;

	/* A table that ends with a NUL ends all its strings, which then need not be read. */
	if (!table || !table->bytes || offset >= table->size || table->bytes[table->size - 1])
		return "";
	return (const char *)table->bytes + offset;
}

static Elf_Data *data_of(const struct elf_section *section)
{
	return section && section->bytes ? elf_getdata(section->handle, NULL) : NULL;
}

bool elf_symbol_at(const struct image *image, const struct elf_section *table, u64 index,
		   GElf_Sym *symbol, const char **name)
{
	if (index > INT_MAX || !gelf_getsym(data_of(table), index, symbol))
		return false;
	*name = elf_string(image, table->link, symbol->st_name);
	return true;
}

static bool relocation_at(const struct elf_section *table, int index, GElf_Rela *out)
{
	GElf_Rel plain;

	if (!(table->flags & SHF_ALLOC))
		return false;
	if (table->type == SHT_RELA)
		return gelf_getrela(data_of(table), index, out);
	if (table->type != SHT_REL || !gelf_getrel(data_of(table), index, &plain))
		return false;
	*out = (GElf_Rela){ plain.r_offset, plain.r_info };
	return true;
}

bool image_next_relocation(const struct image *image, struct relocation *out)
{
	for (; out->section < image->sections.len; out->section++, out->index = 0) {
		const struct elf_section *table = &image->sections.at[out->section];
		GElf_Rela entry;

		if (!relocation_at(table, out->index++, &entry))
			continue;
		*out = (struct relocation){
			entry.r_offset, entry.r_addend, GELF_R_TYPE(entry.r_info),
			NULL,		out->section,	out->index
		};
		if (GELF_R_SYM(entry.r_info) && table->link < image->sections.len)
			elf_symbol_at(image, &image->sections.at[table->link],
				      GELF_R_SYM(entry.r_info), &(GElf_Sym){ 0 }, &out->name);
		return true;
	}
	return false;
}

const char *image_next_dynamic_string(const struct image *image, s64 tag, int *index)
{
	const struct elf_section *table = elf_section_named(image, ".dynamic");

	for (GElf_Dyn entry;
	     gelf_getdyn(data_of(table), (*index)++, &entry) && entry.d_tag != DT_NULL;)
		if (entry.d_tag == tag)
			return elf_string(image, table->link, entry.d_un.d_val);
	return NULL;
}

const u8 *image_next_note(const struct image *image, const char *section, u32 type, size_t *cursor,
			  size_t *size)
{
	Elf_Data *notes = data_of(elf_section_named(image, section));
	size_t name, body;

	for (GElf_Nhdr note;
	     notes && (*cursor = gelf_getnote(notes, *cursor, &note, &name, &body));) {
		*size = note.n_descsz;
		if (note.n_type == type)
			return (u8 *)notes->d_buf + body;
	}
	return NULL;
}
