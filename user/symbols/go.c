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

static struct reader from(struct reader reader, u64 offset)
{
	reader_take(&reader, offset);
	return reader;
}

int elf_add_go_symbols(struct image *image)
{
	const struct elf_section *text = elf_section_named(image, ".text");
	const struct elf_section *section =
		elf_section_named(image, ".gopclntab") ?:
			elf_section_named(image, ".data.rel.ro.gopclntab");
	if (!section)
		return 0;

	struct reader table = reader_of(section->bytes, section->size), header = table;
	u32 magic = reader_u64(&header);
	u64 words[HEADER_WORDS];

	for (size_t i = 0; i < HEADER_WORDS; i++)
		words[i] = reader_uint(&header, image->wide ? 8 : 4);
	if (magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20)
		return 0;

	/* Pairs of a start and the place of a record, which holds the name's; then the last end. */
	struct reader functions = from(table, words[FUNCTIONS_OFFSET]), index = functions;
	u64 base = words[TEXT_START] ?: text ? text->vaddr : 0;
	u32 start = reader_u32(&index);

	for (u64 i = 0; i < words[FUNCTION_COUNT]; i++) {
		struct reader record = from(functions, reader_u32(&index) + sizeof(start));
		struct reader name = from(from(table, words[NAMES_OFFSET]), reader_u32(&record));
		u32 end = reader_u32(&index);

		if (index.failed || record.failed || end < start)
			break;

		struct symbol symbol = { base + start, end - start, reader_string(&name) };
		if (*symbol.name && symbol.size && vec_push(&image->symbols, symbol))
			return -ENOMEM;
		start = end;
	}
	return 0;
}
