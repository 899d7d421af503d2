// SPDX-License-Identifier: GPL-2.0-only
/* The headers of an ELF file: segments, sections and the build id. */
#include <stdio.h>

#include "symbols/elf.h"

#define NOTES_SIZE_MAX 4096

DEFINE_AUTO(elf_end)

static void find_build_id(struct image *image, u64 file_off, u64 size)
{
	Elf_Data *notes =
		elf_getdata_rawchunk(image->elf, file_off, MIN(size, NOTES_SIZE_MAX), ELF_T_NHDR);
	size_t name, id;
	GElf_Nhdr note;

	for (size_t at = 0;
	     notes && !image->build_id.size && (at = gelf_getnote(notes, at, &note, &name, &id));) {
		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
		    memcmp((u8 *)notes->d_buf + name, "GNU", 4) != 0)
			continue;
		image->build_id.size = MIN(note.n_descsz, BUILD_ID_MAX);
		memcpy(image->build_id.bytes, (u8 *)notes->d_buf + id, image->build_id.size);
	}
}

static int read_segments(struct image *image)
{
	GElf_Phdr header;

	for (int i = 0; i < PN_XNUM && gelf_getphdr(image->elf, i, &header); i++) {
		if (header.p_offset > image->size)
			continue;

		struct image_segment segment = {
			header.p_vaddr, header.p_offset,
			MIN(header.p_filesz, image->size - header.p_offset), header.p_flags & PF_X
		};

		if (header.p_type == PT_NOTE)
			find_build_id(image, segment.file_off, segment.file_size);
		if (header.p_type == PT_GNU_EH_FRAME)
			image->eh_frame_hdr_vaddr = segment.vaddr;
		if (header.p_type == PT_LOAD && vec_push(&image->segments, segment))
			return -ENOMEM;
	}
	return 0;
}

static int read_sections(struct image *image, u64 stored)
{
	GElf_Shdr header;
	size_t names = 0;

	for (size_t i = 0; gelf_getshdr(elf_getscn(image->elf, i), &header); i++) {
		struct elf_section section = { elf_getscn(image->elf, i),
					       "",
					       NULL,
					       header.sh_size,
					       header.sh_addr,
					       header.sh_flags,
					       header.sh_entsize,
					       header.sh_type,
					       header.sh_link,
					       header.sh_name };

		if (section.type != SHT_NOBITS && section.type != SHT_NULL &&
		    section.size <= stored &&
		    range_fits(header.sh_offset, section.size, image->size))
			section.bytes = image->bytes + header.sh_offset;
		if (section.type == SHT_NOTE && section.bytes)
			find_build_id(image, header.sh_offset, section.size);
		if (vec_push(&image->sections, section))
			return -ENOMEM;
	}
	elf_getshdrstrndx(image->elf, &names);
	vec_for_each(section, &image->sections)
		section->name = elf_string(image, names, section->name_off);
	return 0;
}

/* With e_shnum 0 the count is in section 0, and libelf would allocate for up to 2^32 sections. */
static bool has_too_many_sections(const u8 *bytes, size_t size)
{
	const Elf32_Ehdr *narrow = (const void *)bytes;
	const Elf64_Ehdr *wide = (const void *)bytes;

	return size < sizeof(*wide) ||
	       (bytes[EI_CLASS] == ELFCLASS64 ? wide->e_shoff && !wide->e_shnum :
						narrow->e_shoff && !narrow->e_shnum);
}

int image_from_sparse(const char *name, void *bytes, size_t size, u64 stored, struct image **out)
{
	if (stored < size && has_too_many_sections(bytes, size))
		return -ENOEXEC;
	elf_version(EV_CURRENT);

	AUTO(elf_end) Elf *elf = elf_memory(bytes, size);
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return -ENOEXEC;

	AUTO(image_free) struct image *image = malloc(sizeof(*image));
	if (!image)
		return -ENOMEM;

	*image = (struct image){ strdup(name),
				 .elf = TAKE(elf),
				 .bytes = bytes,
				 .size = size,
				 .wide = header.e_ident[EI_CLASS] == ELFCLASS64,
				 .machine = header.e_machine,
				 .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };
	if (!image->path || read_segments(image) || read_sections(image, stored))
		return -ENOMEM;
	*out = TAKE(image);
	return 0;
}

int image_from_memory(const char *name, void *bytes, size_t size, struct image **out)
{
	return image_from_sparse(name, bytes, size, size, out);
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

void image_set_origin(struct image *image, const char *root)
{
	image->origin_root = root;
}

void image_free(struct image *image)
{
	if (!image)
		return;
	scope_units_fini(&image->units);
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
	elf_end(image->elf);
	mapped_fini(&image->file);
	pthread_mutex_destroy(&image->lock);
	free(image->root);
	free(image->path);
	free(image);
}

Elf *image_elf(const struct image *image)
{
	return image->elf;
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
