// SPDX-License-Identifier: GPL-2.0-only
/* Encodes packets. */
#include "pt/encoding.h"
#include "pt/packet.h"

static size_t put(u8 *bytes, u8 opcode, u64 payload, size_t size)
{
	bytes[0] = opcode;
	memcpy(bytes + 1, &payload, size);
	return 1 + size;
}

static size_t put_extended(u8 *bytes, u8 opcode, u64 payload, size_t size)
{
	bytes[0] = OP_EXTENDED;
	return 1 + put(bytes + 1, opcode, payload, size);
}

static size_t put_ip(u8 *bytes, u8 opcode, const struct packet *packet)
{
	return put(bytes, opcode | packet->extra << IP_FORM_SHIFT, packet->payload,
		   ip_size(packet->extra));
}

static size_t put_cyc(u8 *bytes, u64 cycles)
{
	size_t size = 1;

	bytes[0] = cycles << 3 | (cycles >> 5 ? CYC_MORE : 0) | OP_CYC;
	for (cycles >>= 5; cycles; cycles >>= 7)
		bytes[size++] = cycles << 1 | !!(cycles >> 7);
	return size;
}

static size_t write_event(const struct packet *packet, u8 *bytes)
{
	u8 ip = packet->flag ? HAS_IP : 0;
	u64 payload = packet->payload;

	switch (packet->type) {
	case PT_TRACE_STOP:
		return put_extended(bytes, EXT_TRACE_STOP, 0, 0);
	case PT_MNT:
		return put_extended(bytes, EXT_MNT, 0, 0) + put(bytes + 2, MNT_LEAF, payload, 8);
	case PT_PTW:
		return put_extended(bytes, EXT_PTW | ip | (packet->extra == 8 ? PTW_WIDE : 0),
				    payload, packet->extra);
	case PT_EXSTOP:
		return put_extended(bytes, EXT_EXSTOP | ip, 0, 0);
	case PT_MWAIT:
		return put_extended(bytes, EXT_MWAIT, payload, 8);
	case PT_PWRE:
		return put_extended(bytes, EXT_PWRE, payload, 2);
	case PT_PWRX:
		return put_extended(bytes, EXT_PWRX, payload, 5);
	case PT_BBP:
		return put_extended(bytes, EXT_BBP, payload | (packet->extra == 4 ? BBP_NARROW : 0),
				    1);
	case PT_BIP:
		return put(bytes, packet->extra << 3 | OP_BIP, payload, packet->size == 5 ? 4 : 8);
	case PT_BEP:
		return put_extended(bytes, EXT_BEP | ip, 0, 0);
	case PT_CFE:
		return put_extended(bytes, EXT_CFE, packet->extra | ip | payload << 8, 2);
	case PT_EVD:
		return put_extended(bytes, EXT_EVD, 0, 0) +
		       put(bytes + 2, packet->extra, payload, 8);
	case PT_TRIG:
		return put(bytes, OP_TRIG, payload | ip, payload & TRIG_HAS_COUNT ? 4 : 2);
	default:
		return put(bytes, OP_PAD, 0, 0);
	}
}

size_t packet_write(const struct packet *packet, u8 *bytes)
{
	u64 payload = packet->payload;

	switch (packet->type) {
	case PT_TNT:
		payload |= 1ull << packet->extra;
		if (packet->extra && packet->extra <= 6)
			return put(bytes, payload << 1, 0, 0);
		return put_extended(bytes, EXT_TNT, payload, 6);
	case PT_TIP:
		return put_ip(bytes, OP_TIP, packet);
	case PT_TIP_PGE:
		return put_ip(bytes, OP_TIP_PGE, packet);
	case PT_TIP_PGD:
		return put_ip(bytes, OP_TIP_PGD, packet);
	case PT_FUP:
		return put_ip(bytes, OP_FUP, packet);
	case PT_MODE_EXEC:
		return put(bytes, OP_MODE, payload, 1);
	case PT_MODE_TSX:
		return put(bytes, OP_MODE, payload | MODE_LEAF_TSX, 1);
	case PT_PIP:
		return put_extended(bytes, EXT_PIP, payload >> 5 << 1 | packet->flag, 6);
	case PT_VMCS:
		return put_extended(bytes, EXT_VMCS, payload >> 12, 5);
	case PT_TSC:
		return put(bytes, OP_TSC, payload, 7);
	case PT_TMA:
		return put_extended(bytes, EXT_TMA, (u16)payload | (u64)packet->extra << 24, 5);
	case PT_MTC:
		return put(bytes, OP_MTC, payload, 1);
	case PT_CYC:
		return put_cyc(bytes, payload);
	case PT_CBR:
		return put_extended(bytes, EXT_CBR, payload, 2);
	case PT_PSB:
		for (size_t i = 0; i < PT_PSB_SIZE; i += 2)
			put_extended(bytes + i, EXT_PSB, 0, 0);
		return PT_PSB_SIZE;
	case PT_PSBEND:
		return put_extended(bytes, EXT_PSBEND, 0, 0);
	case PT_OVF:
		return put_extended(bytes, EXT_OVF, 0, 0);
	default:
		return write_event(packet, bytes);
	}
}
