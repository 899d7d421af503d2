// SPDX-License-Identifier: GPL-2.0-only
/* The headers of an ELF file: segments, sections and the build id. */
#include <stdio.h>

#include "symbols/elf.h"

#define NOTES_MAX 32
#define SECTIONS_MAX (1 << 17)

/* An address or offset, whose size depends on the file's class. */
static u64 read_word(const struct image *image, struct reader *reader)
{
	return reader_uint(reader, image->wide ? 8 : 4);
}

static struct reader read_from(const struct image *image, u64 file_off)
{
	struct reader reader = reader_of(image->bytes, image->size);

	reader_take(&reader, file_off);
	return reader;
}

static void find_build_id(struct image *image, struct reader notes)
{
	for (int i = 0; i < NOTES_MAX && reader_left(&notes) && !image->build_id.size; i++) {
		u64 name_size = reader_u32(&notes), size = reader_u32(&notes);
		u32 type = reader_u32(&notes);
		const u8 *name = reader_take(&notes, roundup(name_size, 4));
		const u8 *id = reader_take(&notes, roundup(size, 4));

		if (name && id && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4)) {
			image->build_id.size = MIN(size, BUILD_ID_MAX);
			memcpy(image->build_id.bytes, id, image->build_id.size);
		}
	}
}

static int read_segment(struct image *image, struct reader *reader)
{
	u32 type = reader_u32(reader), flags = image->wide ? reader_u32(reader) : 0;
	struct image_segment segment = { 0 };

	segment.file_off = read_word(image, reader);
	segment.vaddr = read_word(image, reader);
	read_word(image, reader); /* p_paddr */
	segment.file_size = read_word(image, reader);
	read_word(image, reader); /* p_memsz */
	if (!image->wide)
		flags = reader_u32(reader);
	read_word(image, reader); /* p_align */
	if (reader->failed || segment.file_off > image->size)
		return 0;

	segment.file_size = MIN(segment.file_size, image->size - segment.file_off);
	segment.executable = flags & PF_X;
	if (type == PT_NOTE)
		find_build_id(image, reader_of(image->bytes + segment.file_off, segment.file_size));
	if (type == PT_GNU_EH_FRAME)
		image->eh_frame_hdr_vaddr = segment.vaddr;
	return type == PT_LOAD ? vec_push(&image->segments, segment) : 0;
}

/* Returns the offset of the section's name. */
static u32 read_section(const struct image *image, struct reader *reader, struct elf_section *out)
{
	u32 name = reader_u32(reader);

	*out = (struct elf_section){ .type = reader_u32(reader) };
	out->flags = read_word(image, reader);
	out->vaddr = read_word(image, reader);
	u64 file_off = read_word(image, reader);
	out->size = read_word(image, reader);
	out->link = reader_u32(reader);
	reader_u32(reader); /* sh_info */
	read_word(image, reader); /* sh_addralign */
	out->entry_size = read_word(image, reader);
	if (out->type != SHT_NOBITS && out->type != SHT_NULL &&
	    range_fits(file_off, out->size, image->size))
		out->bytes = image->bytes + file_off;
	return name;
}

static const char *string_at(const struct elf_section *table, u64 offset)
{
	struct reader reader = reader_of(table->bytes, table->bytes ? table->size : 0);

	reader_take(&reader, offset);
	return reader_string(&reader);
}

static int read_sections(struct image *image, u64 file_off, u64 count, u64 names_index)
{
	const u64 entry_size = image->wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	struct reader reader = read_from(image, file_off);
	struct elf_section section, names;

	/* The first section holds the numbers that are too large for the file's header. */
	read_section(image, &reader, &section);
	count = MIN(count ?: section.size, SECTIONS_MAX);
	if (names_index == SHN_XINDEX)
		names_index = section.link;
	if (!range_fits(file_off, count * entry_size, image->size))
		return 0;

	reader = read_from(image, file_off + names_index * entry_size);
	read_section(image, &reader, &names);
	reader = read_from(image, file_off);
	for (u64 i = 0; i < count; i++) {
		u32 name = read_section(image, &reader, &section);

		section.name = string_at(&names, name);
		if (section.type == SHT_NOTE && section.bytes)
			find_build_id(image, reader_of(section.bytes, section.size));
		if (vec_push(&image->sections, section))
			return -ENOMEM;
	}
	return 0;
}

static int read_headers(struct image *image)
{
	struct reader reader = read_from(image, 0);
	const u8 *ident = reader_take(&reader, EI_NIDENT);

	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0 || ident[EI_DATA] != ELFDATA2LSB)
		return -ENOEXEC;
	image->wide = ident[EI_CLASS] == ELFCLASS64;
	reader_u16(&reader); /* e_type */
	image->machine = reader_u16(&reader);
	reader_u32(&reader); /* e_version */
	read_word(image, &reader); /* e_entry */
	u64 segments_off = read_word(image, &reader), sections_off = read_word(image, &reader);
	reader_take(&reader, 8); /* e_flags, e_ehsize, e_phentsize */
	u16 segments = reader_u16(&reader);
	reader_u16(&reader); /* e_shentsize */
	u16 sections = reader_u16(&reader), names_index = reader_u16(&reader);
	if (reader.failed)
		return -ENOEXEC;

	reader = read_from(image, segments_off);
	for (u16 i = 0; i < segments && !reader.failed; i++)
		if (read_segment(image, &reader))
			return -ENOMEM;
	return sections_off ? read_sections(image, sections_off, sections, names_index) : 0;
}

int image_from_memory(const char *name, void *bytes, size_t size, struct image **out)
{
	AUTO(image_free) struct image *image = calloc(1, sizeof(*image));
	if (!image)
		return -ENOMEM;

	image->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	image->bytes = bytes;
	image->size = size;
	image->path = strdup(name);
	int err = image->path ? read_headers(image) : -ENOMEM;
	if (err)
		return err;

	*out = TAKE(image);
	return 0;
}

int image_open(const char *path, const char *root, struct image **out)
{
	SCOPED(mapped_fini) struct mapped file = { 0 };
	AUTO(image_free) struct image *image = NULL;

	int err = mapped_open(path, &file);
	if (!err)
		err = image_from_memory(path, file.bytes, file.size, &image);
	if (err)
		return err;
	image->root = strdup(root ?: "");
	if (!image->root)
		return -ENOMEM;

	image->file = file;
	file = (struct mapped){ 0 };
	*out = TAKE(image);
	return 0;
}

void image_limit_sections(struct image *image, u64 stored)
{
	vec_for_each(section, &image->sections)
		if (section->size > stored)
			section->bytes = NULL;
}

void image_set_origin(struct image *image, const char *root)
{
	image->origin_root = root;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	debug_info_free(image->debug_info);
	frame_rules_free(image->rules);
	image_free(image->debug);
	image_free(image->mini_debug);
	vec_for_each(name, &image->made_names)
		free(*name);
	vec_fini(&image->made_names);
	vec_fini(&image->frames);
	vec_fini(&image->symbols);
	vec_fini(&image->sections);
	vec_fini(&image->segments);
	mapped_fini(&image->file);
	pthread_mutex_destroy(&image->lock);
	free(image->root);
	free(image->path);
	free(image);
}

const char *image_path(const struct image *image)
{
	return image->path;
}

const u8 *image_bytes(const struct image *image, size_t *size)
{
	*size = image->size;
	return image->bytes;
}

u16 image_machine(const struct image *image)
{
	return image->machine;
}

const struct build_id *image_build_id(const struct image *image)
{
	return &image->build_id;
}

const struct image_segment *image_segments(const struct image *image, size_t *len)
{
	*len = image->segments.len;
	return image->segments.at;
}

bool image_offset_to_vaddr(const struct image *image, u64 file_off, u64 *vaddr)
{
	vec_for_each(segment, &image->segments) {
		if (file_off - segment->file_off < segment->file_size) {
			*vaddr = file_off - segment->file_off + segment->vaddr;
			return true;
		}
	}
	return false;
}

const u8 *image_at(const struct image *image, u64 vaddr, size_t *size)
{
	vec_for_each(segment, &image->segments) {
		u64 into = vaddr - segment->vaddr;

		if (into < segment->file_size) {
			*size = segment->file_size - into;
			return image->bytes + segment->file_off + into;
		}
	}
	return NULL;
}

bool image_vaddr_to_offset(const struct image *image, u64 vaddr, u64 *file_off)
{
	size_t size;
	const u8 *bytes = image_at(image, vaddr, &size);

	if (bytes)
		*file_off = bytes - image->bytes;
	return bytes;
}

const struct elf_section *elf_section_named(const struct image *image, const char *name)
{
	vec_for_each(section, &image->sections)
		if (section->bytes && !strcmp(section->name, name))
			return section;
	return NULL;
}

bool image_section(const struct image *image, const char *name, struct image_section *out)
{
	const struct elf_section *section = elf_section_named(image, name);

	if (section)
		*out = (struct image_section){ section->bytes, section->size, section->vaddr,
					       section->bytes - image->bytes };
	return section;
}

bool elf_symbol_at(const struct image *image, const struct elf_section *table, u64 index,
		   Elf64_Sym *symbol, const char **name)
{
	size_t size = image->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);

	if (!table->bytes || index >= table->size / size || table->link >= image->sections.len)
		return false;
	if (image->wide) {
		memcpy(symbol, table->bytes + index * size, size);
	} else {
		Elf32_Sym narrow;

		memcpy(&narrow, table->bytes + index * size, size);
		*symbol = (Elf64_Sym){ narrow.st_name,	narrow.st_info,	 narrow.st_other,
				       narrow.st_shndx, narrow.st_value, narrow.st_size };
	}

	/* A table that ends with a NUL ends all its strings, which then need not be read. */
	const struct elf_section *names = &image->sections.at[table->link];
	bool valid =
		names->bytes && symbol->st_name < names->size && !names->bytes[names->size - 1];
	*name = valid ? (const char *)names->bytes + symbol->st_name : "";
	return true;
}

void build_id_format(const struct build_id *id, char text[2 * BUILD_ID_MAX + 1])
{
	*text = '\0';
	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
}

bool build_id_differs(const struct build_id *a, const struct build_id *b)
{
	for (size_t i = 0; a->size && b->size && i < BUILD_ID_MAX; i++)
		if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
			return true;
	return false;
}
