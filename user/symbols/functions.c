// SPDX-License-Identifier: GPL-2.0-only
/* An image's functions, from its symbol tables. */
#include "symbols/elf.h"

#define VERSION_HIDDEN 0x8000

static bool is_function(const struct image *image, const GElf_Sym *symbol, const char *name)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || !*name)
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	/* Assembly often leaves out the type. `$` starts Arm's mapping symbols. */
	if (type != STT_NOTYPE || *name == '$' || *name == '.' ||
	    symbol->st_shndx >= image->sections.len)
		return false;

	const struct elf_section *section = &image->sections.at[symbol->st_shndx];
	return section->flags & SHF_EXECINSTR && symbol->st_value - section->vaddr < section->size;
}

static bool is_old_version(const struct elf_section *versions, u64 index, const char *name)
{
	if (!versions) {
		const char *at = strchr(name, '@');

		return at && at[1] != '@';
	}

	struct reader reader = reader_of(versions->bytes, versions->size);
	reader_take(&reader, index * sizeof(u16));
	return reader_u16(&reader) & VERSION_HIDDEN;
}

static int add_table(symbol_vec *symbols, const struct image *image, const char *table_name,
		     const struct elf_section *versions)
{
	const struct elf_section *table = elf_section_named(image, table_name);
	const char *name;
	GElf_Sym entry;
	u32 unit = 0;

	for (u64 i = 1; table && elf_symbol_at(image, table, i, &entry, &name); i++) {
		struct symbol symbol = { entry.st_value, entry.st_size, name };

		if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
			unit = i;
		if (!is_function(image, &entry, name))
			continue;
		if (GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC)
			symbol.flags |= SYMBOL_IFUNC;
		if (GELF_ST_BIND(entry.st_info) == STB_LOCAL) {
			symbol.flags |= SYMBOL_LOCAL;
			symbol.unit = unit;
		}
		if (GELF_ST_BIND(entry.st_info) == STB_WEAK)
			symbol.flags |= SYMBOL_WEAK;
		if (is_old_version(versions, i, name))
			symbol.flags |= SYMBOL_OLD_VERSION;
		if (vec_push(symbols, symbol))
			return -ENOMEM;
	}
	return 0;
}

static bool has_symtab(const struct image *image)
{
	return image && elf_section_named(image, ".symtab");
}

static int read_symbols(struct image *image)
{
	const struct image *full = has_symtab(image) ? image : elf_debug_image(image);
	struct go_table go;
	bool is_go = elf_go_table(image, &go);

	if (!has_symtab(full)) {
		full = elf_mini_debug_image(image) ?: image;
		if (is_go && elf_add_go_symbols(image, &go))
			return -ENOMEM;
	}
	if (add_table(&image->symbols, full, ".symtab", NULL) ||
	    add_table(&image->symbols, image, ".dynsym",
		      elf_section_named(image, ".gnu.version")) ||
	    elf_add_plt_symbols(image))
		return -ENOMEM;
	if (is_go)
		elf_mark_go_symbols(image, &go);
	symbols_sort(&image->symbols);
	return 0;
}

const struct symbol *image_symbols(struct image *image, size_t *len)
{
	pthread_mutex_lock(&image->lock);
	if (!image->symbols_read && read_symbols(image))
		vec_fini(&image->symbols);
	image->symbols_read = true;
	pthread_mutex_unlock(&image->lock);
	*len = image->symbols.len;
	return image->symbols.at;
}

void image_set_symbols(struct image *image, const struct symbol *symbols, size_t len)
{
	image->symbols.len = 0;
	if (!vec_append(&image->symbols, symbols, len))
		symbols_sort(&image->symbols);
	image->symbols_read = true;
}

/* Where a symbol without a size must end: at the next one, or with its section. */
static u64 unsized_end(const struct image *image, u64 vaddr)
{
	u64 end = symbols_next(&image->symbols, vaddr);

	vec_for_each(section, &image->sections)
		if (section->flags & SHF_EXECINSTR && vaddr - section->vaddr < section->size)
			return MIN(end, section->vaddr + section->size);
	return end;
}

bool image_find_symbol(struct image *image, u64 vaddr, struct symbol *out)
{
	size_t len;

	image_symbols(image, &len);
	const struct symbol *symbol = symbols_find(&image->symbols, vaddr);
	if (symbol && symbol->size) {
		*out = *symbol;
		return true;
	}

	const struct frame_range *frame = elf_frame_before(image, vaddr);
	if (symbol && (!frame || frame->vaddr <= symbol->vaddr)) {
		u64 end = unsized_end(image, symbol->vaddr);

		if (frame && frame->vaddr == symbol->vaddr)
			end = MIN(end, frame->vaddr + frame->size);
		if (vaddr < end) {
			*out = *symbol;
			out->size = end - symbol->vaddr;
			return true;
		}
	}
	if (!frame || vaddr - frame->vaddr >= frame->size)
		return false;
	*out = (struct symbol){ frame->vaddr, frame->size, "", SYMBOL_UNNAMED };
	return true;
}

u64 image_next_function(struct image *image, u64 vaddr, bool unnamed)
{
	size_t len;

	image_symbols(image, &len);
	u64 next = symbols_next(&image->symbols, vaddr);
	if (!unnamed)
		return next;

	const struct frame_range *before = elf_frame_before(image, vaddr);
	size_t index = before ? before - image->frames.at + 1 : 0;
	return index < image->frames.len ? MIN(next, image->frames.at[index].vaddr) : next;
}
