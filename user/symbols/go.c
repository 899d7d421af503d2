// SPDX-License-Identifier: GPL-2.0-only
/* The table of functions that Go's runtime needs, which survives strip (Go's runtime/symtab.go). */
#include "symbols/elf.h"

/* In the runtime's moduledata, `text` follows the table's address, six slices and three words. */
#define MODULE_NAMES_WORD 1
#define MODULE_TEXT_WORD 22
#define HEADER_TEXT_WORD 2

static size_t word_size(const struct image *image)
{
	return image->wide ? 8 : 4;
}

static struct reader read_at(const struct image *image, u64 vaddr)
{
	size_t size = 0;
	const u8 *bytes = image_at(image, vaddr, &size);

	return reader_of(bytes, size);
}

/* lld leaves the pointers of a PIE zero, with their values only in relocations. */
static u64 pointer_at(const struct image *image, u64 vaddr)
{
	struct reader word = read_at(image, vaddr);
	u64 value = reader_uint(&word, word_size(image));

	for (struct relocation entry = { 0 }; !value && image_next_relocation(image, &entry);)
		if (entry.vaddr == vaddr)
			value = entry.addend;
	return value;
}

/* The start of Go's text, if @vaddr, which points to @table, is that of its moduledata; or 0. */
static u64 text_in_module(const struct image *image, const struct go_table *table, u64 vaddr)
{
	if (pointer_at(image, vaddr + MODULE_NAMES_WORD * word_size(image)) !=
	    table->vaddr + table->names_off)
		return 0;
	return pointer_at(image, vaddr + MODULE_TEXT_WORD * word_size(image));
}

/* With cgo, C code comes first in .text. From Go 1.26, only moduledata says where that ends. */
static u64 find_text(const struct image *image, const struct go_table *table)
{
	const struct elf_section *data =
		elf_section_named(image, ".go.module") ?: elf_section_named(image, ".noptrdata");
	size_t word = word_size(image);
	u64 text = pointer_at(image, table->vaddr + 8 + HEADER_TEXT_WORD * word);

	for (u64 at = 0; !text && data && at + word <= data->size; at += word)
		if (!memcmp(data->bytes + at, &table->vaddr, word))
			text = text_in_module(image, table, data->vaddr + at);
	for (struct relocation entry = { 0 }; !text && image_next_relocation(image, &entry);)
		if (entry.addend == table->vaddr)
			return text_in_module(image, table, entry.vaddr);
	return text;
}

static size_t index_field_size(const struct go_table *table)
{
	return table->version >= GO_1_18 ? 4 : table->word_size;
}

bool go_function_at(const struct go_table *table, u64 index, struct go_function *out)
{
	size_t field = index_field_size(table);
	struct reader entry = reader_from(table->bytes, table->functions_off + index * 2 * field);
	u64 start = reader_uint(&entry, field), record_off = reader_uint(&entry, field);
	u64 end = reader_uint(&entry, field);
	struct reader record =
		reader_from(table->bytes, table->version > GO_1_2 ? table->functions_off : 0);

	record = reader_from(record, record_off);
	if (index >= table->functions_len || entry.failed || end < start ||
	    reader_uint(&record, field) != start)
		return false;

	struct reader fields = record;
	struct reader name =
		reader_from(reader_from(table->bytes, table->names_off), reader_u32(&fields));
	*out = (struct go_function){ table->text_vaddr + start, end - start, reader_string(&name),
				     record };
	return !fields.failed && !name.failed;
}

static enum go_version version_of(u32 magic)
{
	switch (magic) {
	case 0xfffffffb:
		return GO_1_2;
	case 0xfffffffa:
		return GO_1_16;
	case 0xfffffff0:
		return GO_1_18;
	case 0xfffffff1:
		return GO_1_20;
	default:
		return GO_NONE;
	}
}

static bool read_header(const struct image *image, struct reader bytes, u64 vaddr,
			struct go_table *out)
{
	struct go_table table = { .bytes = bytes, .vaddr = vaddr };
	size_t word = word_size(image);
	struct go_function first;

	table.version = version_of(reader_u32(&bytes));
	if (!table.version || reader_u16(&bytes))
		return false;
	reader_u8(&bytes); /* the smallest size of an instruction */
	table.word_size = reader_u8(&bytes);
	table.functions_len = reader_uint(&bytes, word);
	table.functions_off = 8 + word;
	if (table.version > GO_1_2) {
		/* The number of files, then in some versions the start of the text. */
		reader_take(&bytes, table.version >= GO_1_18 ? 2 * word : word);
		table.names_off = reader_uint(&bytes, word);
		reader_take(&bytes, 2 * word); /* two tables of source files */
		table.pc_tables_off = reader_uint(&bytes, word);
		table.functions_off = reader_uint(&bytes, word);
	}
	if (bytes.failed || table.word_size != word || !go_function_at(&table, 0, &first))
		return false;
	*out = table;
	return true;
}

/* In a PIE, an external linker merges the table into this section. */
static bool search_header(const struct image *image, struct go_table *out)
{
	const struct elf_section *section = elf_section_named(image, ".data.rel.ro");

	if (!section || !image_has_go(image))
		return false;
	for (u64 at = 0; at < section->size; at += word_size(image))
		if (read_header(image, reader_of(section->bytes + at, section->size - at),
				section->vaddr + at, out))
			return true;
	return false;
}

bool elf_go_table(const struct image *image, struct go_table *out)
{
	const struct elf_section *section =
		elf_section_named(image, ".gopclntab") ?:
			elf_section_named(image, ".data.rel.ro.gopclntab");
	struct go_table table;

	if (section ? !read_header(image, reader_of(section->bytes, section->size), section->vaddr,
				   &table) :
		      !search_header(image, &table))
		return false;
	if (table.version >= GO_1_18 && !(table.text_vaddr = find_text(image, &table)))
		return false;
	*out = table;
	return true;
}

bool image_has_go(const struct image *image)
{
	return elf_section_named(image, ".noptrdata");
}

int elf_add_go_symbols(struct image *image, const struct go_table *table)
{
	struct go_function function;

	for (u64 i = 0; go_function_at(table, i, &function); i++)
		if (*function.name && function.size &&
		    vec_push(&image->symbols,
			     (struct symbol){ function.vaddr, function.size, function.name }))
			return -ENOMEM;
	return 0;
}

void elf_mark_go_symbols(struct image *image, const struct go_table *table)
{
	struct go_function first, last;

	if (!go_function_at(table, 0, &first) ||
	    !go_function_at(table, table->functions_len - 1, &last))
		return;
	vec_for_each(symbol, &image->symbols)
		if (symbol->vaddr >= first.vaddr && symbol->vaddr <= last.vaddr)
			symbol->flags |= SYMBOL_GO;
}
