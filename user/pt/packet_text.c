// SPDX-License-Identifier: GPL-2.0-only
/* Describes packets in text. */
#include <stdio.h>

#include "code/step.h"
#include "pt/encoding.h"
#include "pt/packet.h"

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
