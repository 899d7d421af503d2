// SPDX-License-Identifier: GPL-2.0-only
/*
 * DWARF packages (DWARF 5, section 7.3.5, and GNU's version 2 for DWARF 4). libdw reads them only
 * from 0.191 on, and never for a file in memory. So it is shown one unit's share of each section,
 * as if that were a .dwo file. Addresses need the skeleton unit, and are worked out here.
 */
#include "symbols/package.h"

#include <dwarf.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>

#include "symbols/elf.h"

/* The columns of the index that are needed. In version 2, column 8 holds macros instead. */
enum { SECT_INFO = 1, SECT_ABBREV = 3, SECT_STR_OFFSETS = 6, SECT_RNGLISTS = 8, SECT_LIMIT };

#define RNGLISTS_HEADER_SIZE 12

static const char *const section_names[SECT_LIMIT] = {
	[SECT_INFO] = ".debug_info.dwo",
	[SECT_ABBREV] = ".debug_abbrev.dwo",
	[SECT_STR_OFFSETS] = ".debug_str_offsets.dwo",
	[SECT_RNGLISTS] = ".debug_rnglists.dwo",
};

struct package {
	struct image *image;
	struct reader index, sections[SECT_LIMIT];
	struct reader all_addresses, all_ranges; /* the program's .debug_addr and .debug_ranges */

	/* Of the unit that is open. */
	Dwarf *dwarf;
	struct reader shares[SECT_LIMIT];
	struct reader addresses, ranges;
	u64 base_vaddr;
	u16 version;
	u8 address_size;
};

static Elf_Scn *section_named(Elf *elf, const char *wanted)
{
	GElf_Shdr header;
	size_t names;

	if (!wanted || elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    !strcmp(elf_strptr(elf, names, header.sh_name) ?: "", wanted))
			return section;
	return NULL;
}

/* Unpacks the section, if it is compressed. */
static struct reader read_section(Elf *elf, const char *name)
{
	Elf_Scn *section = section_named(elf, name);
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header) ||
	    (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
		return (struct reader){ 0 };

	Elf_Data *data = elf_getdata(section, NULL);
	return data && data->d_buf ? reader_of(data->d_buf, data->d_size) : (struct reader){ 0 };
}

/* The mapping is private, so this changes no file. */
static void hide_section(Elf *elf, const char *name)
{
	Elf_Scn *section = section_named(elf, name);
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header))
		return;
	header.sh_name = 0;
	gelf_update_shdr(section, &header);
}

struct package *package_open(const char *path, Dwarf *main)
{
	AUTO(free) struct package *package = calloc(1, sizeof(*package));
	char name[PATH_MAX];

	if (!package || (size_t)snprintf(name, sizeof(name), "%s.dwp", path) >= sizeof(name) ||
	    image_open(name, NULL, &package->image))
		return NULL;
	package->all_addresses = read_section(dwarf_getelf(main), ".debug_addr");
	package->all_ranges = read_section(dwarf_getelf(main), ".debug_ranges");
	package->index = read_section(package->image->elf, ".debug_cu_index");
	for (size_t kind = 0; kind < SECT_LIMIT; kind++)
		package->sections[kind] = read_section(package->image->elf, section_names[kind]);
	hide_section(package->image->elf, ".debug_cu_index");
	hide_section(package->image->elf, ".debug_tu_index");
	hide_section(package->image->elf, ".debug_types.dwo");
	return TAKE(package);
}

void package_free(struct package *package)
{
	if (!package)
		return;
	dwarf_end(package->dwarf);
	image_free(package->image);
	free(package);
}

/* The row of @id, from 1, in the hash table of @slots entries at @index; or 0. */
static u32 find_row(struct reader index, u64 slots, u64 id)
{
	for (u64 tries = 0, slot = id; tries < slots; tries++, slot += id >> 32 | 1) {
		struct reader key = reader_from(index, (slot & (slots - 1)) * 8);
		struct reader value = reader_from(index, slots * 8 + (slot & (slots - 1)) * 4);
		u32 row = reader_u32(&value);

		if (!row || reader_u64(&key) == id)
			return row;
	}
	return 0;
}

static bool find_shares(struct package *package, u64 id)
{
	struct reader index = package->index;
	u32 version = reader_u32(&index);
	u64 columns = reader_u32(&index), units = reader_u32(&index), slots = reader_u32(&index);
	u64 row = find_row(index, slots, id);
	struct reader kinds = reader_from(index, slots * 12);
	struct reader offsets = reader_from(kinds, row * columns * 4);
	struct reader sizes = reader_from(offsets, units * columns * 4);

	if ((version != 2 && version != 5) || !row || row > units)
		return false;
	memset(package->shares, 0, sizeof(package->shares));
	for (u64 i = 0; i < columns && !sizes.failed; i++) {
		u32 kind = reader_u32(&kinds), offset = reader_u32(&offsets);
		u32 size = reader_u32(&sizes);

		if (kind < SECT_LIMIT) {
			struct reader rest = reader_from(package->sections[kind], offset);

			package->shares[kind] = reader_split(&rest, size);
		}
	}
	return !sizes.failed;
}

static void narrow_data(Elf_Data *data, struct reader share)
{
	if (!data)
		return;
	data->d_buf = (void *)share.at;
	data->d_size = reader_left(&share);
}

static bool open_shares(struct package *package)
{
	for (size_t kind = 0; kind < SECT_LIMIT; kind++) {
		Elf_Scn *section = section_named(package->image->elf, section_names[kind]);

		/* Which of the two libdw asks for depends on its version. */
		narrow_data(elf_getdata(section, NULL), package->shares[kind]);
		narrow_data(elf_rawdata(section, NULL), package->shares[kind]);
	}
	package->dwarf = dwarf_begin_elf(package->image->elf, DWARF_C_READ, NULL);
	return package->dwarf;
}

/* The offset or index in @attribute, which libdw would resolve against sections that it lacks. */
static u64 raw_value(const struct package *package, const Dwarf_Attribute *attribute)
{
	const u8 *end = package->shares[SECT_INFO].end;
	struct reader value = reader_of(attribute->valp, end - MIN(attribute->valp, end));

	switch (attribute->form) {
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
		return reader_uint(&value, attribute->form - DW_FORM_addrx1 + 1);
	case DW_FORM_sec_offset:
		return reader_u32(&value);
	default:
		return reader_leb(&value, false);
	}
}

static u64 base_offset(Dwarf_Die *skeleton, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(skeleton, name, &attribute), &value) ? 0 : value;
}

bool package_find_unit(struct package *package, Dwarf_Die *skeleton, Dwarf_Die *out)
{
	Dwarf_CU *unit;
	u8 type;
	u64 id;

	dwarf_end(TAKE(package->dwarf));
	if (dwarf_cu_info(skeleton->cu, &package->version, &type, NULL, NULL, &id,
			  &package->address_size, NULL) ||
	    type != DW_UT_skeleton || package->address_size > sizeof(u64) ||
	    !find_shares(package, id) || !open_shares(package))
		return false;
	package->addresses = reader_from(package->all_addresses,
					 base_offset(skeleton, DW_AT_addr_base) ?:
						 base_offset(skeleton, DW_AT_GNU_addr_base));
	package->ranges =
		reader_from(package->all_ranges, base_offset(skeleton, DW_AT_GNU_ranges_base));
	if (dwarf_lowpc(skeleton, &package->base_vaddr))
		package->base_vaddr = 0;
	return !dwarf_get_units(package->dwarf, NULL, &unit, NULL, NULL, out, NULL);
}

static u64 address_at(const struct package *package, u64 index)
{
	struct reader entry = reader_from(package->addresses, index * package->address_size);

	return reader_uint(&entry, package->address_size);
}

/* A list in .debug_ranges, of DWARF 4. */
static int read_pairs(const struct package *package, struct reader list, code_range_vec *ranges)
{
	u64 base = package->base_vaddr,
	    marker = package->address_size == 8 ? UINT64_MAX : UINT32_MAX;

	for (;;) {
		u64 start = reader_uint(&list, package->address_size);
		u64 end = reader_uint(&list, package->address_size);

		if (!start && !end)
			return 0;
		if (start == marker)
			base = end;
		else if (vec_push(ranges, (struct code_range){ base + start, base + end }))
			return -ENOMEM;
	}
}

/* A list in .debug_rnglists.dwo, whose entries hold no addresses of their own. */
static int read_entries(const struct package *package, struct reader list, code_range_vec *ranges)
{
	for (u64 base = package->base_vaddr, start, end;;) {
		switch (reader_u8(&list)) {
		case DW_RLE_base_addressx:
			base = address_at(package, reader_leb(&list, false));
			continue;
		case DW_RLE_startx_endx:
			start = address_at(package, reader_leb(&list, false));
			end = address_at(package, reader_leb(&list, false));
			break;
		case DW_RLE_startx_length:
			start = address_at(package, reader_leb(&list, false));
			end = start + reader_leb(&list, false);
			break;
		case DW_RLE_offset_pair:
			start = base + reader_leb(&list, false);
			end = base + reader_leb(&list, false);
			break;
		default:
			return 0;
		}
		if (vec_push(ranges, (struct code_range){ start, end }))
			return -ENOMEM;
	}
}

static int read_list(const struct package *package, Dwarf_Attribute *list, code_range_vec *ranges)
{
	struct reader lists = package->shares[SECT_RNGLISTS];
	u64 value = raw_value(package, list);

	if (package->version < 5)
		return read_pairs(package, reader_from(package->ranges, value), ranges);
	if (list->form == DW_FORM_rnglistx) {
		struct reader offset = reader_from(lists, RNGLISTS_HEADER_SIZE + value * 4);

		value = RNGLISTS_HEADER_SIZE + reader_u32(&offset);
	}
	return read_entries(package, reader_from(lists, value), ranges);
}

int package_ranges(const struct package *package, Dwarf_Die *die, code_range_vec *ranges)
{
	Dwarf_Attribute attribute;
	Dwarf_Word size;

	if (dwarf_attr(die, DW_AT_ranges, &attribute))
		return read_list(package, &attribute, ranges);
	if (!dwarf_attr(die, DW_AT_low_pc, &attribute))
		return 0;

	u64 start = address_at(package, raw_value(package, &attribute));

	if (dwarf_formudata(dwarf_attr(die, DW_AT_high_pc, &attribute), &size))
		return 0;
	return vec_push(ranges, (struct code_range){ start, start + size });
}
