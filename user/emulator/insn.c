// SPDX-License-Identifier: GPL-2.0-only
/* Classifies instructions, whose lengths QEMU has found already. */
#include "insn.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { MOD_REGISTER = 3, RM_SIB = 4, RM_DISPLACEMENT = 5 };

struct encoding {
	uint8_t bytes[INSN_MAX_SIZE + 16]; /* zeros follow, so a decoder may look ahead */
	const uint8_t *opcode;
	uint8_t rex;
	uint8_t segment;
	bool has_rep;
	bool has_short_address;
};

/* In 32-bit code a REX byte is a whole instruction, and so the last byte is never a prefix. */
static void skip_prefixes(struct encoding *code, size_t size)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					  0x66, 0x67, 0xf0, 0xf2, 0xf3 };

	for (code->opcode = code->bytes; code->opcode + 1 < code->bytes + size; code->opcode++) {
		uint8_t byte = *code->opcode;
		bool is_rex = (byte & 0xf0) == 0x40;

		if (!is_rex && !memchr(legacy, byte, sizeof(legacy)))
			break;
		code->rex = is_rex ? byte : 0;
		code->has_rep |= byte == 0xf3;
		code->has_short_address |= byte == 0x67;
		if (byte == 0x64 || byte == 0x65)
			code->segment = byte;
	}
}

static int32_t read_s32(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static enum insn_kind classify_0f(const struct encoding *code)
{
	unsigned int mod = code->opcode[2] >> 6, reg = code->opcode[2] >> 3 & 7;

	switch (code->opcode[1]) {
	case 0x01:
		if (mod == MOD_REGISTER)
			return INSN_PLAIN;
		return reg == 2 ? INSN_LGDT : reg == 3 ? INSN_LIDT : INSN_PLAIN;
	case 0x05: /* SYSCALL */
	case 0x07: /* SYSRET */
	case 0x34: /* SYSENTER */
	case 0x35: /* SYSEXIT */
		return INSN_FAR;
	case 0x22:
		return reg == 3 && !(code->rex & REX_R) ? INSN_MOV_CR3 : INSN_PLAIN;
	case 0x30:
		return INSN_WRMSR;
	case 0x31:
		return INSN_RDTSC;
	case 0x32:
		return INSN_RDMSR;
	case 0x33:
		return INSN_RDPMC;
	case 0x80 ... 0x8f:
		return INSN_CONDITIONAL;
	case 0xa2:
		return INSN_CPUID;
	case 0xae:
		return code->has_rep && reg == 4 ? INSN_PTWRITE : INSN_PLAIN;
	default:
		return INSN_PLAIN;
	}
}

enum insn_kind insn_classify(const struct qemu_plugin_insn *insn)
{
	static const enum insn_kind group_ff[8] = {
		[2] = INSN_INDIRECT_CALL, [3] = INSN_FAR, [4] = INSN_INDIRECT_JUMP, [5] = INSN_FAR
	};
	struct encoding code = {};

	skip_prefixes(&code, qemu_plugin_insn_data(insn, code.bytes, INSN_MAX_SIZE));
	switch (code.opcode[0]) {
	case 0x0f:
		return classify_0f(&code);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3: /* LOOP and JCXZ */
		return INSN_CONDITIONAL;
	case 0x9a:
	case 0xca:
	case 0xcb:
	case 0xea:
		return INSN_FAR;
	case 0xc2:
	case 0xc3:
		return INSN_RETURN;
	case INT3_OPCODE:
		return INSN_INT3;
	case 0xcf:
		return INSN_IRET;
	case 0xe8:
		return read_s32(code.opcode + 1) ? INSN_CALL : INSN_CALL_NEXT;
	case 0xe9:
	case 0xeb:
		return INSN_JUMP;
	case 0xf4:
		return INSN_HLT;
	case 0xff:
		return group_ff[code.opcode[1] >> 3 & 7];
	default:
		return INSN_PLAIN;
	}
}

static const struct block *intern(GBytes *candidate)
{
	static GMutex lock;
	static GHashTable *blocks;

	g_mutex_lock(&lock);
	if (!blocks)
		blocks = g_hash_table_new(g_bytes_hash, g_bytes_equal);
	GBytes *kept = g_hash_table_lookup(blocks, candidate);
	if (!kept) {
		kept = g_bytes_ref(candidate);
		g_hash_table_add(blocks, kept);
	}
	g_mutex_unlock(&lock);
	return g_bytes_get_data(kept, NULL);
}

const struct block *block_describe(const struct qemu_plugin_tb *tb)
{
	size_t count = qemu_plugin_tb_n_insns(tb);
	uint64_t page = qemu_plugin_tb_vaddr(tb) & -GUEST_PAGE_SIZE;
	const struct qemu_plugin_insn *last = qemu_plugin_tb_get_insn(tb, count - 1);
	uint64_t end = qemu_plugin_insn_vaddr(last) + qemu_plugin_insn_size(last);
	size_t size = sizeof(struct block) + (count + 1) * sizeof(uint16_t) +
		      (end - qemu_plugin_tb_vaddr(tb));
	struct block *block = g_malloc0(size);

	block->last_kind = insn_classify(last);
	block->count = count;
	block->offsets[count] = end - page;

	uint8_t *code = (uint8_t *)block_code(block);
	for (size_t i = 0; i < count; i++) {
		const struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);

		block->offsets[i] = qemu_plugin_insn_vaddr(insn) - page;
		code += qemu_plugin_insn_data(insn, code, qemu_plugin_insn_size(insn));
	}

	g_autoptr(GBytes) candidate = g_bytes_new_take(block, size);
	return intern(candidate);
}

static uint64_t get_extended(struct guest *guest, unsigned int number, bool is_extended)
{
	return guest_get(guest, number + (is_extended ? 8 : 0));
}

/* Returns the address that the ModRM byte at @cursor names, and moves @cursor past the operand. */
static uint64_t operand_address(struct guest *guest, const struct encoding *code, uint64_t ip,
				const uint8_t **cursor)
{
	const uint8_t *next = *cursor;
	unsigned int mod = *next >> 6, base = *next++ & 7;
	bool is_64 = guest_mode(guest, guest_get(guest, CS)) == MODE_64, has_sib = base == RM_SIB;
	uint64_t address = 0;

	if (has_sib) {
		unsigned int scale = *next >> 6, index = *next >> 3 & 7;

		if (index != RSP || code->rex & REX_X)
			address = get_extended(guest, index, code->rex & REX_X) << scale;
		base = *next++ & 7;
	}

	bool has_base = mod || base != RM_DISPLACEMENT;
	if (mod == 1) {
		address += (int8_t)*next++;
	} else if (mod == 2 || !has_base) {
		address += read_s32(next);
		next += sizeof(int32_t);
	}
	if (has_base)
		address += get_extended(guest, base, code->rex & REX_B);
	else if (is_64 && !has_sib)
		address += ip + (next - code->bytes);

	if (!is_64 || code->has_short_address)
		address = (uint32_t)address;
	if (code->segment)
		address += guest_get(guest, code->segment == 0x64 ? FS_BASE : GS_BASE);
	*cursor = next;
	return address;
}

/* QEMU gives up on PTWRITE before its end, so the bytes come from the guest's memory. */
bool ptwrite_fetch(struct guest *guest, uint64_t ip, struct ptwrite *out)
{
	struct encoding code = {};
	size_t available = INSN_MAX_SIZE;
	uint64_t value = 0;

	while (available && !guest_read(guest, ip, code.bytes, available))
		available--;
	skip_prefixes(&code, available);

	const uint8_t *cursor = code.opcode + 2;
	bool is_wide = code.rex & REX_W;

	if (*cursor >> 6 == MOD_REGISTER)
		value = get_extended(guest, *cursor++ & 7, code.rex & REX_B);
	else if (!guest_read(guest, operand_address(guest, &code, ip, &cursor), &value,
			     is_wide ? 8 : 4))
		return false;

	*out = (struct ptwrite){ .value = value, .is_wide = is_wide, .size = cursor - code.bytes };
	return out->size <= available;
}
