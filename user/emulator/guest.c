// SPDX-License-Identifier: GPL-2.0-only
/* Wraps QEMU's byte-array interface to the guest, and reads x86 system tables. */
#include "guest.h"

#define SELECTOR_LDT 4
#define DESCRIPTOR_LONG (UINT64_C(1) << 53)
#define DESCRIPTOR_BIG (UINT64_C(1) << 54)

static const char *const register_names[REG_COUNT] = { "rax", "rcx",	 "rdx",	   "rbx", "rsp",
						       "rbp", "rsi",	 "rdi",	   "r8",  "r9",
						       "r10", "r11",	 "r12",	   "r13", "r14",
						       "r15", "rip",	 "eflags", "cs",  "cr2",
						       "cr3", "fs_base", "gs_base" };

void guest_init(struct guest *guest)
{
	g_autoptr(GArray) all = qemu_plugin_get_registers();

	guest->scratch = g_byte_array_new();
	for (unsigned int i = 0; i < all->len; i++) {
		qemu_plugin_reg_descriptor *found =
			&g_array_index(all, qemu_plugin_reg_descriptor, i);

		for (int reg = 0; reg < REG_COUNT; reg++)
			if (!strcmp(found->name, register_names[reg]))
				guest->registers[reg] = found->handle;
	}
	guest_note_gdt(guest, 0);
}

static GByteArray *wrap(struct guest *guest, const void *data, size_t size)
{
	return g_byte_array_append(g_byte_array_set_size(guest->scratch, 0), data, size);
}

uint64_t guest_get(struct guest *guest, enum reg reg)
{
	GByteArray *bytes = guest->scratch;
	uint64_t wide;
	uint32_t narrow;

	bytes->len = 0;
	if (!qemu_plugin_read_register(guest->registers[reg], bytes))
		g_error("pt-emulator: QEMU does not show %s", register_names[reg]);
	if (bytes->len == sizeof(narrow)) {
		memcpy(&narrow, bytes->data, sizeof(narrow));
		return narrow;
	}
	memcpy(&wide, bytes->data, sizeof(wide));
	return wide;
}

void guest_set(struct guest *guest, enum reg reg, uint64_t value)
{
	qemu_plugin_write_register(guest->registers[reg], wrap(guest, &value, sizeof(value)));
}

bool guest_read(struct guest *guest, uint64_t vaddr, void *out, size_t size)
{
	if (!qemu_plugin_read_memory_vaddr(vaddr, guest->scratch, size))
		return false;
	memcpy(out, guest->scratch->data, size);
	return true;
}

bool guest_write(struct guest *guest, uint64_t vaddr, const void *data, size_t size)
{
	return qemu_plugin_write_memory_vaddr(vaddr, wrap(guest, data, size));
}

bool guest_read_physical(struct guest *guest, uint64_t paddr, void *out, size_t size)
{
	if (qemu_plugin_read_memory_hwaddr(paddr, guest->scratch, size) !=
	    QEMU_PLUGIN_HWADDR_OPERATION_OK)
		return false;
	memcpy(out, guest->scratch->data, size);
	return true;
}

bool guest_write_physical(struct guest *guest, uint64_t paddr, const void *data, size_t size)
{
	return qemu_plugin_write_memory_hwaddr(paddr, wrap(guest, data, size)) ==
	       QEMU_PLUGIN_HWADDR_OPERATION_OK;
}

void guest_note_gdt(struct guest *guest, uint64_t vaddr)
{
	guest->gdt = vaddr;
	for (int i = 0; i < KNOWN_SELECTORS; i++)
		guest->selector_modes[i] = MODE_UNKNOWN;
}

static enum exec_mode read_mode(struct guest *guest, unsigned int index)
{
	uint64_t descriptor;

	if (!guest_read(guest, guest->gdt + index * sizeof(descriptor), &descriptor,
			sizeof(descriptor)) ||
	    descriptor & DESCRIPTOR_LONG)
		return MODE_64;
	return descriptor & DESCRIPTOR_BIG ? MODE_32 : MODE_16;
}

enum exec_mode guest_mode(struct guest *guest, uint16_t cs)
{
	unsigned int index = cs >> 3;

	/* Linux puts no 64-bit segment in an LDT. */
	if (cs & SELECTOR_LDT)
		return MODE_32;
	if (index >= KNOWN_SELECTORS)
		return read_mode(guest, index);
	if (guest->selector_modes[index] == MODE_UNKNOWN)
		guest->selector_modes[index] = read_mode(guest, index);
	return guest->selector_modes[index];
}

/* The frame is five words below a 16-byte boundary, and may have an error code below it. */
uint16_t guest_interrupted_cs(struct guest *guest)
{
	uint64_t saved_rip = guest_get(guest, RSP) | 8;
	uint16_t cs;

	return guest_read(guest, saved_rip + 8, &cs, sizeof(cs)) ? cs : guest_get(guest, CS);
}

uint8_t guest_vector(struct guest *guest, uint64_t handler)
{
	struct {
		uint16_t low, selector, flags, middle;
		uint32_t high, reserved;
	} gates[256];

	if (!guest_read(guest, guest->idt, gates, sizeof(gates)))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(gates); i++)
		if (handler == (gates[i].low | (uint64_t)gates[i].middle << 16 |
				(uint64_t)gates[i].high << 32))
			return i;
	return 0;
}
