// SPDX-License-Identifier: GPL-2.0-only
/* MiniDebugInfo: an ELF file in .gnu_debugdata, under xz, with the functions that .dynsym lacks. */
#include <lzma.h>

#include "symbols/elf.h"

/* The largest programs' MiniDebugInfo unpacks to some tens of MB. */
#define UNPACKED_MAX (256 << 20)

const struct image *elf_mini_debug_image(struct image *image)
{
	const struct elf_section *section = elf_section_named(image, ".gnu_debugdata");
	SCOPED(mapped_fini) struct mapped unpacked = { 0 };
	u64 memory_max = UNPACKED_MAX;
	size_t used = 0, size = 0;

	if (!section || mapped_zeros(UNPACKED_MAX, &unpacked) ||
	    lzma_stream_buffer_decode(&memory_max, 0, NULL, section->bytes, &used, section->size,
				      unpacked.bytes, &size, unpacked.size) != LZMA_OK ||
	    image_from_memory(image->path, unpacked.bytes, size, &image->mini_debug))
		return NULL;
	image->mini_debug->file = unpacked;
	unpacked = (struct mapped){ 0 };
	return image->mini_debug;
}
