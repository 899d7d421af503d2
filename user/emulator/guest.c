// SPDX-License-Identifier: GPL-2.0-only
/* Wraps QEMU's byte-array interface to the guest. */
#include "guest.h"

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

void guest_answer_cpuid(struct guest *guest, uint64_t rax, uint64_t rbx, uint64_t rcx, uint64_t rdx)
{
	guest_set(guest, RAX, rax);
	guest_set(guest, RBX, rbx);
	guest_set(guest, RCX, rcx);
	guest_set(guest, RDX, rdx);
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
