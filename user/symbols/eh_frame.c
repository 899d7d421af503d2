// SPDX-License-Identifier: GPL-2.0-only
/* Function bounds and landing pads, from .eh_frame (LSB Core, "Exception Frames") and the LSDA. */
#include <dwarf.h>

#include "base/sort.h"
#include "symbols/elf.h"
#include "symbols/unwind.h"

/* A reader that knows the addresses of its bytes, as pointers may be relative to their place. */
struct cursor {
	struct reader in;
	u64 bias; /* from a byte's place in memory to its address */
	bool wide;
};

/* What the entries that share a CIE have in common. */
struct cie {
	bool augmented;
	u8 address_encoding, lsda_encoding;
};

static struct cursor cursor_at(const struct image *image, u64 vaddr)
{
	size_t size = 0;
	const u8 *bytes = image_at(image, vaddr, &size);

	return (struct cursor){ reader_of(bytes, size), vaddr - (uintptr_t)bytes, image->wide };
}

static u64 read_value(struct cursor *cursor, u8 encoding)
{
	switch (encoding & 0xf) {
	case DW_EH_PE_absptr:
		return reader_uint(&cursor->in, cursor->wide ? 8 : 4);
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return reader_leb(&cursor->in, encoding & DW_EH_PE_signed);
	case DW_EH_PE_udata2:
		return reader_u16(&cursor->in);
	case DW_EH_PE_sdata2:
		return (int16_t)reader_u16(&cursor->in);
	case DW_EH_PE_udata4:
		return reader_u32(&cursor->in);
	case DW_EH_PE_sdata4:
		return (s32)reader_u32(&cursor->in);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return reader_u64(&cursor->in);
	default:
		cursor->in.failed = true;
		return 0;
	}
}

static u64 read_pointer(struct cursor *cursor, u8 encoding)
{
	if (encoding == DW_EH_PE_omit)
		return 0;

	u64 place = (uintptr_t)cursor->in.at + cursor->bias;
	u64 value = read_value(cursor, encoding);
	return value && (encoding & 0x70) == DW_EH_PE_pcrel ? value + place : value;
}

/* Splits the next entry off @section, without its length. */
static struct cursor take_entry(struct cursor *section)
{
	struct cursor entry = *section;
	u64 size = reader_u32(&section->in);

	if (size == UINT32_MAX)
		size = reader_u64(&section->in);
	entry.in = reader_split(&section->in, size);
	return entry;
}

static struct cie read_cie(struct cursor section, u64 offset)
{
	struct cie cie = { .lsda_encoding = DW_EH_PE_omit };

	reader_take(&section.in, offset);
	struct cursor entry = take_entry(&section);
	reader_u32(&entry.in); /* the CIE id */
	u8 version = reader_u8(&entry.in);
	const char *augmentation = reader_string(&entry.in);
	reader_leb(&entry.in, false); /* code alignment */
	reader_leb(&entry.in, true); /* data alignment */
	if (version == 1) /* the return address register */
		reader_u8(&entry.in);
	else
		reader_leb(&entry.in, false);

	cie.augmented = *augmentation == 'z';
	for (size_t i = 0; cie.augmented && augmentation[i] && i < 8; i++) {
		if (augmentation[i] == 'z')
			reader_leb(&entry.in, false);
		else if (augmentation[i] == 'R')
			cie.address_encoding = reader_u8(&entry.in);
		else if (augmentation[i] == 'L')
			cie.lsda_encoding = reader_u8(&entry.in);
		else if (augmentation[i] == 'P')
			read_pointer(&entry, reader_u8(&entry.in));
	}
	return cie;
}

static struct cursor find_eh_frame(const struct image *image)
{
	const struct elf_section *section = elf_section_named(image, ".eh_frame");

	if (section)
		return (struct cursor){ reader_of(section->bytes, section->size),
					section->vaddr - (uintptr_t)section->bytes, image->wide };
	if (!image->eh_frame_hdr_vaddr)
		return (struct cursor){ 0 };

	struct cursor header = cursor_at(image, image->eh_frame_hdr_vaddr);
	u8 encoding = reader_u32(&header.in) >> 8;
	return cursor_at(image, read_pointer(&header, encoding));
}

static u64 frame_start(const void *frame)
{
	return ((const struct frame_range *)frame)->vaddr;
}

static void read_frames(struct image *image)
{
	const struct cursor section = find_eh_frame(image);
	struct cursor rest = section;
	u64 cie_offset = UINT64_MAX;
	struct cie cie = { 0 };

	for (struct cursor entry; entry = take_entry(&rest), reader_left(&entry.in);) {
		u64 offset = entry.in.at - section.in.at;
		u32 to_cie = reader_u32(&entry.in);
		struct frame_range frame = { 0 };

		if (!to_cie || to_cie > offset)
			continue;
		if (cie_offset != offset - to_cie) {
			cie_offset = offset - to_cie;
			cie = read_cie(section, cie_offset);
		}
		frame.vaddr = read_pointer(&entry, cie.address_encoding);
		frame.size = read_value(&entry, cie.address_encoding);
		if (cie.augmented && reader_leb(&entry.in, false))
			frame.lsda_vaddr = read_pointer(&entry, cie.lsda_encoding);
		if (!entry.in.failed && frame.vaddr && frame.size &&
		    vec_push(&image->frames, frame))
			break;
	}
	if (sort_by_key(image->frames.at, image->frames.len, sizeof(*image->frames.at),
			frame_start))
		vec_fini(&image->frames);
}

const struct frame_range *elf_frame_before(struct image *image, u64 vaddr)
{
	pthread_mutex_lock(&image->lock);
	if (!image->frames_read)
		read_frames(image);
	image->frames_read = true;
	pthread_mutex_unlock(&image->lock);

	size_t count = vec_partition(&image->frames, frame, frame->vaddr <= vaddr);
	return count ? &image->frames.at[count - 1] : NULL;
}

u64 image_landing_pad(struct image *image, u64 return_vaddr)
{
	u64 call = return_vaddr - 1;
	const struct frame_range *frame = elf_frame_before(image, call);

	if (!frame || call - frame->vaddr >= frame->size || !frame->lsda_vaddr)
		return 0;

	struct cursor table = cursor_at(image, frame->lsda_vaddr);
	u64 pads_base = read_pointer(&table, reader_u8(&table.in)) ?: frame->vaddr;
	if (reader_u8(&table.in) != DW_EH_PE_omit)
		reader_leb(&table.in, false); /* the offset of the type table */
	u8 encoding = reader_u8(&table.in);
	table.in = reader_split(&table.in, reader_leb(&table.in, false));

	while (reader_left(&table.in)) {
		u64 start = read_value(&table, encoding), size = read_value(&table, encoding);
		u64 pad = read_value(&table, encoding);

		reader_leb(&table.in, false); /* the action */
		if (!table.in.failed && call - frame->vaddr - start < size)
			return pad ? pads_base + pad : 0;
	}
	return 0;
}
