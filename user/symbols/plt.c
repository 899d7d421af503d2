// SPDX-License-Identifier: GPL-2.0-only
/* Names PLT stubs after the relocations of the slots that they jump through. */
#include <stdio.h>

#include "symbols/elf.h"

/* An x86 stub is [endbr] [bnd] jmp *SLOT; mold puts a `mov $index, %r11d` before the jump. */
static u64 x86_slot(const struct image *image, const u8 *code, size_t size, u64 vaddr)
{
	size_t at = code[0] == 0xf3 ? 4 : 0;
	s32 displacement;

	if (code[at] == 0x41 && code[at + 1] == 0xbb)
		at += 6;
	if (at < size && code[at] == 0xf2)
		at++;
	if (at + 6 > size || code[at] != 0xff)
		return 0;
	memcpy(&displacement, code + at + 2, sizeof(displacement));
	if (code[at + 1] == 0x25)
		return image->machine == EM_386 ? (u32)displacement : vaddr + at + 6 + displacement;

	/* Position-independent i386 code keeps the GOT's address in %ebx. */
	const struct elf_section *got =
		elf_section_named(image, ".got.plt") ?: elf_section_named(image, ".got");
	return code[at + 1] == 0xa3 && got ? got->vaddr + displacement : 0;
}

/* An AArch64 stub starts with `adrp x16, PAGE; ldr x17, [x16, OFFSET]`. */
static u64 aarch64_slot(const u8 *code, u64 vaddr)
{
	u32 insns[2];

	memcpy(insns, code, sizeof(insns));
	if ((insns[0] & 0x9f00001f) != 0x90000010 || (insns[1] & 0xffc003ff) != 0xf9400211)
		return 0;

	u32 pages = (insns[0] >> 5 & 0x7ffff) << 2 | (insns[0] >> 29 & 3);
	return (vaddr & ~0xfffULL) + (s64)(s32)(pages << 11) * 2 + (insns[1] >> 10 & 0xfff) * 8;
}

static int add_stub(struct image *image, u64 vaddr, u64 size, const char *target)
{
	struct symbol symbol = { vaddr, size, "@plt", SYMBOL_PLT | SYMBOL_LOCAL };

	if (target) {
		char *name;

		if (vec_reserve(&image->made_names, 1) || asprintf(&name, "%s@plt", target) < 0)
			return -ENOMEM;
		symbol.name = image->made_names.at[image->made_names.len++] = name;
	}
	return vec_push(&image->symbols, symbol);
}

static int add_stubs(struct image *image, const struct elf_section *plt, const struct table *names)
{
	u64 size = plt->entry_size == 8 ? 8 : 16;

	/* Linkers may leave the size out. Short stubs are a jump and a two-byte nop. */
	if (plt->size >= 8 && !memcmp(plt->bytes + 6, "\x66\x90", 2))
		size = 8;
	for (u64 at = 0; at + size <= plt->size; at += size) {
		u64 vaddr = plt->vaddr + at;
		u64 slot = image->machine == EM_AARCH64 ?
				   aarch64_slot(plt->bytes + at, vaddr) :
				   x86_slot(image, plt->bytes + at, size, vaddr);

		if (add_stub(image, vaddr, size, table_get(names, slot)))
			return -ENOMEM;
	}
	return 0;
}

int elf_add_plt_symbols(struct image *image)
{
	static const char *const stubs[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	SCOPED(table_fini) struct table names = { 0 };

	for (struct relocation slot = { 0 }; image_next_relocation(image, &slot);)
		if (slot.name && table_put(&names, slot.vaddr, (void *)slot.name))
			return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(stubs); i++) {
		const struct elf_section *section = elf_section_named(image, stubs[i]);

		if (section && add_stubs(image, section, &names))
			return -ENOMEM;
	}
	return 0;
}
