// SPDX-License-Identifier: GPL-2.0-only
/* Reads the guest's descriptor tables and interrupt frames. */
#include "guest.h"

#define SELECTOR_LDT 4
#define DESCRIPTOR_LONG (UINT64_C(1) << 53)
#define DESCRIPTOR_BIG (UINT64_C(1) << 54)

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
