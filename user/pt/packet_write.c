// SPDX-License-Identifier: GPL-2.0-only
/* Turns packets into bytes, and into text. */
#include <stdio.h>

#include "code/step.h"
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

const char *packet_name(enum pt_type type)
{
	static const char *const names[PT_TYPES] = {
		"PAD",	    "TNT",   "TIP",    "TIP.PGE", "TIP.PGD",   "FUP", "MODE.Exec",
		"MODE.TSX", "PIP",   "VMCS",   "TSC",	  "TMA",       "MTC", "CYC",
		"CBR",	    "PSB",   "PSBEND", "OVF",	  "TraceSTOP", "MNT", "PTWRITE",
		"EXSTOP",   "MWAIT", "PWRE",   "PWRX",	  "BBP",       "BIP", "BEP",
		"CFE",	    "EVD",   "TRIG",
	};

	return names[type];
}

#define FIELDS(...) (void)snprintf(text, size, __VA_ARGS__)

static void format_event(const struct packet *packet, char *text, size_t size)
{
	u64 payload = packet->payload;
	u32 low = (u32)payload;

	switch (packet->type) {
	case PT_PTW:
		return FIELDS(" 0x%" PRIx64 " IP:%d", payload, packet->flag);
	case PT_EXSTOP:
	case PT_BEP:
		return FIELDS(" IP:%d", packet->flag);
	case PT_MWAIT:
		return FIELDS(" Hints 0x%x Extensions 0x%x", low & 0xff, (u32)(payload >> 32) & 3);
	case PT_PWRE:
		return FIELDS(" HW:%u CState:%u Sub-CState:%u", low >> 7 & 1, low >> 12 & 0xf,
			      low >> 8 & 0xf);
	case PT_PWRX:
		return FIELDS(" Last CState:%u Deepest CState:%u Wake Reason 0x%x", low >> 4 & 0xf,
			      low & 0xf, low >> 8 & 0xf);
	case PT_BBP:
		return FIELDS(" SZ %u-byte Type 0x%x", packet->extra, low);
	case PT_BIP:
		return FIELDS(" ID 0x%02x Value 0x%" PRIx64, packet->extra, payload);
	case PT_CFE:
		return FIELDS(" IP:%d Type 0x%02x (%s) Vector 0x%x", packet->flag, packet->extra,
			      event_cfe_name(packet->extra) ?: "reserved", low);
	case PT_EVD:
		return FIELDS(" Type 0x%02x Payload 0x%" PRIx64, packet->extra, payload);
	case PT_TRIG:
		if (low & TRIG_HAS_COUNT)
			return FIELDS(" IP:%d TRBV 0x%x ICNT %u", packet->flag, low >> 8 & 0xff,
				      low >> 16);
		return FIELDS(" IP:%d TRBV 0x%x", packet->flag, low >> 8 & 0xff);
	default:
		return FIELDS(" 0x%" PRIx64, payload);
	}
}

static void format_fields(const struct packet *packet, char *text, size_t size)
{
	u64 payload = packet->payload;
	char bits[64];

	switch (packet->type) {
	case PT_PAD:
	case PT_PSB:
	case PT_PSBEND:
	case PT_OVF:
	case PT_TRACE_STOP:
		return;
	case PT_TNT:
		for (int i = 0; i < packet->extra; i++)
			bits[i] = payload >> (packet->extra - 1 - i) & 1 ? 'T' : 'N';
		return FIELDS(" %.*s (%u)", packet->extra, bits, packet->extra);
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
	case PT_FUP:
		if (packet->extra == IP_SUPPRESSED)
			return FIELDS(" no ip");
		return FIELDS(" 0x%0*" PRIx64, (int)ip_size(packet->extra) * 2, payload);
	case PT_MODE_EXEC:
		return FIELDS(" IF:%d %d", !!(payload & EXEC_INTERRUPTS),
			      payload & EXEC_64 ? 64 : 16 << !!(payload & EXEC_32));
	case PT_MODE_TSX:
		return FIELDS(" TXAbort:%d InTX:%d", !!(payload & TSX_ABORT),
			      !!(payload & TSX_INSIDE));
	case PT_PIP:
		return FIELDS(" 0x%" PRIx64 " (NR=%d)", payload, packet->flag);
	case PT_TMA:
		return FIELDS(" CTC 0x%x FC 0x%x", (u32)payload, packet->extra);
	default:
		return format_event(packet, text, size);
	}
}

void packet_format(const struct packet *packet, char *text, size_t text_size)
{
	size_t len = (size_t)snprintf(text, text_size, "%s", packet_name(packet->type));

	if (len < text_size)
		format_fields(packet, text + len, text_size - len);
}
