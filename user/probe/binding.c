// SPDX-License-Identifier: GPL-2.0-only
/* Reads the relocation of a slot in the global offset table. */
#include <elf.h>

#include "probe/loader.h"

bool loader_binding(const struct binary *binary, u64 slot_vaddr, struct binding *out)
{
	const struct image *image = binary->image;
	struct relocation entry = { 0 };
	struct image_section got;

	do
		if (binary_is_32bit(binary) || !image_next_relocation(image, &entry))
			return false;
	while (entry.vaddr != slot_vaddr);
	*out = (struct binding){ .vaddr = entry.addend };
	switch (entry.type) {
	case R_X86_64_JUMP_SLOT:
	case R_X86_64_GLOB_DAT:
		out->name = entry.name;
		return out->name;
	case R_X86_64_IRELATIVE:
		out->is_resolver = true;
		return true;
	case R_X86_64_RELATIVE:
		return image_section(image, ".got", &got) && slot_vaddr - got.vaddr < got.size;
	default:
		return false;
	}
}
