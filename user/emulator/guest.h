/* SPDX-License-Identifier: GPL-2.0-only */
/* Access to the registers, memory and descriptor tables of the calling thread's guest CPU. */
#pragma once

#include <qemu-plugin.h>

/* The general registers come first, in the order of their encoding. */
enum reg { RAX, RCX, RDX, RBX, RSP, RIP = 16, EFLAGS, CS, CR2, CR3, FS_BASE, GS_BASE, REG_COUNT };

/* The values are those of a MODE.Exec packet. */
enum exec_mode { MODE_16, MODE_64, MODE_32, MODE_UNKNOWN };

#define KNOWN_SELECTORS 16

struct guest {
	struct qemu_plugin_register *registers[REG_COUNT];
	GByteArray *scratch;
	/* QEMU does not show these two, so they are noted as LGDT and LIDT load them. */
	uint64_t gdt;
	uint64_t idt;
	enum exec_mode selector_modes[KNOWN_SELECTORS];
};

void guest_init(struct guest *guest);
uint64_t guest_get(struct guest *guest, enum reg reg);
void guest_set(struct guest *guest, enum reg reg, uint64_t value);
void guest_answer_cpuid(struct guest *guest, uint64_t rax, uint64_t rbx, uint64_t rcx,
			uint64_t rdx);

/* These fail on memory that is not mapped: a plugin cannot raise a page fault. */
bool guest_read(struct guest *guest, uint64_t vaddr, void *out, size_t size);
bool guest_write(struct guest *guest, uint64_t vaddr, const void *data, size_t size);
bool guest_read_physical(struct guest *guest, uint64_t paddr, void *out, size_t size);
bool guest_write_physical(struct guest *guest, uint64_t paddr, const void *data, size_t size);

void guest_note_gdt(struct guest *guest, uint64_t vaddr);
enum exec_mode guest_mode(struct guest *guest, uint16_t cs);

/* On entry to a handler: the CS that was interrupted, and the vector that leads to @handler. */
uint16_t guest_interrupted_cs(struct guest *guest);
uint8_t guest_vector(struct guest *guest, uint64_t handler);

static inline bool selector_is_user(uint16_t cs)
{
	return cs & 3;
}

static inline bool address_is_high(uint64_t vaddr)
{
	return vaddr >> 63;
}
