// SPDX-License-Identifier: GPL-2.0-only
/* Reads packets from bytes. */
#include "pt/packet.h"

#include "pt/encoding.h"

static int found(struct packet *packet, enum pt_type type, int size, u64 payload, u16 extra)
{
	*packet = (struct packet){ .type = type, .size = size, .payload = payload, .extra = extra };
	return size;
}

static int flagged(struct packet *packet, bool flag, int size)
{
	packet->flag = flag;
	return size;
}

/* The little-endian integer in @size bytes, of the 8 or more that can be read. */
static u64 field(const u8 *bytes, int size)
{
	return size == 8 ? load_u64(bytes) : load_u64(bytes) & ((1ull << size * 8) - 1);
}

/* @bits start with a stop bit. */
static int found_tnt(struct packet *packet, int size, u64 bits)
{
	int count = bits ? 63 - __builtin_clzll(bits) : 0;

	return found(packet, PT_TNT, size, bits & ~(1ull << count), count);
}

static int read_cyc(const struct packet_context *context, const u8 *bytes, size_t available,
		    struct packet *packet)
{
	u64 cycles = bytes[0] >> 3;
	int size = 1;

	if (context->errata & ERRATUM_SKD007 && bytes[0] & CYC_MORE && bytes[1] == OP_EXTENDED) {
		if (available < 3)
			return 3;
		if (bytes[2] == EXT_OVF)
			return found(packet, PT_CYC, 1, cycles, 0);
	}
	for (bool more = bytes[0] & CYC_MORE; more; more = bytes[size++] & 1) {
		if (size == CYC_MAX_SIZE)
			return -size;
		cycles |= (u64)(bytes[size] >> 1) << (7 * size - 2);
	}
	return found(packet, PT_CYC, size, cycles, 0);
}

static int read_ip(const u8 *bytes, enum pt_type type, struct packet *packet)
{
	u8 form = bytes[0] >> IP_FORM_SHIFT;

	if (form == 5 || form == 7)
		return -1;
	return found(packet, type, 1 + ip_size(form), field(bytes + 1, ip_size(form)), form);
}

static int read_psb(const u8 *bytes, size_t available, struct packet *packet)
{
	if (memcmp(bytes, PSB_BYTES, MIN(available, PT_PSB_SIZE)) != 0)
		return -2;
	return found(packet, PT_PSB, PT_PSB_SIZE, 0, 0);
}

static int read_tma(const struct packet_context *context, const u8 *bytes, struct packet *packet)
{
	if (!bytes[4] && bytes[6] <= 1)
		return found(packet, PT_TMA, 7, field(bytes + 2, 2), field(bytes + 5, 2));
	return context->errata & ERRATUM_SKZ84 ? found(packet, PT_PAD, 8, 0, 0) : -7;
}

/* Power events, PEBS blocks, event trace and PTWRITE. */
static int read_event(const u8 *bytes, struct packet *packet)
{
	bool ip = bytes[1] & HAS_IP;

	switch (bytes[1]) {
	case EXT_PTW:
	case EXT_PTW | HAS_IP:
		return flagged(packet, ip, found(packet, PT_PTW, 6, field(bytes + 2, 4), 4));
	case EXT_PTW | PTW_WIDE:
	case EXT_PTW | PTW_WIDE | HAS_IP:
		return flagged(packet, ip, found(packet, PT_PTW, 10, field(bytes + 2, 8), 8));
	case EXT_EXSTOP:
	case EXT_EXSTOP | HAS_IP:
		return flagged(packet, ip, found(packet, PT_EXSTOP, 2, 0, 0));
	case EXT_MWAIT:
		return found(packet, PT_MWAIT, 10, field(bytes + 2, 8), 0);
	case EXT_PWRE:
		return found(packet, PT_PWRE, 4, field(bytes + 2, 2), 0);
	case EXT_PWRX:
		return found(packet, PT_PWRX, 7, field(bytes + 2, 5), 0);
	case EXT_BBP:
		return found(packet, PT_BBP, 3, bytes[2] & 0x1f, bytes[2] & BBP_NARROW ? 4 : 8);
	case EXT_BEP:
	case EXT_BEP | HAS_IP:
		return flagged(packet, ip, found(packet, PT_BEP, 2, 0, 0));
	case EXT_CFE:
		return flagged(packet, bytes[2] & HAS_IP,
			       found(packet, PT_CFE, 4, bytes[3], bytes[2] & 0x1f));
	case EXT_EVD:
		return found(packet, PT_EVD, 11, field(bytes + 3, 8), bytes[2] & 0x3f);
	default:
		return -2;
	}
}

static int read_extended(const struct packet_context *context, const u8 *bytes, size_t available,
			 struct packet *packet)
{
	switch (bytes[1]) {
	case EXT_TNT:
		return field(bytes + 2, 6) ? found_tnt(packet, 8, field(bytes + 2, 6)) : -8;
	case EXT_PIP:
		return flagged(packet, bytes[2] & 1,
			       found(packet, PT_PIP, 8, field(bytes + 2, 6) >> 1 << 5, 0));
	case EXT_VMCS:
		return found(packet, PT_VMCS, 7, field(bytes + 2, 5) << 12, 0);
	case EXT_TMA:
		return read_tma(context, bytes, packet);
	case EXT_CBR:
		return found(packet, PT_CBR, 4, bytes[2], 0);
	case EXT_PSB:
		return read_psb(bytes, available, packet);
	case EXT_PSBEND:
		return found(packet, PT_PSBEND, 2, 0, 0);
	case EXT_OVF:
		return found(packet, PT_OVF, 2, 0, 0);
	case EXT_TRACE_STOP:
		return found(packet, PT_TRACE_STOP, 2, 0, 0);
	case EXT_MNT:
		return bytes[2] == MNT_LEAF ? found(packet, PT_MNT, 11, field(bytes + 3, 8), 0) :
					      -3;
	default:
		return read_event(bytes, packet);
	}
}

static int read_fixed(const u8 *bytes, struct packet *packet)
{
	int size;

	switch (bytes[0]) {
	case OP_TSC:
		return found(packet, PT_TSC, 8, field(bytes + 1, 7), 0);
	case OP_MTC:
		return found(packet, PT_MTC, 2, bytes[1], 0);
	case OP_MODE:
		if (bytes[1] >> 5 > 1)
			return -2;
		return found(packet, bytes[1] & MODE_LEAF_TSX ? PT_MODE_TSX : PT_MODE_EXEC, 2,
			     bytes[1] & 0x1f, 0);
	case OP_TRIG:
		size = bytes[1] & TRIG_HAS_COUNT ? 5 : 3;
		return flagged(packet, bytes[1] & HAS_IP,
			       found(packet, PT_TRIG, size, field(bytes + 1, size - 1), 0));
	default:
		return -1;
	}
}

/*
 * @bytes hold PT_PACKET_MAX, of which @available are real. Returns the packet's size or, negated,
 * how many bytes show it to be bad. Either means nothing if it is more than @available.
 */
static int read_padded(const struct packet_context *context, const u8 *bytes, size_t available,
		       struct packet *packet)
{
	u8 first = bytes[0];

	if (first == OP_PAD)
		return found(packet, PT_PAD, 1, 0, 0);
	if (first == OP_EXTENDED)
		return read_extended(context, bytes, available, packet);
	if (context->item_size && (first & 7) == OP_BIP)
		return found(packet, PT_BIP, 1 + context->item_size,
			     field(bytes + 1, context->item_size), first >> 3);
	if (!(first & 1))
		return found_tnt(packet, 1, first >> 1);
	if ((first & OP_CYC) == OP_CYC)
		return read_cyc(context, bytes, available, packet);

	switch (first & IP_OPCODE_MASK) {
	case OP_TIP:
		return read_ip(bytes, PT_TIP, packet);
	case OP_TIP_PGE:
		return read_ip(bytes, PT_TIP_PGE, packet);
	case OP_TIP_PGD:
		return read_ip(bytes, PT_TIP_PGD, packet);
	case OP_FUP:
		return read_ip(bytes, PT_FUP, packet);
	default:
		return read_fixed(bytes, packet);
	}
}

/* The packets that may come between the items of a PEBS block. */
static bool stays_in_block(enum pt_type type)
{
	const u32 types = 1 << PT_PAD | 1 << PT_TSC | 1 << PT_TMA | 1 << PT_MTC | 1 << PT_CYC |
			  1 << PT_CBR | 1 << PT_FUP | 1 << PT_MNT | 1 << PT_EXSTOP | 1 << PT_PWRE |
			  1 << PT_PWRX | 1 << PT_BIP;

	return types >> type & 1;
}

int packet_read(struct packet_context *context, const u8 *bytes, size_t size, struct packet *out)
{
	u8 padded[PT_PACKET_MAX] = { 0 };

	if (!size)
		return 0;
	if (size < PT_PACKET_MAX)
		bytes = memcpy(padded, bytes, size);

	int result = read_padded(context, bytes, size, out);

	if ((size_t)abs(result) > size)
		return 0;
	if (result < 0)
		return -EBADMSG;
	if (out->type == PT_BBP)
		context->item_size = out->extra;
	else if (context->item_size && !stays_in_block(out->type))
		context->item_size = 0;
	return result;
}

bool packet_ip(const struct packet *packet, u64 *last_ip)
{
	*last_ip = ip_expand(packet->extra, packet->payload, *last_ip);
	return packet->extra != IP_SUPPRESSED;
}
