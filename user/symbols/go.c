// SPDX-License-Identifier: GPL-2.0-only
/* The functions of a stripped Go program, from the table that its runtime needs (Go 1.18 on). */
#include "symbols/elf.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

enum header_word {
	FUNCTION_COUNT,
	FILE_COUNT,
	TEXT_START,
	NAMES_OFFSET,
	UNITS_OFFSET,
	FILES_OFFSET,
	LINES_OFFSET,
	FUNCTIONS_OFFSET,
	HEADER_WORDS,
};

bool elf_go_table(const struct image *image, struct go_table *out)
{
	const struct elf_section *text = elf_section_named(image, ".text");
	const struct elf_section *section =
		elf_section_named(image, ".gopclntab") ?:
			elf_section_named(image, ".data.rel.ro.gopclntab");
	if (!section)
		return false;

	struct reader table = reader_of(section->bytes, section->size), header = table;
	u32 magic = reader_u64(&header);
	u64 words[HEADER_WORDS];

	for (size_t i = 0; i < HEADER_WORDS; i++)
		words[i] = reader_uint(&header, image->wide ? 8 : 4);
	if (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20)
		return false;
	*out = (struct go_table){ .bytes = table,
				  .version = magic == MAGIC_GO_1_18 ? GO_1_18 : GO_1_20,
				  .text_vaddr = words[TEXT_START] ?:
							text	  ? text->vaddr :
								    0,
				  .functions_len = words[FUNCTION_COUNT],
				  .names_off = words[NAMES_OFFSET],
				  .pc_tables_off = words[LINES_OFFSET],
				  .functions_off = words[FUNCTIONS_OFFSET] };
	return true;
}

/* The index has pairs of a start and the place of a record; then the last end. */
bool go_function_at(const struct go_table *table, u64 index, struct go_function *out)
{
	struct reader functions = reader_from(table->bytes, table->functions_off);
	struct reader entry = reader_from(functions, index * 2 * sizeof(u32));
	u32 start = reader_u32(&entry);
	struct reader record = reader_from(functions, reader_u32(&entry) + sizeof(start));
	struct reader fields = record;
	struct reader name = reader_from(table->bytes, table->names_off + reader_u32(&fields));
	u32 end = reader_u32(&entry);

	*out = (struct go_function){ table->text_vaddr + start, end - start, reader_string(&name),
				     record };
	return index < table->functions_len && !entry.failed && !fields.failed && end >= start;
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
